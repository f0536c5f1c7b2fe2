from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pokeladder.ladder.models import Backend
from pokeladder.ladder.scheduling.reserving import Reservation
from pokeladder.worker.queue.database import Database


@asynccontextmanager
async def within_its_cap(
    database: Database, agent_id: int, *backends: Backend | None
) -> AsyncIterator[None]:
    """What the block spends on these models must have been billed by the time that it ends."""
    if not any(backends):
        yield
        return
    reservation = Reservation(agent_id, list(filter(None, backends)))
    try:
        await database(reservation.take)
        with reservation.hold.in_force():
            yield
    finally:
        await database(reservation.give_back)
