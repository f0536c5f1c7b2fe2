"""The web server's own simulator, for replays and for game data. It starts when first needed."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from functools import cache
from typing import TypeVar

from pokeladder.battle.showdown.dex import Dex
from pokeladder.battle.showdown.simulator import Simulator

Result = TypeVar("Result")

LONGEST_SECONDS = 120


class _SharedSimulator:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._simulator: Simulator | None = None

    def __call__(self, work: Callable[[Simulator], Awaitable[Result]]) -> Result:
        # One at a time, so that a crowd of readers takes one core at most.
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, daemon=True).start()
            return asyncio.run_coroutine_threadsafe(self._run(work), self._loop).result()

    async def _run(self, work: Callable[[Simulator], Awaitable[Result]]) -> Result:
        if self._simulator is None or not self._simulator.alive:
            self._simulator = await Simulator.start()
        return await asyncio.wait_for(work(self._simulator), LONGEST_SECONDS)


with_simulator = _SharedSimulator()


@cache
def dex_of(format_id: str) -> Dex:
    return with_simulator(lambda simulator: simulator.dex(format_id))


def format_name(format_id: str) -> str:
    """Showdown's, as a heading: `Gen 9 OU`."""
    found = with_simulator(lambda simulator: simulator.lookup("format", format_id))
    return str(found["name"]).replace("[", "").replace("]", "") if found else format_id
