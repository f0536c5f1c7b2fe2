"""Answers a ladder's calls with any local agent, for `pokeladder connect`."""

import asyncio
import json
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from aiohttp import ClientSession

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.agent import AgentFault, Ending, GaveUp, Player, Refused, Unreachable
from pokeladder.battle.play.asking import despite_outages
from pokeladder.battle.rules.own_teams import NOT_USED
from pokeladder.battle.showdown.install import ENGINE_VERSION
from pokeladder.battle.showdown.simulators import Simulators
from pokeladder.battle.view.corrections import CorrectedTracker
from pokeladder.battle.view.feed import Feed
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.inbound import calls
from pokeladder.bots.inbound.calls import Call
from pokeladder.bots.kinds import CommandKind, Connection, Kind
from pokeladder.bots.remote.protocol import ACTIONS, TALK, parse_ending
from pokeladder.terminal.console import note, note_once

# A model answers hello even while its provider is down, and each try would break off a decision.
REST_SECONDS = 60
KEPT_ANSWERS = 1000
# Less than the ladder gives hello.
HELLO_SECONDS = 8
AS_THEY_ARE = ("game_id", "format", "side", "turn", "deadline_ms", "bank_ms", "memory", "error")


@dataclass(slots=True)
class _Game:
    player: Player
    feed: Feed
    tracker: CorrectedTracker
    booking: object
    # In a set, it is kept from its end until the next game.
    has_ended: bool = False


class LocalAgent:
    """Outlasts any one connection to the ladder, so that no answer is bought twice."""

    def __init__(
        self,
        kind: Kind,
        version: str | None,
        session: ClientSession,
        simulators: Simulators,
        on_end: Callable[[Ending], None],
    ) -> None:
        self._kind, self._version, self._session = kind, version, session
        self._simulators, self._on_end = simulators, on_end
        self._connections: dict[str, asyncio.Task[Connection]] = {}
        self._games: dict[tuple[str, str], _Game] = {}
        self._answers: dict[tuple[str, bool], asyncio.Task[str]] = {}
        self._secret = secrets.token_hex(16)
        self._resting: tuple[float, str] = 0, ""
        # Those that the ladder still holds for us.
        self.bookings: set[object] = set()

    async def aclose(self) -> None:
        under_way = [*self._connections.values(), *self._answers.values()]
        for task in under_way:
            task.cancel()
        await asyncio.gather(*under_way, return_exceptions=True)

    async def warm_up(self, formats: list[str]) -> None:
        """So that a mistake shows at once, and not when its first match comes."""
        for format_id in formats:
            try:
                await (await self._open(format_id)).hello()
            except Unreachable as error:
                note(f"The agent is unreachable, and plays once it is back. {error}")

    async def _open(self, format_id: str) -> Connection:
        if format_id not in self._connections:
            connecting = self._kind.connect(self._session, format_id)
            self._connections[format_id] = asyncio.create_task(connecting)
        try:
            return await asyncio.shield(self._connections[format_id])
        except Unreachable:
            self._connections.pop(format_id, None)
            raise

    async def answer(self, call: Call, booking: object) -> str:
        """Raises UserError for what only the agent's owner can mend."""
        self.bookings.add(booking)
        try:
            match call["type"]:
                case "hello":
                    return await self._hello(call["format"], call["own_teams"])
                case "ready":
                    game = await self._game(call, booking)
                    if game.player.get_ready:
                        await game.player.get_ready(calls.load_feed(call["feed"]), call["deadline"])
                case "decide":
                    return await self._decide(await self._game(call, booking), call)
                case "end":
                    await self._end(call)
        except Refused as error:
            raise UserError(f"The agent cannot play. {error}") from None
        except (AgentFault, Unreachable, GaveUp) as error:
            return calls.dump_failure(error)
        return "{}"

    async def _hello(self, format_id: str, own_teams: bool) -> str:
        if time.monotonic() < self._resting[0]:
            raise Unreachable(self._resting[1])
        try:
            async with asyncio.timeout(HELLO_SECONDS):
                hello = await (await self._open(format_id)).hello()
        except TimeoutError:
            raise Unreachable("The agent is still starting, or does not answer.") from None
        if hello.team and not own_teams:
            note_once(f"The agent, in {format_id}: {NOT_USED}")
        return json.dumps({"version": self._version or hello.version, "team": hello.team})

    async def _game(self, call: Call, booking: object) -> _Game:
        key = calls.key_of(call)
        if (last := self._games.get(key)) and last.feed.game_id != call["game_id"]:
            del self._games[key]
            if not last.has_ended:
                self._kind.abandon(last.feed)
        if key not in self._games:
            # A client that plays one game at a time must not wait in one that was put off.
            for other in [
                k for k, game in self._games.items() if game.booking not in self.bookings
            ]:
                self._kind.abandon(self._games.pop(other).feed)
            feed = calls.load_feed(call["feed"])
            # A program made for Showdown reads nothing but the feed, so it needs no engine here.
            engine = ENGINE_VERSION if isinstance(self._kind, CommandKind) else feed.engine
            simulator = await self._simulators.get(engine)
            connection, dex = await self._open(feed.format), await simulator.dex(feed.format)
            player = connection.player("agent", None)
            self._games[key] = _Game(player, feed, CorrectedTracker(dex), booking)
        self._games[key].booking = booking
        return self._games[key]

    async def _decide(self, game: _Game, call: Call) -> str:
        game.feed = calls.load_feed(call["feed"], game.feed)
        observation = self._observation(game, call["number"], call["message"])
        key = observation.decision_id, bool(observation.error)
        if key not in self._answers:
            self._answers[key] = asyncio.create_task(self._think(game.player, observation))
            if len(self._answers) > KEPT_ANSWERS:
                del self._answers[next(iter(self._answers))]
        try:
            return await asyncio.shield(self._answers[key])
        except Unreachable as error:
            self._answers.pop(key, None)
            rest = max(error.retry_after, 0 if self._kind.hello_is_enough else REST_SECONDS)
            self._resting = time.monotonic() + rest, str(error)
            raise

    async def _think(self, player: Player, observation: Observation) -> str:
        try:
            async with asyncio.timeout(observation.deadline_ms / 1000):
                return calls.dump_answer(await despite_outages(lambda _: player.agent(observation)))
        except TimeoutError:
            raise AgentFault("timeout", "No answer came within the deadline.", final=True) from None

    def _observation(self, game: _Game, number: int, message: dict[str, Any]) -> Observation:
        steps, talk = game.feed.steps, message.get("talk")
        return Observation(
            **{name: message[name] for name in AS_THEY_ARE},
            number=number,
            actions=ACTIONS.validate_python(message["actions"]),
            log=[line for step in steps for line in step.lines],
            request=json.loads(next(step.request for step in reversed(steps) if step.request)),
            tracker=game.tracker,
            secret=self._secret,
            talk=talk and TALK.validate_python(talk),
            feed=game.feed,
            set=game.feed.set,
        )

    async def _end(self, call: Call) -> None:
        ending = parse_ending(call["message"])
        self._on_end(ending)
        if not (game := self._games.get(ending.set_key)):
            return
        if ending.final_result:
            del self._games[ending.set_key]
        elif game.has_ended or game.feed.game_id != ending.game_id:
            # A set that resumes may tell again of a game that is past.
            return
        game.has_ended = True
        if game.player.on_end:
            await game.player.on_end(ending)
