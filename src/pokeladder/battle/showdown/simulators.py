"""A simulator for each engine, for work that may meet several."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable

from pokeladder.battle.base.errors import MissingEngine
from pokeladder.battle.showdown import engines
from pokeladder.battle.showdown.simulator import Simulator

# So that a stranger's file cannot send npm after a thousand versions.
MOST_INSTALLS = 4


class Simulators:
    """Each starts when it is first needed, and again if it has died."""

    def __init__(self, start: Callable[[str], Awaitable[Simulator]]) -> None:
        self._start = start
        self._running: dict[str, Simulator] = {}
        self._starting = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def get(self, engine: str) -> Simulator:
        async with self._starting[engine]:
            if engine in self._running and not self._running[engine].alive:
                await self._running.pop(engine).aclose()
            if engine not in self._running:
                self._running[engine] = await self._start(engine)
            return self._running[engine]

    async def aclose(self) -> None:
        await asyncio.gather(*(simulator.aclose() for simulator in self._running.values()))


def installing_simulators(*, stock: bool = False) -> Simulators:
    """For a command that is handed its engines' names: it installs the releases that it lacks."""
    tried: set[str] = set()
    failures: dict[str, str] = {}

    async def start(engine: str) -> Simulator:
        if engine in failures:
            raise MissingEngine(engine, failures[engine])
        if engines.is_a_release(engine) and engine not in engines.installed():
            if len(tried) >= MOST_INSTALLS:
                limit = f"One command tries to install at most {MOST_INSTALLS} engines."
                raise MissingEngine(engine, f"{engines.why_missing(engine)} {limit}")
            tried.add(engine)
        try:
            await asyncio.to_thread(engines.install, engine)
        except MissingEngine as error:
            failures[engine] = str(error)
            raise
        return await Simulator.start(engine, stock=stock)

    return Simulators(start)
