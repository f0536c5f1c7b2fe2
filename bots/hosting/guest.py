"""One copy of a user's agent, in a process of its own, which the fork server has forked.

It answers protocol messages, one JSON line each way.
"""

import asyncio
import importlib
import importlib.util
import inspect
import json
import os
import random
import socket
import sys
import traceback
from collections.abc import Awaitable, Callable
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from poke_env.concurrency import POKE_LOOP

from pokeladder.bots.hosting.messages import LONGEST_LINE_BYTES, Message, from_line, to_line
from pokeladder.bots.hosting.players import HostedPlayer, awaited, is_player, take_players_offline


def load(source: str, name: str) -> Any:
    if not source.endswith(".py"):
        sys.path.insert(0, os.getcwd())
        return getattr(importlib.import_module(source), name)
    path = Path(source).resolve()
    sys.path[:0] = [str(path.parent), os.getcwd()]
    sys.argv = [source]
    # A file in a package is imported through it, so that its relative imports work.
    packages = [*takewhile(lambda folder: (folder / "__init__.py").exists(), path.parents)]
    if packages:
        sys.path.insert(0, str(packages[-1].parent))
        dotted = ".".join([*(folder.name for folder in reversed(packages)), path.stem])
        return getattr(importlib.import_module(dotted), name)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(path.stem, module)
    spec.loader.exec_module(module)
    return getattr(module, name)


def hosted_function(function: Callable[[Message], Any]) -> Callable[[Message], Awaitable[Message]]:
    async def handle(message: Message) -> Message:
        if message["type"] != "decide":
            return {}
        answer = await awaited(function(message))
        if isinstance(answer, dict) and "id" in answer and "action" not in answer:
            answer = answer["id"]
        return {"answer": {"action": answer} if isinstance(answer, str) else answer}

    return handle


def make_agent(source: str, name: str, format_id: str) -> Callable[[Message], Awaitable[Message]]:
    take_players_offline()
    found = load(source, name)
    if is_player(found):
        return HostedPlayer(found, format_id)
    if inspect.isclass(found) or not callable(found):
        raise TypeError(f"{name} is neither a function nor a poke-env Player")
    return hosted_function(found)


def describe(error: BaseException) -> str:
    """The error, and the last place in the user's own code that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    elsewhere = (sys.prefix, sys.base_prefix, str(Path(__file__).parent), "<")
    theirs = [frame for frame in frames if not frame.filename.startswith(elsewhere)]
    place = f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{place}"


def reseed(message: Message) -> None:
    random.seed(f"{message.get('decision_id')} {message.get('error')}")
    np.random.seed(random.getrandbits(32))


def serve(connection: socket.socket, source: str, name: str, format_id: str, seeded: str) -> None:
    """Returns when the connection closes."""
    connection.sendall(to_line({"pid": os.getpid()}))
    try:
        agent = make_agent(source, name, format_id)
    except (Exception, SystemExit) as error:
        return connection.sendall(to_line({"error": describe(error)}))
    is_a_player = isinstance(agent, HostedPlayer)
    connection.sendall(to_line({"omit": ["state", "text"] if is_a_player else []}))

    async def answer_all() -> None:
        inbox, outbox = await asyncio.open_connection(sock=connection, limit=LONGEST_LINE_BYTES)
        while line := await inbox.readline():
            try:
                message = from_line(line)
                if seeded:
                    reseed(message)
                reply = json.dumps(await agent(message)).encode() + b"\n"
            except (Exception, SystemExit, asyncio.CancelledError) as error:
                reply = to_line({"error": describe(error)})
            outbox.write(reply)

    # On poke-env's own loop, where a Player expects to run.
    asyncio.run_coroutine_threadsafe(answer_all(), POKE_LOOP).result()
