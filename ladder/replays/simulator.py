"""The web server's own simulators, for replays and for game data. They install no engine."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from functools import cache
from typing import TypeVar

from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.showdown.dex import Dex
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.battle.showdown.simulators import Simulators

Result = TypeVar("Result")

LONGEST_SECONDS = 120


class _SharedSimulator:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._simulators = Simulators(Simulator.start)

    def __call__(self, engine: str, work: Callable[[Simulator], Awaitable[Result]]) -> Result:
        # One at a time, so that a crowd of readers takes one core at most.
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, daemon=True).start()
            return asyncio.run_coroutine_threadsafe(self._run(engine, work), self._loop).result()

    async def _run(self, engine: str, work: Callable[[Simulator], Awaitable[Result]]) -> Result:
        return await asyncio.wait_for(work(await self._simulators.get(engine)), LONGEST_SECONDS)


with_simulator = _SharedSimulator()


@cache
def dex_of(rules: Rules) -> Dex:
    return with_simulator(rules.engine, lambda simulator: simulator.dex(rules.format))


def format_name(rules: Rules) -> str:
    """Showdown's, as a heading: `Gen 9 OU`."""
    found = with_simulator(rules.engine, lambda simulator: simulator.lookup("format", rules.format))
    return str(found["name"]).replace("[", "").replace("]", "") if found else rules.format
