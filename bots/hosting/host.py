"""Puts a game's questions to a copy of a user's agent.

A game keeps one copy to itself, so that a player may keep notes between turns, and one that blocks
holds up nobody's clock, not even that of its own other games.
"""

import asyncio
import json
import logging
import re
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from functools import lru_cache
from itertools import count
from pathlib import Path

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.agent import AgentFault, Answer, Ending, GaveUp, Player
from pokeladder.battle.rules.deal import derive
from pokeladder.battle.rules.sets import game_in_set
from pokeladder.battle.timing.stopwatch import is_timed, timed_elsewhere
from pokeladder.battle.view.feed import Feed
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.hosting.copies import Copies, Copy, Seat
from pokeladder.bots.hosting.messages import Message
from pokeladder.bots.hosting.rooms import HostedRoom, team_in
from pokeladder.bots.hosting.sharing import SharingEnded
from pokeladder.bots.remote.endpoint import END_SECONDS
from pokeladder.bots.remote.protocol import ACTIONS, SET, clean_text, decide_message, parse_answer
from pokeladder.bots.showdown.follower import LONGEST_CHOICE, Question
from pokeladder.bots.showdown.orders import action_id

logger = logging.getLogger(__name__)

# Of games that were never said to be over, a copy keeps this many.
MOST_GAMES_A_COPY = 2000
TEAM_SEAT = ("", "")
TEAM_SECONDS = 3


def is_code(agent: str) -> bool:
    return re.fullmatch(r"(.+\.py|[^\W\d][\w.]*):[^\W\d]\w*", agent) is not None


@lru_cache(1024)
def _first_seed(secret: str, side: str) -> int:
    return int(derive(secret, "hosted", side)[:15], 16)


def _game_in(message: Message, team: str) -> Feed:
    score = SET.validate_python(message["set"]) if message.get("set") else None
    return Feed(message["game_id"], message["format"], message["side"], team, set=score)


