"""The processes that hold a user's agent, as their host sees them."""

import asyncio
import logging
import os
import shlex
import socket
import sys
import time
from collections.abc import Coroutine
from contextlib import suppress
from pathlib import Path

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.agent import AgentFault
from pokeladder.bots.hosting.messages import (
    LONGEST_LINE_BYTES,
    Message,
    from_line,
    read_in_small_pieces,
    to_line,
)
from pokeladder.bots.hosting.rooms import HostedRoom
from pokeladder.bots.hosting.sharing import Batches
from pokeladder.bots.remote.protocol import clean_text
from pokeladder.bots.showdown.children import Child

logger = logging.getLogger(__name__)

GUEST = Path(__file__).with_name("guest.py")
START_SECONDS = 300
# How long a copy may go on with a decision that nobody awaits, before it is replaced.
GRACE_SECONDS = 2
# For what it does at exit.
EXIT_SECONDS = 30
# Past this many, games share copies.
MOST_COPIES = 32
# A game that has been quiet for this long may have been abandoned, and no longer reserves its copy.
QUIET_SECONDS = 60
# A Player's games may share a copy once it has played this many, keeping no notes and taking no
# longer than this over most messages.
TRIAL_GAMES = 12
QUICK_SECONDS = 0.003
BROKEN: Message = {"error": "Its process died, or its answer was enormous."}

# A game's id, and a side.
Seat = tuple[str, str]


class Copy(asyncio.Protocol):
    def __init__(self, child: Child) -> None:
        self.turn = asyncio.Lock()
        # When each of its games was last heard of.
        self.games: dict[Seat, float] = {}
        # For a Player: its games, and its name in each format.
        self.rooms: dict[Seat, HostedRoom] = {}
        self.names: dict[str, str] = {}
        self.turns_taken = 0
        # Set while many games share it.
        self.batches: Batches | None = None
        self.is_plain = True
        self.slow_replies = 0
        # Its first reply is the greeting.
        self.is_busy, self.is_gone = True, False
        self._child = child
        self._unread = b""
        self._reply: asyncio.Future[Message] | None = None

    @property
    def load(self) -> int:
        now = time.monotonic()
        return sum(now - heard < QUIET_SECONDS for heard in self.games.values())

    async def ask(self, message: Message) -> Message:
        """The caller holds its turn."""
        if self.batches:
            return _unless_failed(await self.batches.ask(message))
        reply = await self.exchange(message)
        self.is_plain = reply.get("is_plain", self.is_plain)
        self.slow_replies += reply.get("seconds", 0) > QUICK_SECONDS
        return reply

    async def exchange(self, message: Message) -> Message:
        if not self.is_gone:
            self.is_busy = True
            self._transport.write(to_line(message))
        return _unless_failed(await self.next_reply())

    def next_reply(self) -> asyncio.Future[Message]:
        self._reply = asyncio.get_running_loop().create_future()
        if self.is_gone:
            self._reply.set_result(BROKEN)
        return self._reply

    async def stop(self) -> None:
        """One that is not in the middle of something gets time to end by itself."""
        patience = 0 if self.is_busy or self.is_gone else EXIT_SECONDS
        self._transport.abort()
        await self._child.stop(patience)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._transport = transport
        self.greeting = self.next_reply()
        read_in_small_pieces(transport)

    def data_received(self, data: bytes) -> None:
        *lines, self._unread = (self._unread + data).split(b"\n")
        try:
            for line in lines:
                self._hear(from_line(line))
        except (ValueError, RecursionError):
            self._transport.abort()
        if len(self._unread) > LONGEST_LINE_BYTES:
            self._transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_gone = True
        self._hear(BROKEN)

    def _hear(self, reply: Message) -> None:
        self.is_busy = False
        if self._reply and not self._reply.done():
            self._reply.set_result(reply)


def _unless_failed(reply: Message) -> Message:
    if "error" in reply:
        raise AgentFault("http_error", clean_text(f"The agent failed. {reply['error']}", 1000))
    return reply


