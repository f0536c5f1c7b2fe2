"""A worker's line to an inbound agent, for one match."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from aiohttp import ClientWebSocketResponse

from pokeladder.battle.play.agent import AgentFault, Answer, Ending, GaveUp, Player, Unreachable
from pokeladder.battle.timing.stopwatch import Stopwatch, timed_elsewhere
from pokeladder.battle.view.feed import Feed
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.hosting.messages import to_line
from pokeladder.bots.inbound import calls
from pokeladder.bots.remote import protocol
from pokeladder.bots.remote.endpoint import END_SECONDS, HELLO_SECONDS
from pokeladder.bots.showdown.orders import action_id

# The other end makes them from the feed, if it needs them.
IN_THE_FEED = frozenset({"state", "text", "log", "request", "decision_id"})
# Past a limit that the gateway should have kept.
SLACK_SECONDS = 30


class GatewayLost(Exception):
    """Our own web process has gone. That is no fault of the agent's."""


class NotAtHand(Unreachable):
    """It is not connected, or is busy. That is ordinary, unless a begun match needs it."""


class Seat:
    def __init__(self, line: ClientWebSocketResponse) -> None:
        self._line = line
        self._turn = asyncio.Lock()
        self._replies_due = 0
        self._greeting = protocol.Hello()
        self._steps_sent: dict[tuple[str, str], int] = {}
        # The games in which it has answered all that it was asked.
        self._in_step: set[tuple[str, str]] = set()

    async def book(
        self, agent: int, match: str, format_id: str, only_again: bool, own_teams: bool
    ) -> None:
        """With `only_again`, only if this gateway still holds that match."""
        call = {"agent": agent, "match": match, "format": format_id, "only_again": only_again}
        self._greeting = protocol.parse_hello(
            await self._off_the_clock("hello", call | {"own_teams": own_teams}, HELLO_SECONDS)
        )

    async def hello(self) -> protocol.Hello:
        return self._greeting

    def player(self, name: str, version: str | None) -> Player:
        return Player(name, version, self._decide, on_end=self._end, get_ready=self._get_ready)

    async def _get_ready(self, feed: Feed, seconds: float) -> None:
        if feed.key not in self._in_step:
            call = {**_about(feed.key), "feed": calls.dump_feed(feed), "deadline": seconds}
            await self._off_the_clock("ready", call, calls.ready_seconds(seconds))

    async def _decide(self, observation: Observation) -> Answer:
        feed = observation.feed
        assert feed
        call = {
            **_about(feed.key),
            "number": observation.number,
            "feed": calls.dump_feed(feed, self._steps_sent.get(feed.key, 0)),
            "message": protocol.decide_message(observation, IN_THE_FEED | self._greeting.omit),
        }
        self._steps_sent[feed.key] = len(feed.steps)
        self._in_step.discard(feed.key)
        # The gateway's clock runs on if we die, and stops if the gateway does.
        with timed_elsewhere() as add:
            seconds, body = await self._call("decide", call, observation.deadline_ms / 1000)
            add(seconds)
        calls.raise_any_failure(body)
        legal = [action.id for action in observation.actions]
        answer = protocol.parse_answer(body, legal, bool(observation.talk))
        self._in_step.add(feed.key)
        if not answer.action or answer.action in legal or observation.talk:
            return answer
        found = action_id(answer.action, observation.actions, observation.request)
        return replace(answer, action=found)

    async def _end(self, ending: Ending) -> None:
        call = {**_about((ending.game_id, ending.side)), "message": protocol.end_message(ending)}
        with suppress(GatewayLost):
            await self._call("end", call, END_SECONDS)

    async def _off_the_clock(self, kind: str, call: calls.Call, seconds: float) -> bytes:
        body = (await self._call(kind, call, seconds))[1]
        try:
            calls.raise_any_failure(body)
        except (AgentFault, GaveUp) as error:
            raise Unreachable(str(error)) from None
        return body

    async def _call(self, kind: str, call: calls.Call, seconds: float) -> tuple[float, bytes]:
        """Returns the time that the agent took, and its reply."""
        try:
            async with self._turn, Stopwatch().deadline(seconds + SLACK_SECONDS):
                self._replies_due += 1
                await self._line.send_bytes(to_line({"type": kind, "seconds": seconds, **call}))
                # More than one, if our own deadline cut an earlier call off.
                while self._replies_due:
                    taken, _, body = (await self._line.receive_bytes()).partition(b" ")
                    self._replies_due -= 1
        except (TimeoutError, ConnectionError, TypeError) as error:
            await self._line.close()
            raise GatewayLost from error
        if taken == calls.NOBODY:
            raise NotAtHand(body.decode())
        return float(taken), body


def _about(game: tuple[str, str]) -> calls.Call:
    return {"game_id": game[0], "side": game[1]}
