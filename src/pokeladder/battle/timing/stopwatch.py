"""A clock that stops while this process does, as when it is frozen, swapped out or asleep.

An answer may have lain unread for all of that time, so none of it is the agent's.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager
from contextvars import ContextVar
from weakref import WeakKeyDictionary, WeakSet

TICK_SECONDS = 0.05
# A gap between two ticks that is longer than this is a stall.
STALL_SECONDS = 0.5


class _Watch:
    def __init__(self) -> None:
        self._stalled = 0.0
        self._seen = time.monotonic()
        self._stopwatches = WeakSet[Stopwatch]()
        self._is_ticking = False

    def serve(self, stopwatch: "Stopwatch") -> None:
        """It ticks only while a stopwatch is in use, so that an idle process sleeps."""
        self._stopwatches.add(stopwatch)
        if not self._is_ticking:
            self._seen = time.monotonic()
            self._tick()

    def stalled(self) -> float:
        now = time.monotonic()
        if now - self._seen > STALL_SECONDS:
            self._stalled += now - self._seen
        self._seen = now
        return self._stalled

    def _tick(self) -> None:
        self.stalled()
        self._is_ticking = bool(self._stopwatches)
        if self._is_ticking:
            asyncio.get_running_loop().call_later(TICK_SECONDS, self._tick)


_watches = WeakKeyDictionary[asyncio.AbstractEventLoop, _Watch]()
_holding_the_deadline = ContextVar["Stopwatch"]("stopwatch")


class Stopwatch:
    def __init__(self) -> None:
        loop = asyncio.get_running_loop()
        self._watch = _watches.get(loop) or _watches.setdefault(loop, _Watch())
        self._watch.serve(self)
        self._stalled_before = self._watch.stalled()
        self._started = time.monotonic()
        self._stopped_at: float | None = None

    @property
    def stalled(self) -> float:
        return self._watch.stalled() - self._stalled_before

    @property
    def seconds(self) -> float:
        if self._stopped_at is not None:
            return self._stopped_at
        stalled = self.stalled
        return max(time.monotonic() - self._started - stalled, 0)

    @asynccontextmanager
    async def deadline(self, seconds: float) -> AsyncIterator[None]:
        """Raises TimeoutError when it reads `seconds`."""
        async with asyncio.timeout(None) as timeout:
            self._check(timeout, seconds)
            token = _holding_the_deadline.set(self)
            try:
                yield
            finally:
                _holding_the_deadline.reset(token)
                self._timer.cancel()

    @contextmanager
    def stopped(self) -> Iterator[Callable[[float], None]]:
        """Gives a function that adds the seconds which another clock has read meanwhile."""
        read, stalled = [self.seconds], self.stalled
        self._stopped_at = read[0]
        try:
            yield read.append
        finally:
            self._stalled_before += self.stalled - stalled
            self._started, self._stopped_at = time.monotonic() - stalled - sum(read), None

    def _check(self, timeout: asyncio.Timeout, seconds: float) -> None:
        loop, left = asyncio.get_running_loop(), seconds - self.seconds
        self._timer = loop.call_later(max(left, 0), self._check, timeout, seconds)
        if left <= 0:
            self._timer.cancel()
            timeout.reschedule(loop.time())


def is_timed() -> bool:
    """Whether the caller is under a stopwatch's deadline."""
    return _holding_the_deadline.get(None) is not None


def timed_elsewhere() -> AbstractContextManager[Callable[[float], None]]:
    """Stops the clock of the deadline that the caller is under, and leaves that to another."""
    return _holding_the_deadline.get().stopped()
