"""One long-lived Node process that holds many battles."""

import asyncio
import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from typing import Any, Self

import orjson
from pydantic import TypeAdapter

from pokeladder.battle.base.errors import BrokenInstall, SimulatorError
from pokeladder.battle.showdown import engines
from pokeladder.battle.showdown.actions import Request
from pokeladder.battle.showdown.dex import Dex
from pokeladder.battle.showdown.install import ENGINE_SOURCE, ENGINE_VERSION, find_node
from pokeladder.battle.timing.stopwatch import Stopwatch

LONGEST_REPLY_BYTES = 64 * 2**20
# Fewer would cost system calls, and more would leave the simulator idle meanwhile.
CALLS_A_WRITE = 4
HUNG_SECONDS = 30
CLOSE_SECONDS = 1
# Written out, so that a new pin plays without the faster dispatch until it is proved there too.
FAST_ENGINES = ("0.11.11",)
STOCK_ENGINE = "POKELADDER_STOCK_ENGINE"
# Those in which benchmarks/identical_logs.py has shown the faster dispatch to change no log.
FAST_FORMATS = (
    "gen9randombattle",
    "gen9ou",
    "gen9championsbssregmb",
    "gen9championsvgc2026regmb",
    "gen9vgc2025regi",
    "gen9randomdoublesbattle",
    "gen9championsrandombattle",
    "gen9nationaldex",
    "gen9multirandombattle",
    "gen1randombattle",
    "gen1ou",
    "gen2ou",
    "gen3ou",
    "gen4ou",
)
NODE_FLAGS = (
    # Battles make much short-lived garbage.
    "--min-semi-space-size=64",
    "--max-semi-space-size=64",
    # Showdown's functions are large, and compiling them into one another costs more than it saves.
    "--max-inlined-bytecode-size-cumulative=200",
)
_DEX = TypeAdapter(Dex)


@dataclass(frozen=True, slots=True)
class Update:
    """What the simulator said in answer to some input lines. `log` holds every side's secrets."""

    log: list[str]
    requests: dict[str, Request]
    refusals: dict[str, str]
    ended: bool
    turn: int
    winner: str | None


def fast_formats(engine: str, wanted: Sequence[str] = FAST_FORMATS) -> Sequence[str]:
    """None, if the faster dispatch is not proved on this engine, or is switched off."""
    is_on = engine in FAST_ENGINES and os.environ.get(STOCK_ENGINE, "") in ("", "0")
    return wanted if is_on else ()


