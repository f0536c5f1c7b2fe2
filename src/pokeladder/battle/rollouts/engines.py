"""The Node processes that play rollouts. None of them is ever told of a real battle."""

import asyncio
import atexit
import json
import os
import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

from pokeladder.battle.base.errors import SimulatorError, UserError
from pokeladder.battle.showdown.dex import Dex
from pokeladder.battle.showdown.engines import in_use
from pokeladder.battle.showdown.install import ENGINE_SOURCE, find_node
from pokeladder.battle.showdown.simulator import NODE_FLAGS, fast_formats

Result = TypeVar("Result")

# Each takes about 400 MB.
MOST_ENGINES = min(os.cpu_count() or 1, 4)
HUNG_SECONDS = 120


class _Engine:
    def __init__(self, name: str) -> None:
        script = ENGINE_SOURCE / "rollouts" / "host.js"
        folder, self._require_unharmed = in_use(name)
        self._process = subprocess.Popen(
            [find_node(), *NODE_FLAGS, script, folder, *fast_formats(name)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Out of Ctrl-C's reach: it ends when its stdin closes.
            process_group=0,
        )
        # It keeps the last few positions built, so a caller is best served by the same one.
        self.last_caller = 0

    def ask(self, line: bytes) -> Any:
        process = self._process
        assert process.stdin
        assert process.stdout
        watchdog = threading.Timer(HUNG_SECONDS, process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            process.stdin.write(line)
            process.stdin.flush()
            reply = json.loads(process.stdout.readline())
        except (OSError, ValueError):
            raise SimulatorError("the rollouts' simulator has stopped") from None
        finally:
            watchdog.cancel()
        if "result" not in reply:
            self._require_unharmed()
        return reply

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError, ValueError):
            self._process.communicate()


class _Pool:
    def __init__(self, name: str) -> None:
        self._name = name
        self._places = threading.Semaphore(MOST_ENGINES)
        self._lock = threading.Lock()
        self._idle: list[_Engine] = []

    def ask(self, line: bytes) -> Any:
        with self._places:
            try:
                return self._ask(self._take(), line)
            except SimulatorError:
                # The answer depends on the question alone, so another can give it.
                return self._ask(_Engine(self._name), line)

    def _take(self) -> _Engine:
        with self._lock:
            self._idle.sort(key=lambda engine: engine.last_caller == threading.get_ident())
            if self._idle:
                return self._idle.pop()
        return _Engine(self._name)

    def _ask(self, engine: _Engine, line: bytes) -> Any:
        try:
            reply = engine.ask(line)
        except BaseException:
            engine.close()
            raise
        engine.last_caller = threading.get_ident()
        with self._lock:
            self._idle.append(engine)
        return reply

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()


# By process id and engine: a forked child must not talk through its parent's pipes.
_POOLS: dict[tuple[int, str], _Pool] = {}


class RolloutError(SimulatorError):
    """The simulator could not rebuild or play a position."""


def call(engine: str, op: str, **arguments: object) -> Any:
    """Blocks. It may be called from many threads."""
    pool = _POOLS.setdefault((os.getpid(), engine), _Pool(engine))
    reply = pool.ask(json.dumps({"op": op, **arguments}).encode() + b"\n")
    if "refusal" in reply:
        raise UserError(reply["refusal"])
    if "error" in reply:
        raise RolloutError(reply["error"])
    return reply["result"]


async def in_a_thread(work: Callable[[], Result]) -> Result:
    """For work that calls the engines. The default threads must not all wait for one."""
    return await asyncio.get_running_loop().run_in_executor(_threads(os.getpid()), work)


@cache
def _threads(process_id: int) -> ThreadPoolExecutor:
    """One for each engine, so that a decision stays with the one that has built its position.

    A forked child needs its own.
    """
    return ThreadPoolExecutor(MOST_ENGINES, "rollouts")


@cache
def dex_of(engine: str, format_id: str) -> Dex:
    return TypeAdapter(Dex).validate_python(
        call(engine, "dex", format=format_id) | {"engine": engine}
    )


@atexit.register
def _close_engines() -> None:
    for (process_id, _), pool in list(_POOLS.items()):
        if process_id == os.getpid():
            pool.close()
