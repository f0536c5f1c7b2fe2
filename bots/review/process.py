"""Reviews in a process of its own, which has only the CPU that nothing else wants.

It reads a game's log on each line, and answers with its review. It ends when stdin closes.
"""

import asyncio
import os
import sys
from contextlib import aclosing, suppress

from pokeladder.battle.base.errors import SimulatorError
from pokeladder.battle.play.log import parse_log
from pokeladder.battle.showdown.simulator import LONGEST_REPLY_BYTES, Simulator
from pokeladder.battle.showdown.simulators import Simulators
from pokeladder.bots.review.game import REVIEW, review

# With its simulators it takes some 700 MB, so it does not stay for long.
IDLE_SECONDS = 15
LOWEST_PRIORITY = 19


class Reviewer:
    """Starts the process when it is needed. It takes one game at a time."""

    def __init__(self) -> None:
        self._child: asyncio.subprocess.Process | None = None
        self._resting: asyncio.Task[None] | None = None

    async def review(self, log_json: bytes) -> str:
        """In JSON."""
        if self._resting:
            self._resting.cancel()
        if not self._child or self._child.returncode is not None:
            self._child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", __name__),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                limit=LONGEST_REPLY_BYTES,
            )
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, self._child.pid, LOWEST_PRIORITY)
        assert self._child.stdin
        assert self._child.stdout
        try:
            self._child.stdin.write(log_json + b"\n")
            if not (line := await self._child.stdout.readline()).endswith(b"\n"):
                raise SimulatorError("the process that reviews games has stopped")
        except BaseException:
            await self._end()
            raise
        self._resting = asyncio.create_task(self._end(IDLE_SECONDS))
        return line.decode().rstrip()

    async def aclose(self) -> None:
        if self._resting:
            self._resting.cancel()
        await self._end()

    async def _end(self, after: float = 0) -> None:
        if after:
            await asyncio.sleep(after)
        child, self._child = self._child, None
        if child:
            # Its simulators end as their stdin closes.
            with suppress(ProcessLookupError):
                child.kill()
            await child.communicate()


async def _serve() -> None:
    async with aclosing(Simulators(Simulator.start)) as simulators:
        while line := await asyncio.to_thread(sys.stdin.buffer.readline):
            log = parse_log(line)
            found = await review(await simulators.get(log.engine), log)
            sys.stdout.buffer.write(REVIEW.dump_json(found) + b"\n")
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        asyncio.run(_serve())
