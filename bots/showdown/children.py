"""Runs an owner's command on their own machine."""

import asyncio
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress
from typing import Self

STDERR = 2
# Leads the command's process group. Its stdin closes when we end, even if we are killed.
WATCHDOG = "read _; kill -9 0"


class Child:
    def __init__(self, watchdog: Process, process: Process) -> None:
        self._watchdog, self.process = watchdog, process

    @classmethod
    async def start(cls, command: str, *, piped: bool, stdin: int = DEVNULL) -> Self:
        """Unless it is `piped`, what it prints goes to our stderr."""
        watchdog = await asyncio.create_subprocess_shell(
            WATCHDOG, stdin=PIPE, stdout=DEVNULL, process_group=0
        )
        process = await asyncio.create_subprocess_shell(
            command,
            stdin=PIPE if piped else stdin,
            stdout=PIPE if piped else STDERR,
            process_group=watchdog.pid,
        )
        return cls(watchdog, process)

    async def stop(self, patience: float = 0) -> None:
        """Ends all that it started too, once it has had `patience` seconds to end by itself."""
        try:
            if self.process.stdin:
                self.process.stdin.close()
            with suppress(TimeoutError):
                await asyncio.wait_for(self.process.wait(), patience)
        finally:
            assert self._watchdog.stdin
            self._watchdog.stdin.close()
        await self._watchdog.wait()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.process.wait(), 1)
