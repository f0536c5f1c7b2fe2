"""Stands in for the websocket of a poke-env Player, whose own code then reads every frame.

It runs in a copy. The user's project may bring a fork of poke-env, so none is imported here.
"""

import asyncio
import copy
import inspect
import sys
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.bots.hosting.messages import Message
from pokeladder.bots.hosting.notes import Notes

PLAYER_MODULE = "poke_env.player.player"
NEEDING_A_SERVER = ("battle_against", "ladder", "accept_challenges", "send_challenges")
# Poke-env keeps every battle for ever. We keep the last few whole, and the results of many more.
WHOLE_BATTLES = 10
RESULTS = 10_000


class _OnImport:
    def __init__(self, name: str, change: Callable[[ModuleType], None]) -> None:
        self._name, self._change = name, change

    def find_spec(self, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name == self._name else None
        if spec:
            run = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (run(module), self._change(module))
        return spec  # type: ignore[no-any-return]


def take_players_offline(format_id: str) -> None:
    """Whichever poke-env is imported from now on, its Players connect to no server."""

    async def stay_offline(*_: object) -> None:
        pass

    async def refuse(*_: object, **__: object) -> None:
        raise RuntimeError('Put the code that starts battles under `if __name__ == "__main__":`')

    def change(module: ModuleType) -> None:
        module.PSClient.listen = stay_offline
        for method in NEEDING_A_SERVER:
            setattr(module.Player, method, refuse)
        _set_default_format(format_id)

    sys.meta_path.insert(0, _OnImport(PLAYER_MODULE, change))


def is_player(found: object) -> bool:
    kind = found if inspect.isclass(found) else type(found)
    return PLAYER_MODULE in sys.modules and issubclass(kind, sys.modules[PLAYER_MODULE].Player)


def _set_default_format(format_id: str) -> None:
    """For a class that gives us no way to pass it."""
    (sys.modules[PLAYER_MODULE].Player.__init__.__kwdefaults__ or {})["battle_format"] = format_id


def _build(kind: Any, format_id: str) -> Any:
    poke_env, signature = sys.modules["poke_env"], inspect.signature(kind)
    parameters = signature.parameters
    offered = {
        "account_configuration": poke_env.AccountConfiguration(kind.__name__[:18], None),
        "server_configuration": poke_env.LocalhostServerConfiguration,
        "battle_format": format_id,
    }
    required = [name for name, p in parameters.items() if p.default is p.empty]
    options = {name: offered[name] for name in required if name in offered}
    try:
        signature.bind(**options)
    except TypeError as error:
        raise TypeError(f"{kind.__name__}: {error}. Make an instance, and name that.") from None
    _set_default_format(format_id)
    try:
        return kind(**options | {"battle_format": format_id})
    except TypeError as error:
        # It takes no format, or passes one of its own beside its **kwargs.
        if "argument 'battle_format'" not in str(error):
            raise
    return kind(**options)


class _Socket:
    """Keeps what a Player sends, by room."""

    def __init__(self) -> None:
        self.sent: defaultdict[str, list[str]] = defaultdict(list)
        self.has_sent = asyncio.Event()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Socket, ()

    async def send(self, text: str) -> None:
        room, _, said = text.partition("|")
        if room:
            self.sent[room].append(said)
            self.has_sent.set()

    async def close(self) -> None:
        pass


class HostedPlayer:
    def __init__(self, source: Any, format_id: str) -> None:
        self.loop: asyncio.AbstractEventLoop = sys.modules["poke_env.concurrency"].POKE_LOOP
        self._source = source
        self._players: dict[str, Any] = {}
        self._socket = _Socket()
        self._finished: deque[tuple[Any, str]] = deque()
        self._notes: list[Notes] = []
        self._answers_later = False
        self._player(format_id)
        # Off the clock, since it takes long. Poke-env has none for some formats.
        with suppress(Exception):
            sys.modules["poke_env.data"].GenData.from_format(format_id)

    def is_plain(self) -> bool:
        """So far it has kept no notes, and has answered each request as it read it."""
        return not self._answers_later and not any(notes.are_kept() for notes in self._notes)

    async def answer(self, message: Message) -> Message:
        player = self._player(message["format"])
        match message["type"]:
            case "login":
                await player.ps_client._handle_message(f"|updateuser| {player.username}|1|1|{{}}")
                return {"name": player.username}
            case "team":
                return {"team": player.next_team}
            case "open":
                await self._open(player, message)
            case "frames":
                await self._show(player, message)
            case "wait":
                self._answers_later = True
                while message["room"] not in self._socket.sent:
                    self._socket.has_sent.clear()
                    await self._socket.has_sent.wait()
            case "close":
                try:
                    await self._show(player, message)
                finally:
                    self._put_away(player, message["room"])
                    # Or a set that is played again would wait for ever to be counted as over.
                    getattr(player, "_bestof_games", set()).discard(message.get("set_room"))
        return {"sent": self._socket.sent.pop(message["room"], [])}

    def _player(self, format_id: str) -> Any:
        if format_id == TWO_AGAINST_TWO:
            raise ValueError("poke-env cannot follow a 2v2 battle. A function can play it")
        if format_id not in self._players:
            source = self._source
            player = _build(source, format_id) if inspect.isclass(source) else source
            player.ps_client.websocket = self._socket
            # We say how many games it has at once.
            player._battle_count_queue._maxsize = 0
            self._players[format_id] = player
            self._notes.append(Notes(player, sys.modules[PLAYER_MODULE].Player))
        self._players[format_id]._format = format_id
        return self._players[format_id]

    async def _open(self, player: Any, message: Message) -> None:
        """A new battle reads the player's team, which on a server is the one that it plays."""
        player._battles.pop(message["room"], None)
        own, player._team = player._team, None
        try:
            if message["team"]:
                sys.modules[PLAYER_MODULE].Player.update_team(player, message["team"])
            dealt = player._team
            await self._show(player, message)
            own = own if player._team is dealt else player._team
        finally:
            player._team = own

    async def _show(self, player: Any, message: Message) -> None:
        """As on a server, a frame that fails does not keep back the next."""
        failure = None
        for frame in message["frames"]:
            try:
                await player.ps_client._handle_message(frame)
            except Exception as error:
                # Older forks know nothing of a set's room, and play as well without.
                failure = failure if frame.startswith(">game") else error
        if failure and message["room"] not in self._socket.sent:
            raise failure

    def _put_away(self, player: Any, room: str) -> None:
        self._socket.sent.pop(room, None)
        if room not in player._battles or not player._battles[room].finished:
            player._battles.pop(room, None)
            return
        self._finished.append((player, room))
        if len(self._finished) > WHOLE_BATTLES:
            player, room = self._finished[-1 - WHOLE_BATTLES]
            if room in player._battles:
                player._battles[room] = _result_of(player._battles[room])
        if len(self._finished) > RESULTS:
            player, room = self._finished.popleft()
            player._battles.pop(room, None)


def _result_of(battle: Any) -> Any:
    """A copy with no teams and no history, since the user may hold the battle itself."""
    result = copy.copy(battle)
    for name in (name for kind in type(battle).__mro__ for name in getattr(kind, "__slots__", ())):
        if type(value := getattr(battle, name, None)) in (list, dict, set):
            setattr(result, name, type(value)())
    return result