class Host:
    """An agent that `is_ours` keeps no notes and never blocks, so all its games share one copy."""

    def __init__(self, agent: str, format_id: str, seeded: bool, is_ours: bool = False) -> None:
        self.name = agent
        self.copies = Copies(agent, format_id, seeded, is_ours)
        self._seeded = seeded
        self._teams = count()
        # Whether its clock is one of ours, which can be stopped while it waits its turn.
        self._is_timed = False

    @property
    def omit(self) -> list[str]:
        return ["state", "text"] if self.copies.is_a_player else []

    async def aclose(self) -> None:
        await self.copies.close()

    async def next_team(self, format_id: str) -> str | None:
        """The packed team that a Player would bring to its next battle."""
        if not self.copies.is_a_player:
            return None
        try:
            async with asyncio.timeout(TEAM_SECONDS):
                copy = await self.copies.take_turn(TEAM_SEAT)
        except TimeoutError:
            # Hello cannot wait for a copy that is deep in thought.
            self.copies.release(TEAM_SEAT)
            copy = await self.copies.take_turn(TEAM_SEAT)
        team: str | None = None
        try:
            asking = {"type": "team", "format": format_id}
            team = (await copy.ask(asking | self._seed("", "team", next(self._teams))))["team"]
            return str(team) if team else None
        except SharingEnded:
            pass
        finally:
            # A builder may take its teams in turn, so it stays on its copy, but reserves none.
            copy.games[TEAM_SEAT] = float("-inf")
            if not team:
                self.copies.release(TEAM_SEAT)
            self.copies.end_turn(copy)
        return await self.next_team(format_id)

    async def get_ready(self, feed: Feed, seconds: float) -> None:
        """Finds the game a copy and opens its room, off the clock."""
        home = self.copies.home(feed.key)
        if home and (home.batches or not (home.is_busy or home.is_gone)):
            return
        copy = await self.copies.take_turn(feed.key)
        try:
            if self.copies.is_a_player and feed.key not in copy.rooms:
                # What fails now fails again on the clock, and is told then.
                with suppress(AgentFault, TimeoutError, SharingEnded):
                    async with asyncio.timeout(seconds):
                        await self._open(copy, feed)
        finally:
            self.copies.end_turn(copy)

    async def decide(self, observation: Observation) -> Answer:
        asking = 2 * observation.number + bool(observation.error)
        seed = self._seed(observation.secret, observation.side, asking)
        if not self.copies.is_a_player:
            reply = await self._call(decide_message(observation), seed)
            legal = [action.id for action in observation.actions]
            return parse_answer(json.dumps(reply).encode(), legal, bool(observation.talk))
        self._is_timed = is_timed()
        if (choice := await self._choose_if_shared(vars(observation), seed)) is None:
            choice, _ = await self._choose(vars(observation), seed)
        return Answer(action_id(choice, observation.actions, observation.request))

    async def answer(self, message: Message) -> object:
        """The reply to protocol 1's `decide` or `end`."""
        if message["type"] == "end":
            await self.end(_game_in(message, ""), message["log"])
            return {}
        if not self.copies.is_a_player:
            return await self._call(message, {})
        try:
            choice, _ = await self._choose(message, {})
        except GaveUp:
            # The protocol has no word for it, so it is refused by name.
            return {"action": "forfeit"}
        actions = ACTIONS.validate_python(message["actions"])
        return {"action": action_id(choice, actions, message["request"])}

    async def end(self, game: Feed, log: list[str]) -> None:
        try:
            if self.copies.is_a_player:
                try:
                    await self._close(game, log)
                except SharingEnded:
                    await self._close(game, log)
        finally:
            if game.set and not game.set.over:
                self.copies.hand_on(game.key, game_in_set(game.set.id, game.set.game + 1))
            self.copies.release(game.key)
        if self._is_timed:
            self.copies.consider_sharing()

    def _seed(self, secret: str, side: str, asking: int) -> Message:
        return {"seed": _first_seed(secret, side) + asking} if self._seeded else {}

    async def _close(self, game: Feed, log: list[str]) -> None:
        copy = await self.copies.take_turn(game.key)
        try:
            room = copy.rooms.get(game.key) or await self._open(copy, game)
            await copy.ask(room.closing(log, game.set))
        finally:
            self.copies.end_turn(copy)

    async def _choose_if_shared(self, asked: Message, seed: Message) -> str | None:
        """Only the time that the copy spends on this game counts. None if it has no share."""
        seat: Seat = asked["game_id"], asked["side"]
        copy = self.copies.home(seat) or self.copies.shared
        if (copy and not copy.batches) or not (self._is_timed and (copy or asked["feed"])):
            return None
        with timed_elsewhere() as add_seconds:
            if copy:
                with suppress(SharingEnded):
                    choice, seconds = await self._choose(asked, seed)
                    add_seconds(seconds)
                    return choice
            # It has lost its copy through no fault of this game's.
            self.copies.end_turn(await self.copies.take_turn(seat))
        return None

    async def _call(self, request: Message, seed: Message) -> object:
        copy = await self.copies.take_turn((request["game_id"], request["side"]))
        try:
            await self._forget_old_games(copy)
            return (await copy.ask({"request": request} | seed))["answer"]
        finally:
            self.copies.end_turn(copy)

    async def _choose(self, asked: Message, seed: Message) -> tuple[str, float]:
        """With the seconds taken. `asked` has the fields of `decide`, and may have a feed."""
        seat: Seat = asked["game_id"], asked["side"]
        copy = await self.copies.take_turn(seat)
        try:
            room, feed = copy.rooms.get(seat), asked.get("feed")
            if not room or not room.leads_to(asked["log"]):
                game = feed or _game_in(asked, team_in(asked["request"]))
                room = await self._open(copy, game)
            room.raise_any_failure()
            feed = feed or room.feed_from(asked["log"], asked["request"])
            clock = asked["deadline_ms"], asked.get("bank_ms")
            choice = room.ask(Question(feed, *clock, asked.get("error")))
            reply = await copy.ask(room.message("frames") | seed)
            room.read(reply["sent"])
            while not choice.done():
                # It may answer from a task or a thread of its own.
                room.read((await copy.ask(room.message("wait")))["sent"])
            room.raise_any_failure()
            return clean_text(choice.result() or "", LONGEST_CHOICE), reply["seconds"]
        finally:
            self.copies.end_turn(copy)

    async def _open(self, copy: Copy, game: Feed) -> HostedRoom:
        await self._forget_old_games(copy)
        if game.format not in copy.names:
            login = await copy.ask({"type": "login", "format": game.format})
            copy.names[game.format] = login["name"]
        room = HostedRoom(copy.names[game.format], game)
        room.read((await copy.ask(room.opening() | self._seed(*game.key, 0)))["sent"])
        copy.rooms[game.key] = room
        return room

    async def _forget_old_games(self, copy: Copy) -> None:
        if len(copy.games) > MOST_GAMES_A_COPY:
            oldest = min(copy.games, key=copy.games.__getitem__)
            room = copy.rooms.get(oldest)
            self.copies.release(oldest)
            copy.games.pop(oldest, None)
            if room:
                await copy.ask(room.closing(None))


@asynccontextmanager
async def hosting(
    agent: str, format_id: str, copies: int, seeded: bool = False
) -> AsyncIterator[Host]:
    """With `seeded`, Python's and numpy's global generators are reseeded for each decision."""
    source = agent.rpartition(":")[0]
    if source.endswith(".py") and not Path(source).is_file():
        raise UserError(f"Cannot load {agent}: there is no file {source}.")
    async with aclosing(Host(agent, format_id, seeded)) as host:
        await host.copies.start(copies)
        yield host


def hosted_player(host: Host) -> Player:
    async def end(ending: Ending) -> None:
        try:
            async with asyncio.timeout(END_SECONDS):
                game = Feed(ending.game_id, ending.format, ending.side, "", set=ending.set)
                await host.end(game, ending.log)
        except (AgentFault, TimeoutError, SharingEnded) as error:
            logger.error(
                "%s, at the end of a game: %s", host.name, str(error) or "It was too slow."
            )

    return Player(
        host.name,
        None,
        host.decide,
        on_end=end,
        get_ready=host.get_ready,
        is_quick=lambda: host.copies.shared is not None,
    )