class Simulator:
    def __init__(
        self, process: asyncio.subprocess.Process, engine: str, check: Callable[[], None]
    ) -> None:
        self.engine = engine
        self._process = process
        self._check_install = check
        self._checking: asyncio.Task[None] | None = None
        self._ids = count()
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._entries: dict[int, dict[str, list[Any]]] = {}
        self._unsent: list[bytes] = []
        self._facts: dict[tuple[str, str], Any] = {}
        self._dexes: dict[str, Dex] = {}
        self._dex_lock = asyncio.Lock()
        self._replies = 0
        self._reader = asyncio.create_task(self._read())

    @classmethod
    async def start(
        cls,
        engine: str = ENGINE_VERSION,
        *,
        stock: bool = False,
        fast: Sequence[str] = FAST_FORMATS,
    ) -> Self:
        """With `stock`, nothing is laid over Showdown's own code."""
        folder, check = await asyncio.to_thread(engines.in_use, engine)
        process = await asyncio.create_subprocess_exec(
            find_node(),
            *NODE_FLAGS,
            ENGINE_SOURCE / "host.js",
            folder,
            *(() if stock else fast_formats(engine, fast)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            limit=LONGEST_REPLY_BYTES,
            # Out of Ctrl-C's reach: it ends when its stdin closes, after its games have stopped.
            process_group=0,
        )
        return cls(process, engine, check)

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def alive(self) -> bool:
        return not self._reader.done()

    async def aclose(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        if not (await asyncio.wait([self._reader], timeout=CLOSE_SECONDS))[0]:
            self._kill()
        await self._reader
        await self._process.wait()

    async def call(self, op: str, **arguments: object) -> Any:
        try:
            if not self.alive:
                raise SimulatorError("the simulator has stopped")
            reply = asyncio.get_running_loop().create_future()
            self._waiting[self._send(op, arguments)] = reply
            return await reply
        except SimulatorError:
            await self.require_unharmed()
            raise

    async def require_unharmed(self) -> None:
        """Call it before blaming anything else. If its install is damaged, it stops."""
        # The games that fail together share one look.
        if not self._checking or self._checking.done():
            self._checking = asyncio.create_task(asyncio.to_thread(self._check_install))
        try:
            await asyncio.shield(self._checking)
        except BrokenInstall:
            self._kill()
            await asyncio.wait([self._reader])
            raise

    async def lookup(self, op: str, format_id: str) -> Any:
        """A fact about a format, asked for once."""
        if (op, format_id) not in self._facts:
            if not (fact := await self.call(op, format=format_id)):
                await self.require_unharmed()
            self._facts[op, format_id] = fact
        return self._facts[op, format_id]

    async def dex(self, format_id: str) -> Dex:
        async with self._dex_lock:
            if format_id not in self._dexes:
                data = await self.call("dex", format=format_id)
                await self.require_unharmed()
                self._dexes[format_id] = _DEX.validate_python(data | {"engine": self.engine})
        return self._dexes[format_id]

    @contextmanager
    def table(self) -> Iterator[int]:
        """A place for one battle, freed on leaving."""
        table = next(self._ids)
        try:
            yield table
        finally:
            self._entries.pop(table, None)
            if self.alive:
                self._send("drop", {"table": table})

    async def write(self, table: int, lines: list[str]) -> Update:
        update = Update(**await self.call("write", table=table, lines=lines))
        last = self._entries.setdefault(table, {})
        for side, request in update.requests.items():
            # An entry that has not changed comes as 0, and is shared with the request before.
            entries = request["side"]["pokemon"]
            for slot, entry in enumerate(entries):
                entries[slot] = entry or last[side][slot]
            last[side] = entries
        return update

    def _send(self, op: str, arguments: dict[str, object]) -> int:
        call_id = next(self._ids)
        if not self._unsent:
            # Whatever else is sent in this turn of the event loop shares one system call.
            asyncio.get_running_loop().call_soon(self._flush)
        self._unsent.append(to_line({"id": call_id, "op": op, **arguments}))
        if len(self._unsent) >= CALLS_A_WRITE:
            self._flush()
        return call_id

    def _flush(self) -> None:
        assert self._process.stdin
        if self._unsent and not self._process.stdin.is_closing():
            self._process.stdin.write(b"".join(self._unsent))
        self._unsent.clear()

    async def _end_if_hung(self) -> None:
        """Its games then resume on another, as they do when one dies."""
        while True:
            clock, replies, was_asked = Stopwatch(), self._replies, bool(self._waiting)
            await asyncio.sleep(HUNG_SECONDS)
            if was_asked and replies == self._replies and not clock.stalled:
                self._kill()

    def _kill(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()

    async def _read(self) -> None:
        assert self._process.stdout
        watching = asyncio.create_task(self._end_if_hung())
        try:
            while (line := await self._process.stdout.readline()).endswith(b"\n"):
                self._replies += 1
                message = from_line(line)
                reply = self._waiting.pop(message["id"], None)
                if reply is None or reply.cancelled():
                    continue
                if "error" in message:
                    reply.set_exception(SimulatorError(message["error"]))
                else:
                    reply.set_result(message["result"])
        finally:
            watching.cancel()
            for reply in self._waiting.values():
                if not reply.done():
                    reply.set_exception(SimulatorError("the simulator has stopped"))


def to_line(message: dict[str, object]) -> bytes:
    try:
        return orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE)
    except TypeError:
        # A lone surrogate, as below.
        return json.dumps(message).encode() + b"\n"


def from_line(line: bytes) -> Any:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        # A team's text can bring back a lone surrogate, which only the slower parser reads.
        return json.loads(line)
