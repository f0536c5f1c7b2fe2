"""While the trouble is this machine's, work waits, and it counts against no match or agent."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from django.utils import timezone

from pokeladder.ladder.models import Match
from pokeladder.ladder.monitoring import troubles
from pokeladder.ladder.scheduling.eligibility import open_waits
from pokeladder.worker.queue.database import Database
from pokeladder.worker.queue.leases import Lease, Row

Result = TypeVar("Result")

PAUSE_SECONDS = 2


async def despite_troubles(
    attempt: Callable[[], Awaitable[Result]], should_stop: Callable[[], bool] = lambda: False
) -> Result | None:
    """None if it was stopped first."""
    while not should_stop():
        with troubles.reported():
            return await attempt()
        await asyncio.sleep(PAUSE_SECONDS)
    return None


async def or_hand_back(
    work: Callable[[], Awaitable[None]], database: Database, lease: Lease[Row], row: Row
) -> None:
    with troubles.reported():
        return await work()
    await despite_troubles(partial(database, lease.release, row, seconds=PAUSE_SECONDS))


def stop_the_clocks() -> bool:
    """In trouble, we may have failed to knock on an agent that is back, or to renew a lease."""
    if is_in_trouble := troubles.GAMES in troubles.recent():
        now = timezone.now()
        open_waits().update(counted_at=now)
        expired = Match.objects.filter(state=Match.State.RUNNING, held_until__lt=now)
        expired.update(state=Match.State.QUEUED)
    return is_in_trouble
