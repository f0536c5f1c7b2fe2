"""Keeps copies of a user's agent, each in a process of its own and on one decision at a time.

So an agent that blocks holds up nobody's clock, not even that of its own other games.
"""

import asyncio
import json
import logging
import os
import re
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from battle.agent import AgentFault, Answer, Ending, Player
from battle.errors import UserError
from battle.observation import Observation
from bots.endpoint import END_SECONDS
from bots.hosting.orders import action_id
from bots.protocol import clean_text, decide_message, end_message, parse_answer

logger = logging.getLogger(__name__)

GUEST = Path(__file__).with_name("guest.py")
START_SECONDS = 300
# How long a copy may go on with a decision that nobody awaits, before it is replaced.
GRACE_SECONDS = 2
LONGEST_LINE_BYTES = 16 * 2**20

Message = dict[str, Any]


def is_code(agent: str) -> bool:
    return re.fullmatch(r"(.+\.py|[^\W\d][\w.]*):[^\W\d]\w*", agent) is not None


class _Copy:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self.process = process
        self.games: dict[tuple[str, str], None] = {}

    async def exchange(self, message: Message | None) -> Message:
        assert self.process.stdin and self.process.stdout
        if message:
            self.process.stdin.write(json.dumps(message).encode() + b"\n")
        try:
            reply: Message = json.loads(await self.process.stdout.readline())
        except ValueError:
            return {"error": "Its process died, or its answer was enormous.", "broken": True}
        return reply

    async def kill(self) -> None:
        with suppress(ProcessLookupError):
            self.process.kill()
        await self.process.wait()


class Host:
    def __init__(self, agent: str, format_id: str, seeded: bool) -> None:
        self.name = agent
        self.omit: list[str] = []
        self._arguments = (*agent.rsplit(":", 1), format_id, "seeded" * seeded)
        self._environment = os.environ | ({"PYTHONHASHSEED": "0"} if seeded else {})
        self._copies: list[_Copy] = []
        self._idle: list[_Copy] = []
        self._freed = asyncio.Event()
        self._chores: set[asyncio.Task[None]] = set()

    async def add_copy(self) -> None:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-u", str(GUEST), *self._arguments),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=self._environment,
            limit=LONGEST_LINE_BYTES,
            process_group=0,
        )
        self._copies.append(copy := _Copy(process))
        try:
            greeting = await asyncio.wait_for(copy.exchange(None), START_SECONDS)
        except TimeoutError:
            greeting = {"error": f"It was still loading after {START_SECONDS} s."}
        if "error" in greeting:
            raise UserError(f"Cannot load {self.name}: {greeting['error']}")
        self.omit = greeting["omit"]
        self._free(copy)

    async def close(self) -> None:
        for chore in self._chores:
            chore.cancel()
        await asyncio.gather(*self._chores, return_exceptions=True)
        await asyncio.gather(*(copy.kill() for copy in self._copies))

    async def answer(self, message: Message) -> object:
        """The reply to a `decide` or an `end`."""
        copy = await self._take((message["game_id"], message["side"]), message["type"] == "end")
        exchange = asyncio.create_task(copy.exchange(message))
        try:
            reply = await asyncio.shield(exchange)
        finally:
            self._put_back(copy, exchange)
        if "error" in reply:
            raise AgentFault("http_error", clean_text(f"The agent failed. {reply['error']}", 1000))
        if "order" in reply:
            return {"action": action_id(str(reply["order"]), message)}
        return reply.get("answer", {})

    async def _take(self, game: tuple[str, str], is_over: bool) -> _Copy:
        """The copy that has this game if it is free, and otherwise the one with the fewest."""
        while not self._idle:
            self._freed.clear()
            await self._freed.wait()
        copy = min(self._idle, key=lambda idle: (game not in idle.games, len(idle.games)))
        self._idle.remove(copy)
        for other in self._copies:
            other.games.pop(game, None)
        if not is_over:
            copy.games[game] = None
        return copy

    def _free(self, copy: _Copy) -> None:
        self._idle.append(copy)
        self._freed.set()

    def _put_back(self, copy: _Copy, exchange: asyncio.Task[Message]) -> None:
        if exchange.done() and not exchange.cancelled() and "broken" not in exchange.result():
            return self._free(copy)
        chore = asyncio.create_task(self._recover(copy, exchange))
        self._chores.add(chore)
        chore.add_done_callback(self._chores.discard)

    async def _recover(self, copy: _Copy, exchange: asyncio.Task[Message]) -> None:
        with suppress(TimeoutError):
            if "broken" not in await asyncio.wait_for(exchange, GRACE_SECONDS):
                return self._free(copy)
        self._copies.remove(copy)
        await copy.kill()
        try:
            await self.add_copy()
        except UserError as error:
            logger.error("%s", error)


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
        # One first, so that a mistake is told once. Then one to spare, for when one is stuck.
        await host.add_copy()
        await asyncio.gather(*(host.add_copy() for _ in range(copies)))
        yield host
    finally:
        await host.close()


def hosted_player(host: Host) -> Player:
    async def decide(observation: Observation) -> Answer:
        reply = await host.answer(decide_message(observation, host.omit))
        return parse_answer(json.dumps(reply).encode(), [a.id for a in observation.actions])

    async def end(ending: Ending) -> None:
        with suppress(AgentFault, TimeoutError):
            await asyncio.wait_for(host.answer(end_message(ending)), END_SECONDS)

    return Player(host.name, None, decide, on_end=end)
