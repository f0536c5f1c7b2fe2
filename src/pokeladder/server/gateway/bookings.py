"""An inbound agent's place in one match. It outlasts the worker, so that its game goes on."""

import asyncio
import json
from abc import ABC, abstractmethod

from pokeladder.battle.play.agent import AgentFault, Ending, GaveUp, Unreachable
from pokeladder.battle.rules.own_teams import NOT_USED
from pokeladder.battle.timing.stopwatch import Stopwatch
from pokeladder.battle.view.feed import Feed
from pokeladder.bots.inbound import calls
from pokeladder.bots.inbound.calls import Call
from pokeladder.bots.remote.protocol import parse_ending
from pokeladder.bots.showdown.follower import Question
from pokeladder.bots.showdown.lobby import Lobby, Place

# The seconds taken, and the body.
Reply = tuple[float, str]


def _ending(call: Call) -> Ending:
    return parse_ending(call["message"])


class Booking(ABC):
    def __init__(self) -> None:
        # Whichever worker's line holds it now.
        self.seat: object = None
        self.is_mid_game = False
        # Releases it if its game does not move on. Cancelled while a worker holds it.
        self.lingering: asyncio.TimerHandle | None = None
        # By side: the decision last put, and each asking of it.
        self._asked: dict[str, tuple[object, dict[bool, asyncio.Task[Reply]]]] = {}

    async def answer(self, call: Call, raw: bytes) -> Reply:
        if call["type"] != "hello":
            # Between the games of a set, too, its client stays for it.
            self.is_mid_game = call["type"] != "end" or not _ending(call).final_result
        self._note(call)
        if call["type"] != "decide":
            return await self._timed(call, raw)
        # A worker that takes over gets the same answer, on the clock that was already running.
        decision = call["game_id"], call["number"]
        if self._asked.get(call["side"], (None,))[0] != decision:
            self._asked[call["side"]] = decision, {}
            self.lingering = None
        askings, is_second = self._asked[call["side"]][1], bool(call["message"].get("error"))
        if is_second not in askings:
            askings[is_second] = asyncio.create_task(self._timed(call, raw))
        return await asyncio.shield(askings[is_second])

    async def _timed(self, call: Call, raw: bytes) -> Reply:
        clock = Stopwatch()
        try:
            async with clock.deadline(call["seconds"]):
                body = await self._ask(call, raw)
        except (Unreachable, GaveUp) as error:
            body = calls.dump_failure(error)
        except TimeoutError:
            late = f"No answer came within the deadline of {call['seconds']:.3g} s."
            body = calls.dump_failure(AgentFault("timeout", late, final=True))
            self._on_timeout(call)
        if body.startswith(calls.AWAY):
            # Its match will wait, and then book it afresh.
            self.is_mid_game = False
        return clock.seconds, body

    def _note(self, call: Call) -> None:
        return

    def _on_timeout(self, call: Call) -> None:
        return

    @property
    @abstractmethod
    def is_deserted(self) -> bool: ...

    @abstractmethod
    async def _ask(self, call: Call, raw: bytes) -> str: ...

    @abstractmethod
    def release(self) -> None: ...


class ClientBooking(Booking):
    def __init__(self, lobby: Lobby, format_id: str) -> None:
        super().__init__()
        self._lobby, self._place = lobby, Place(lobby, format_id)
        self._feed: Feed | None = None
        self._readying = asyncio.Lock()

    @property
    def is_deserted(self) -> bool:
        return not self._place.is_seated or self._place.is_deserted

    def release(self) -> None:
        self._place.release()

    def _note(self, call: Call) -> None:
        if call["type"] == "decide":
            self._feed = calls.load_feed(call["feed"], self._feed)

    async def _ask(self, call: Call, raw: bytes) -> str:
        place, message = self._place, call.get("message", {})
        match call["type"]:
            case "hello":
                return await self._greet(call["own_teams"])
            case "ready":
                await self._get_ready(calls.load_feed(call["feed"]), call["deadline"])
            case "decide":
                if not (place.room and self._feed):
                    raise Unreachable("Its room was closed.")
                clock = message["deadline_ms"], message["bank_ms"]
                choice = await place.room.choose(Question(self._feed, *clock, message["error"]))
                return json.dumps({"action": choice})
            case "end":
                place.end(_ending(call))
        return "{}"

    async def _greet(self, own_teams: bool) -> str:
        place = self._place
        client = place.last_client if place.is_seated else place.client
        # Its machine may have gone to sleep since it searched.
        if client is None or not (place.is_seated or await client.is_awake()):
            raise Unreachable("Its client is not answering.")
        if (team := client.take_team()) and not own_teams:
            client.remark(NOT_USED)
        return json.dumps({"version": client.version, "omit": ["actions"], "team": team})

    async def _get_ready(self, feed: Feed, deadline: float) -> None:
        place = self._place
        async with self._readying:
            if not await place.go_on(feed):
                if not await place.wait_for_a_client(calls.BETWEEN_GAMES_SECONDS / 2):
                    place.take_any_client()
                    await place.wait_for_a_client(calls.BETWEEN_GAMES_SECONDS / 2)
                await place.open_room(feed)
            assert place.room
            await place.room.get_ready(feed, deadline)
