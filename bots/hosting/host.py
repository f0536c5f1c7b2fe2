"""Keeps copies of a user's agent, each in a process of its own.

A game keeps one copy to itself, so that a player may keep notes between turns, and one that blocks
holds up nobody's clock, not even that of its own other games.
"""

import asyncio
import json
import logging
import re
import time
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from pathlib import Path

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.agent import AgentFault, Answer, Ending, Player
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.hosting.copies import Copy, ForkServer
from pokeladder.bots.hosting.messages import Message
from pokeladder.bots.hosting.orders import action_id
from pokeladder.bots.remote.endpoint import END_SECONDS
from pokeladder.bots.remote.protocol import (
    ACTIONS,
    clean_text,
    decide_message,
    end_message,
    parse_answer,
)

logger = logging.getLogger(__name__)

START_SECONDS = 300
# How long a copy may go on with a decision that nobody awaits, before it is replaced.
GRACE_SECONDS = 2
# Past this many, games share copies.
MOST_COPIES = 32


def is_code(agent: str) -> bool:
    return re.fullmatch(r"(.+\.py|[^\W\d][\w.]*):[^\W\d]\w*", agent) is not None


class Host:
    def __init__(self, agent: str, format_id: str, seeded: bool) -> None:
        self.name = agent
        self.omit: list[str] = []
        self._fork_server = ForkServer(agent, format_id, seeded)
        self._copies: list[Copy] = []
        self._starting = 0
        self._chores: set[asyncio.Task[None]] = set()

    async def add_copy(self) -> None:
        self._starting += 1
        try:
            self._copies.append(await self._start())
        finally:
            self._starting -= 1

    async def _start(self) -> Copy:
        copy = await self._fork_server.fork()
        try:
            greeting = await asyncio.wait_for(copy.reply, START_SECONDS)
        except TimeoutError:
            greeting = {"error": f"It was still loading after {START_SECONDS} s."}
        except asyncio.CancelledError:
            copy.kill()
            raise
        if "error" in greeting:
            copy.kill()
            raise UserError(f"Cannot load {self.name}: {greeting['error']}")
        self.omit = greeting["omit"]
        return copy

    async def close(self) -> None:
        for chore in self._chores:
            chore.cancel()
        await asyncio.gather(*self._chores, return_exceptions=True)
        for copy in self._copies:
            copy.kill()
        await self._fork_server.close()

    async def ready(self) -> None:
        """Returns when a new game could start. Raises UserError if the agent no longer loads."""
        while self._needs_a_copy():
            count = len(self._copies)
            await asyncio.shield(self._chore(self._try_to_add_copy()))
            if not self._copies:
                raise UserError(f"{self.name} can no longer be loaded.")
            if len(self._copies) <= count:
                return

    async def answer(self, message: Message) -> object:
        """The reply to a `decide` or an `end`."""
        game = (message["game_id"], message["side"])
        copy = await self._take(game)
        if message["type"] == "end":
            copy.games.pop(game, None)
        try:
            reply = await asyncio.shield(copy.ask(message))
        except asyncio.CancelledError:
            self._chore(self._put_back_when_done(copy))
            raise
        self._put_back(copy, "broken" not in reply)
        if "error" in reply:
            raise AgentFault("http_error", clean_text(f"The agent failed. {reply['error']}", 1000))
        if "order" in reply:
            actions = ACTIONS.validate_python(message["actions"])
            return {"action": action_id(str(reply["order"]), actions, message["request"])}
        return reply.get("answer", {})

    async def _take(self, game: tuple[str, str]) -> Copy:
        """Waits for a turn on the game's own copy. Only if that has died does the game move."""
        while True:
            copy = next((copy for copy in self._copies if game in copy.games), None)
            is_new = copy is None
            if copy is None:
                await self.ready()
                copy = min(self._copies, key=lambda other: other.load)
            copy.games[game] = time.monotonic()
            if is_new and self._needs_a_copy() and not self._starting:
                self._chore(self._try_to_add_copy())
            await copy.turn.acquire()
            if copy in self._copies:
                return copy
            copy.turn.release()

    async def _put_back_when_done(self, copy: Copy) -> None:
        try:
            working = "broken" not in await asyncio.wait_for(copy.reply, GRACE_SECONDS)
        except TimeoutError:
            working = False
        self._put_back(copy, working)

    def _put_back(self, copy: Copy, working: bool) -> None:
        """Ends a copy's turn, and the copy too if it is stuck or dead."""
        if not working:
            self._copies.remove(copy)
            copy.kill()
        copy.turn.release()

    def _needs_a_copy(self) -> bool:
        has_room = len(self._copies) + self._starting < MOST_COPIES
        return not self._copies or (has_room and all(copy.load for copy in self._copies))

    async def _try_to_add_copy(self) -> None:
        try:
            await self.add_copy()
        except UserError as error:
            logger.error("%s", error)

    def _chore(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        chore = asyncio.create_task(work)
        self._chores.add(chore)
        chore.add_done_callback(self._chores.discard)
        return chore


@asynccontextmanager
async def hosting(
    agent: str, format_id: str, copies: int, seeded: bool = False
) -> AsyncIterator[Host]:
    """With `seeded`, Python's and numpy's global generators are reseeded for each decision."""
    source = agent.rpartition(":")[0]
    if source.endswith(".py") and not Path(source).is_file():
        raise UserError(f"Cannot load {agent}: there is no file {source}.")
    host = Host(agent, format_id, seeded)
    try:
        # One first, so that a mistake is told once. Then one to spare.
        await host.add_copy()
        await asyncio.gather(*(host.add_copy() for _ in range(copies)))
        yield host
    finally:
        await host.close()


def hosted_player(host: Host) -> Player:
    async def decide(observation: Observation) -> Answer:
        reply = await host.answer(decide_message(observation, host.omit))
        legal = [action.id for action in observation.actions]
        return parse_answer(json.dumps(reply).encode(), legal, bool(observation.talk))

    async def end(ending: Ending) -> None:
        try:
            await asyncio.wait_for(host.answer(end_message(ending)), END_SECONDS)
        except (AgentFault, TimeoutError) as error:
            logger.error(
                "%s, at the end of a game: %s", host.name, str(error) or "It was too slow."
            )

    return Player(host.name, None, decide, on_end=end)
