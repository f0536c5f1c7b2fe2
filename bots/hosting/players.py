"""Shows a poke-env Player its games as Showdown's server would have.

This changes poke-env's classes, so it is imported only in a guest process.
"""

import inspect
from typing import Any

import orjson
from poke_env import AccountConfiguration, LocalhostServerConfiguration
from poke_env.battle import AbstractBattle
from poke_env.player import Player
from poke_env.ps_client import PSClient

from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.bots.hosting.battles import events_for, follow, new_battle, read_request
from pokeladder.bots.hosting.messages import Message

MOST_BATTLES = 200
NEEDING_A_SERVER = ("battle_against", "ladder", "accept_challenges", "send_challenges")


def is_player(found: object) -> bool:
    return isinstance(found, Player) or (inspect.isclass(found) and issubclass(found, Player))


async def awaited(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result


def take_players_offline() -> None:
    """Whatever a subclass passes on to Player, it must not connect to a Showdown server."""
    connecting = PSClient.__init__

    def offline(self: PSClient, *args: Any, **kwargs: Any) -> None:
        kwargs["start_listening"] = False
        connecting(self, *args, **kwargs)

    async def drop(*_: object, **__: object) -> None:
        pass

    async def refuse(*_: object, **__: object) -> None:
        raise RuntimeError('Put the code that starts battles under `if __name__ == "__main__":`')

    PSClient.__init__ = offline  # type: ignore[method-assign]
    PSClient.send_message = drop  # type: ignore[method-assign]
    Player._handle_battle_message = _read_lines  # type: ignore[method-assign]
    for method in NEEDING_A_SERVER:
        setattr(Player, method, refuse)


async def _read_lines(self: Player, split_messages: list[list[str]]) -> None:
    """Poke-env's own would also choose, and would stop at the first line that it fails on."""
    battle = self._battles[split_messages[0][0].removeprefix(">")]
    for event in split_messages[1:]:
        if event[1] == "request":
            read_request(battle, orjson.loads("|".join(event[2:])))
        else:
            follow(battle, event)


def _build(kind: type[Player], format_id: str) -> Player:
    parameters = inspect.signature(kind).parameters
    offered = {
        "account_configuration": AccountConfiguration.generate(kind.__name__),
        "server_configuration": LocalhostServerConfiguration,
    }
    required = [name for name, p in parameters.items() if p.default is p.empty]
    options: dict[str, Any] = {name: offered[name] for name in required if name in offered}
    if "battle_format" in parameters:
        options["battle_format"] = format_id
    try:
        inspect.signature(kind).bind(**options)
    except TypeError as error:
        raise TypeError(f"{kind.__name__}: {error}. Make an instance, and name that.") from None
    return kind(**options)


class HostedPlayer:
    """Any game can be picked up anew from its log."""

    def __init__(self, source: type[Player] | Player, format_id: str) -> None:
        self._source = source
        self._players: dict[str, Player] = {}
        self._seen: dict[str, list[str]] = {}
        self._player(format_id)

    async def __call__(self, message: Message) -> Message:
        player = self._player(message["format"])
        battle = await self._catch_up(player, message)
        if message["type"] == "end":
            player._battle_finished_callback(battle)
            return {}
        if message["phase"] == "preview":
            return {"order": await awaited(player.teampreview(battle))}
        order = await awaited(player.choose_move(battle))
        return {"order": order if isinstance(order, str) else order.message}

    def _player(self, format_id: str) -> Player:
        if format_id == TWO_AGAINST_TWO:
            raise ValueError("poke-env cannot follow a 2v2 battle. A function can play it")
        source = self._source
        if format_id not in self._players:
            player = source if isinstance(source, Player) else _build(source, format_id)
            self._players[format_id] = player
        self._players[format_id]._format = format_id
        return self._players[format_id]

    async def _catch_up(self, player: Player, message: Message) -> AbstractBattle:
        side, log = message["side"], message["log"]
        tag = f"battle-{message['format']}-{message['game_id']}{side}"
        seen = self._seen.pop(tag, None)
        if seen is None or log[: len(seen)] != seen:
            player._battles[tag], seen = new_battle(player, tag, message["format"], log), []
        self._seen[tag] = log
        if len(self._seen) > MOST_BATTLES:
            del self._seen[oldest := next(iter(self._seen))]
            for other in self._players.values():
                other._battles.pop(oldest, None)

        events = events_for(player, side, log[len(seen) :])
        if "request" in message:
            events.append(["", "request", orjson.dumps(message["request"]).decode()])
        await player._handle_battle_message([[f">{tag}"], *events])
        return player._battles[tag]
