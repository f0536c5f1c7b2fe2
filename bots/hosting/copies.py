"""The processes that hold a user's agent, as their host sees them."""

import asyncio
import json
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

from pokeladder.battle.base.errors import SimulatorError
from pokeladder.bots.hosting.messages import LONGEST_LINE_BYTES, Message, to_line

FORK_SERVER = Path(__file__).with_name("fork_server.py")
# A game that has been quiet for this long may have been abandoned, and no longer reserves its copy.
QUIET_SECONDS = 60
BROKEN: Message = {"error": "Its process died, or its answer was enormous.", "broken": True}


class Copy(asyncio.Protocol):
    def __init__(self) -> None:
        self.pid: int | None = None
        self.turn = asyncio.Lock()
        # When each of its games was last heard of.
        self.games: dict[tuple[str, str], float] = {}
        self._unread = b""
        self._gone = False
        # Its first reply is the greeting.
        self.reply: asyncio.Future[Message] = asyncio.get_running_loop().create_future()

    @property
    def load(self) -> int:
        now = time.monotonic()
        return sum(now - heard < QUIET_SECONDS for heard in self.games.values())

    def ask(self, message: Message) -> asyncio.Future[Message]:
        self.reply = asyncio.get_running_loop().create_future()
        if self._gone:
            self._hear(BROKEN)
        else:
            self._transport.write(to_line(message))
        return self.reply

    def kill(self) -> None:
        # Once it has gone, its pid may be another's.
        if self.pid and not self._gone:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in lines:
            if self.pid is None:
                self.pid = json.loads(line)["pid"]
            else:
                try:
                    self._hear(json.loads(line))
                except (ValueError, RecursionError):
                    self._hear(BROKEN)
        if len(self._unread) > LONGEST_LINE_BYTES:
            self.kill()

    def connection_lost(self, exc: Exception | None) -> None:
        self._gone = True
        self._hear(BROKEN)

    def _hear(self, reply: Message) -> None:
        if not self.reply.done():
            self.reply.set_result(reply)


class ForkServer:
    """Starts when first needed, and again if it has died."""

    def __init__(self, agent: str, format_id: str, seeded: bool) -> None:
        self._arguments = (*agent.rsplit(":", 1), format_id, "seeded" * seeded)
        self._environment = os.environ | ({"PYTHONHASHSEED": "0"} if seeded else {})
        self._process: asyncio.subprocess.Process | None = None
        self._starting = asyncio.Lock()

    async def fork(self) -> Copy:
        async with self._starting:
            if self._process is None or self._process.returncode is not None:
                await self._start()
        ours, theirs = socket.socketpair()
        with theirs:
            try:
                socket.send_fds(self._control, [b"."], [theirs.fileno()])
            except OSError as error:
                ours.close()
                raise SimulatorError(f"no process could be started for an agent: {error}") from None
        return (await asyncio.get_running_loop().create_connection(Copy, sock=ours))[1]

    async def close(self) -> None:
        if self._process:
            self._control.close()
            if self._process.returncode is None:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._process.pid, signal.SIGKILL)
            await self._process.wait()

    async def _start(self) -> None:
        await self.close()
        self._control, theirs = socket.socketpair()
        with theirs:
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-u", str(FORK_SERVER), *self._arguments),
                stdin=theirs.fileno(),
                env=self._environment,
                process_group=0,
            )
