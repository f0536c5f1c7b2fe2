"""One copy of a user's agent, in a process of its own: guest.py SOURCE NAME FORMAT SEEDED.

It answers protocol messages, one JSON line each way. It is run by path and imports nothing of ours,
so that the user's own `bots` or `battle` is the only one there is.
"""

import asyncio
import importlib
import importlib.util
import inspect
import json
import os
import random
import sys
import threading
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from itertools import takewhile
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import numpy as np
from poke_env.battle import AbstractBattle, Battle, DoubleBattle
from poke_env.concurrency import POKE_LOOP
from poke_env.data import GenData
from poke_env.player import Player
from poke_env.ps_client import PSClient
from poke_env.teambuilder import Teambuilder

OUR_PACKAGES = ("battle", "bots", "ladder", "rating", "worker")
MOST_BATTLES = 64
# Player deals with these itself, and Battle raises on them.
NOT_FOR_BATTLE = ("t:", "bigerror", "uhtmlchange", "uhtml", "expire")

Message = dict[str, Any]


class UsersPackagesFirst:
    """Without this, a user's `bots/` that has no __init__.py would lose to our installed one."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, sys.path[:2]) if name in OUR_PACKAGES else None


def load(source: str, name: str) -> Any:
    sys.meta_path.insert(0, UsersPackagesFirst)
    if not source.endswith(".py"):
        sys.path[:0] = [os.getcwd()] * 2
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


def keep_players_offline() -> None:
    """Whatever a subclass passes on to Player, it must not connect to a Showdown server."""
    connecting = PSClient.__init__

    def offline(self: PSClient, *args: Any, **kwargs: Any) -> None:
        kwargs["start_listening"] = False
        connecting(self, *args, **kwargs)

    async def drop(*_: object, **__: object) -> None:
        pass

    PSClient.__init__ = offline  # type: ignore[method-assign]
    PSClient.send_message = drop  # type: ignore[method-assign]


async def awaited(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result


class HostedPlayer:
    """Shows a Player its games as Showdown's server would have. Any game can be picked up anew."""

    def __init__(self, source: type[Player] | Player, format_id: str) -> None:
        self._source = source
        self._players: dict[str, Player] = {}
        self._battles: dict[str, tuple[AbstractBattle, list[str]]] = {}
        self._player(format_id)

    def _player(self, format_id: str) -> Player:
        if isinstance(self._source, Player):
            return self._source
        if format_id not in self._players:
            parameters = inspect.signature(self._source).parameters.values()
            takes_format = any(
                p.name == "battle_format" or p.kind is p.VAR_KEYWORD for p in parameters
            )
            options: dict[str, Any] = {"battle_format": format_id} if takes_format else {}
            self._players[format_id] = self._source(**options)
        return self._players[format_id]

    async def __call__(self, message: Message) -> Message:
        player = self._player(message["format"])
        battle = self._catch_up(player, message)
        if message["type"] == "end":
            self._forget(battle.battle_tag)
            player._battle_finished_callback(battle)
            return {}
        if message["phase"] == "preview":
            return {"order": await awaited(player.teampreview(battle))}
        order = await awaited(player.choose_move(battle))
        return {"order": order if isinstance(order, str) else order.message}

    def _catch_up(self, player: Player, message: Message) -> AbstractBattle:
        tag = f"battle-{message['format']}-{message['game_id']}-{message['side']}"
        log, request = message["log"], message.get("request")
        battle, seen = self._battles.pop(tag, (None, []))
        if battle is None or log[: len(seen)] != seen:
            kind = DoubleBattle if "|gametype|doubles" in log else Battle
            generation = GenData.from_format(message["format"]).gen
            battle, seen = kind(tag, message["side"].upper(), player.logger, gen=generation), []
        self._battles[tag] = (battle, log)
        player._battles[tag] = battle
        if len(self._battles) > MOST_BATTLES:
            self._forget(next(iter(self._battles)))
        for line in log[len(seen) :]:
            # Poke-env's tracker fails on some real games, and the request sets most of it right.
            with suppress(Exception):
                _follow(battle, line.split("|"))
        if request:
            battle.parse_request(request)
        return battle

    def _forget(self, tag: str) -> None:
        del self._battles[tag]
        for player in (
            [self._source] if isinstance(self._source, Player) else self._players.values()
        ):
            player._battles.pop(tag, None)


def _follow(battle: AbstractBattle, event: list[str]) -> None:
    if event[1] == "win":
        battle.won_by(event[2])
    elif event[1] == "tie":
        battle.tied()  # type: ignore[no-untyped-call]
    elif event[1] == "showteam":
        if event[2] != battle.player_role:
            _show_team(battle, event[2], "|".join(event[3:]))
    elif event[1] not in NOT_FOR_BATTLE:
        battle.parse_message(event)


def _show_team(battle: AbstractBattle, side: str, packed: str) -> None:
    sheets = Teambuilder.parse_packed_team(packed)
    for previewed, sheet in zip(battle.teampreview_opponent_team, sheets, strict=True):
        pokemon = battle.get_pokemon(f"{side}: {sheet.nickname}", details=previewed._last_details)
        pokemon._update_from_teambuilder(sheet)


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
    keep_players_offline()
    found = load(source, name)
    if isinstance(found, Player) or (inspect.isclass(found) and issubclass(found, Player)):
        return HostedPlayer(found, format_id)
    if inspect.isclass(found) or not callable(found):
        raise TypeError(f"{name} is neither a function nor a poke-env Player")
    return hosted_function(found)


def describe(error: BaseException) -> str:
    """The error, and the last place in the user's own code that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    elsewhere = (sys.prefix, sys.base_prefix, __file__, "<")
    theirs = [frame for frame in frames if not frame.filename.startswith(elsewhere)]
    place = f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{place}"


def reseed(message: Message) -> None:
    random.seed(f"{message.get('decision_id')} {message.get('error')}")
    np.random.seed(random.getrandbits(32))


def main(source: str, name: str, format_id: str, seeded: str) -> None:
    # The pipes become ours alone: what the agent prints goes to stderr.
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    lines: SimpleQueue[bytes] = SimpleQueue()

    def listen() -> None:
        for line in inbox:
            lines.put(line)
        # Even if the agent is stuck.
        os._exit(0)

    def send(reply: Message) -> None:
        print(json.dumps(reply), file=outbox, flush=True)

    threading.Thread(target=listen, daemon=True).start()
    try:
        agent = make_agent(source, name, format_id)
    except (Exception, SystemExit) as error:
        return send({"error": describe(error)})
    send({"omit": ["state", "text"] if isinstance(agent, HostedPlayer) else []})

    async def answer(message: Message) -> Message:
        if seeded:
            reseed(message)
        try:
            return await agent(message)
        except SystemExit as error:
            # It would stop poke-env's loop, and every later decision with it.
            return {"error": describe(error)}

    while True:
        try:
            # On poke-env's own loop, where a Player expects to run.
            work = asyncio.run_coroutine_threadsafe(answer(json.loads(lines.get())), POKE_LOOP)
            send(work.result())
        except Exception as error:
            send({"error": describe(error)})


if __name__ == "__main__":
    main(*sys.argv[1:])