class Copies:
    """A game keeps one copy to itself, and moves only if that dies. A plain Player's may share."""

    def __init__(self, agent: str, format_id: str, seeded: bool, is_ours: bool) -> None:
        self.is_a_player = False
        self._agent = agent
        self._is_ours = is_ours
        self.shared: Copy | None = None
        self._trial_games = 0
        self._has_failed_trial = False
        self._most = 1 if is_ours else MOST_COPIES
        words = [sys.executable, "-P", "-u", str(GUEST), *agent.rsplit(":", 1), format_id]
        words.append("" if is_ours else os.getcwd())
        self._command = f"{'PYTHONHASHSEED=0 ' * seeded}exec {shlex.join(words)}"
        self._copies: list[Copy] = []
        self._homes: dict[Seat, Copy] = {}
        self._starting: set[asyncio.Task[None]] = set()
        self._chores: set[asyncio.Task[None]] = set()
        self._stopping: set[asyncio.Task[None]] = set()
        self._waiting = 0

    async def start(self, count: int) -> None:
        # One first, so that a mistake is told once.
        await self._add()
        await asyncio.gather(*(self._chore(self._add()) for _ in range(min(count, self._most) - 1)))

    async def close(self) -> None:
        for chore in self._chores:
            chore.cancel()
        await asyncio.gather(*self._chores, *self._stopping, return_exceptions=True)
        # A busy one is killed, and after Ctrl-C most are in the middle of a decision.
        until = time.monotonic() + GRACE_SECONDS
        while any(copy.is_busy for copy in self._copies) and time.monotonic() < until:
            await asyncio.sleep(0.02)
        # One by one, since they may all write one file at exit. The busiest writes it last.
        self._copies.sort(key=lambda copy: -copy.turns_taken)
        while self._copies:
            await self._copies.pop().stop()

    def home(self, seat: Seat) -> Copy | None:
        return self._homes.get(seat)

    def release(self, seat: Seat) -> None:
        if copy := self._homes.pop(seat, None):
            copy.games.pop(seat, None)
            copy.rooms.pop(seat, None)

    def hand_on(self, seat: Seat, next_game: str) -> None:
        """The games of a set have one copy, so that its notes on the foe go with it."""
        following = next_game, seat[1]
        if (copy := self._homes.get(seat)) and following not in self._homes:
            copy.games[following] = time.monotonic()

    def consider_sharing(self) -> None:
        """When a game has ended."""
        self._trial_games += 1
        is_due = self.is_a_player and self._trial_games >= TRIAL_GAMES
        if not is_due or self.shared or self._has_failed_trial:
            return
        turns = sum(copy.turns_taken for copy in self._copies)
        is_quick = sum(copy.slow_replies for copy in self._copies) < turns / 4
        idle = [copy for copy in self._copies if not copy.load and not copy.turn.locked()]
        if is_quick and idle and all(copy.is_plain for copy in self._copies):
            self._share(idle[0])

    def _share(self, copy: Copy) -> None:
        self.shared, copy.batches = copy, Batches(copy.exchange, self._is_ours)

    async def idlest(self) -> Copy:
        """Starts one if all are taken. Raises UserError if the agent no longer loads."""
        self._waiting += 1
        try:
            while self._needs_a_copy():
                if len(self._starting) < self._waiting:
                    self.keep_a_spare(self._waiting)
                done, _ = await asyncio.wait(self._starting, return_when=asyncio.FIRST_COMPLETED)
                if any(start.exception() for start in done):
                    break
        finally:
            self._waiting -= 1
        if not self._copies:
            raise UserError(f"{self._agent} can no longer be loaded.")
        return self.shared or min(self._copies, key=lambda copy: copy.load)

    def keep_a_spare(self, spares: int = 1) -> None:
        room = self._most - len(self._copies)
        if len(self._starting) < min(spares, room) and self._needs_a_copy():
            self._starting.add(start := self._chore(self._add()))
            start.add_done_callback(self._has_started)

    async def take_turn(self, seat: Seat) -> Copy:
        """To be followed by `end_turn`."""
        while True:
            if seat not in self._homes:
                kept = next((copy for copy in self._copies if seat in copy.games), None)
                self._homes.setdefault(seat, kept or await self.idlest())
            copy = self._homes[seat]
            copy.games[seat] = time.monotonic()
            if copy.batches:
                copy.turns_taken += 1
                return copy
            await copy.turn.acquire()
            if not copy.is_gone and self._homes.get(seat) is copy:
                copy.turns_taken += 1
                return copy
            self.end_turn(copy)

    def end_turn(self, copy: Copy) -> None:
        if copy.batches:
            if copy.batches.has_ended:
                self._drop(copy)
            return
        if copy.is_busy and not copy.is_gone:
            self._chore(self._end_turn_when_done(copy, copy.next_reply()))
            return
        if copy.is_gone:
            self._drop(copy)
        copy.turn.release()

    async def _end_turn_when_done(self, copy: Copy, reply: asyncio.Future[Message]) -> None:
        await asyncio.wait([reply], timeout=GRACE_SECONDS)
        copy.is_gone |= copy.is_busy
        self.end_turn(copy)

    def _drop(self, copy: Copy) -> None:
        if copy in self._copies:
            self._copies.remove(copy)
            # One that has died or stuck once is not trusted with other games.
            self._has_failed_trial = True
            self.shared = None if copy is self.shared else self.shared
            for seat in [*copy.games]:
                self.release(seat)
            self._stopping.add(stop := asyncio.create_task(copy.stop()))
            stop.add_done_callback(self._stopping.discard)

    def _needs_a_copy(self) -> bool:
        has_room = not self.shared and len(self._copies) < self._most
        return has_room and all(copy.load for copy in self._copies)

    async def _add(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            child = await Child.start(self._command, piped=False, stdin=theirs.fileno())
        try:
            loop = asyncio.get_running_loop()
            _, copy = await loop.create_connection(lambda: Copy(child), sock=ours)
            greeting = {"error": f"It was still loading after {START_SECONDS} s."}
            with suppress(TimeoutError):
                greeting = await asyncio.wait_for(copy.greeting, START_SECONDS)
        except asyncio.CancelledError:
            await child.stop()
            raise
        if "error" in greeting:
            await copy.stop()
            raise UserError(f"Cannot load {self._agent}: {greeting['error']}")
        self.is_a_player = bool(greeting["is_a_player"])
        self._copies.append(copy)
        if self._is_ours:
            self._share(copy)

    def _has_started(self, start: asyncio.Task[None]) -> None:
        self._starting.remove(start)
        if not start.cancelled() and start.exception():
            logger.error("%s", start.exception())

    def _chore(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        chore = asyncio.create_task(work)
        self._chores.add(chore)
        chore.add_done_callback(self._chores.discard)
        return chore
