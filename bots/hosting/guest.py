"""One copy of a user's agent, in a process of its own: guest.py SOURCE NAME FORMAT FOLDER.

Stdin is a socket, with one JSON line each way for a message. When it closes, this ends as any
program does. Every copy pays for what is imported here, and poke-env is left to the user's code.
"""

import asyncio
import gc
import importlib
import importlib.util
import inspect
import json
import os
import random
import socket
import sys
import time
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from pokeladder.bots.hosting.messages import (
    EXACT,
    LONGEST_LINE_BYTES,
    Message,
    from_line,
    read_in_small_pieces,
    to_line,
)
from pokeladder.bots.hosting.players import HostedPlayer, is_player, take_players_offline

MESSAGES_WATCHED = 100
FAILURES = (Exception, SystemExit, asyncio.CancelledError)

Handler = Callable[[Message], Awaitable[bytes]]


def load(source: str, name: str, folder: str) -> Any:
    sys.path[:0] = [folder] if folder else []
    sys.argv = [source]
    if not source.endswith(".py"):
        return getattr(importlib.import_module(source), name)
    path = Path(source).resolve()
    sys.path.insert(0, str(path.parent))
    # A file in a package is imported through it, so that its relative imports work.
    packages = [*takewhile(lambda parent: (parent / "__init__.py").exists(), path.parents)]
    if packages:
        sys.path.insert(0, str(packages[-1].parent))
        dotted = ".".join([*(package.name for package in reversed(packages)), path.stem])
        return getattr(importlib.import_module(dotted), name)
    # Pickle finds a class by its module's name, so that must be its own, and have no dot.
    module_name = path.stem.replace(".", "_")
    module_name += "_" * (module_name in sys.modules)
    spec = importlib.util.spec_from_file_location(module_name, path)
    assert spec and spec.loader
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return getattr(module, name)


def function_handler(function: Callable[[Message], Any]) -> Handler:
    async def handle(message: Message) -> bytes:
        reseed(message)
        answer = function(message["request"])
        answer = await answer if inspect.isawaitable(answer) else answer
        if isinstance(answer, dict) and "id" in answer and "action" not in answer:
            answer = answer["id"]
        reply = {"answer": {"action": answer} if isinstance(answer, str) else answer}
        return EXACT + json.dumps(reply).encode() + b"\n"

    return handle


def player_handler(player: HostedPlayer) -> Handler:
    heard = count()

    async def answer(message: Message) -> Message:
        started = time.monotonic()
        try:
            reseed(message)
            reply = await player.answer(message)
        except FAILURES as error:
            reply = {"error": describe(error)}
        reply["seconds"] = time.monotonic() - started
        return reply

    async def handle(message: Message) -> bytes:
        if "batch" in message:
            replies, is_plain = [], True
            for each in message["batch"]:
                replies.append(await answer(each))
                # After each, since the next game may use a note up and leave no trace of it.
                is_plain = is_plain and player.is_plain()
            return to_line({"replies": replies, "is_plain": is_plain})
        reply = await answer(message)
        # Looking takes time, which is on the clock of a game that has the copy to itself.
        if message["type"] == "close" or next(heard) < MESSAGES_WATCHED:
            reply["is_plain"] = player.is_plain()
        return to_line(reply)

    return handle


def describe(error: BaseException) -> str:
    """The error, and the last place in the user's own code that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    elsewhere = (sys.prefix, sys.base_prefix, str(Path(__file__).parent), "<")
    theirs = [frame for frame in frames if not frame.filename.startswith(elsewhere)]
    place = f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{place}"


def reseed(message: Message) -> None:
    if "seed" in message:
        random.seed(message["seed"])
        if "numpy" in sys.modules:
            sys.modules["numpy"].random.seed(message["seed"] % 2**32)


async def answer_all(connection: socket.socket, handle: Handler) -> None:
    inbox, outbox = await asyncio.open_connection(sock=connection, limit=LONGEST_LINE_BYTES)
    read_in_small_pieces(outbox.transport)
    while line := await inbox.readline():
        try:
            reply = await handle(from_line(line))
        except FAILURES as error:
            reply = to_line({"error": describe(error)})
        outbox.write(reply)


def serve(connection: socket.socket, source: str, name: str, format_id: str, folder: str) -> None:
    take_players_offline(format_id)
    try:
        found = load(source, name, folder)
        player = HostedPlayer(found, format_id) if is_player(found) else None
        if not player and (inspect.isclass(found) or not callable(found)):
            raise TypeError(f"{name} is neither a function nor a poke-env Player")
    except (Exception, SystemExit) as error:
        return connection.sendall(to_line({"error": describe(error)}))
    # What is loaded is large and lasts, so no collection need walk it.
    gc.freeze()
    connection.sendall(to_line({"is_a_player": player is not None}))
    if player:
        work = answer_all(connection, player_handler(player))
        asyncio.run_coroutine_threadsafe(work, player.loop).result()
    else:
        asyncio.run(answer_all(connection, function_handler(found)))


if __name__ == "__main__":
    to_the_host = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with suppress(ConnectionError):
        serve(to_the_host, *sys.argv[1:])
