"""Writes for many games in one transaction, which costs little more than one for each did."""

import asyncio
import time
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from django.db import InterfaceError, InternalError, OperationalError

from pokeladder.ladder.models import Leased
from pokeladder.ladder.monitoring import troubles
from pokeladder.worker.queue.database import Database
from pokeladder.worker.queue.leases import LeaseLost

# For this long, what has been paid for waits for a database that is away, but not just full.
PATIENCE_SECONDS = 600
RETRY_SECONDS = 0.5
# The last is how PostgreSQL ends a transaction that has stood idle.
OUTAGES = (OperationalError, InterfaceError, InternalError)


class OfWork(Protocol):
    @property
    def work(self) -> Leased: ...


Item = TypeVar("Item", bound=OfWork)


class Batches(Generic[Item]):
    """`write` returns the items that it wrote: those whose work is still ours."""

    def __init__(
        self,
        database: Database,
        write: Callable[[list[Item]], list[Item]],
        linger_seconds: Callable[[], float],
    ) -> None:
        # How many wait for their items to be stored.
        self.callers = 0
        self.database = database
        self._write = write
        self._linger_seconds = linger_seconds
        self._waiting: list[tuple[Item, asyncio.Future[Exception | None]]] = []
        self._writer: asyncio.Task[None] | None = None

    async def add(self, *items: Item) -> None:
        """Returns once they are stored, which they are even if the caller is cancelled."""
        outcomes = [asyncio.get_running_loop().create_future() for _ in items]
        self._waiting += zip(items, outcomes, strict=True)
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_all())
        self.callers += 1
        try:
            for outcome in outcomes:
                if error := await asyncio.shield(outcome):
                    raise error
        finally:
            self.callers -= 1

    async def finish(self, seconds: float) -> None:
        if self._writer:
            await asyncio.wait([self._writer], timeout=seconds)
            self._writer.cancel()

    async def _write_all(self) -> None:
        while self._waiting:
            await asyncio.sleep(self._linger_seconds())
            batch, self._waiting = self._waiting, []
            await self._settle(batch)

    async def _settle(self, batch: list[tuple[Item, asyncio.Future[Exception | None]]]) -> None:
        try:
            written = set(map(id, await self._write_patiently([item for item, _ in batch])))
        except Exception as error:
            works = {item.work for item, _ in batch}
            if len(works) > 1 and not isinstance(error, OUTAGES):
                # One's trouble must not fail the others.
                for work in works:
                    await self._settle([entry for entry in batch if entry[0].work == work])
                return
            for _, outcome in batch:
                outcome.set_result(error)
        else:
            for item, outcome in batch:
                outcome.set_result(None if id(item) in written else LeaseLost())

    async def _write_patiently(self, items: list[Item]) -> list[Item]:
        due = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                return await self.database(self._write, items)
            except OUTAGES as error:
                if not troubles.report(error) and time.monotonic() > due:
                    raise
            await asyncio.sleep(RETRY_SECONDS)
