"""Keeps the spectator's view of a game in progress in the database, for the Live page."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from django.db import Error as DatabaseError

from ladder.models import Broadcast, Match
from worker.claims import LeaseLost, holding
from worker.database import Database

# A game that is over sooner costs no write at all.
EVERY_SECONDS = 1.0


@asynccontextmanager
async def broadcasting(
    database: Database, match: Match, number: int
) -> AsyncIterator[Callable[[list[str]], None]]:
    """Gives a function that takes the game's public lines as they come."""
    lines: list[str] = []

    def store(shown: list[str]) -> None:
        turn = sum(line.startswith("|turn|") for line in shown)
        with holding(match):
            view = {"number": number, "turn": turn, "log": "\n".join(shown)}
            Broadcast.objects.update_or_create(match=match, defaults=view)

    async def keep_up() -> None:
        stored = 0
        while True:
            await asyncio.sleep(EVERY_SECONDS)
            if len(lines) > stored:
                stored = len(lines)
                # The game finds out about either for itself.
                with suppress(DatabaseError, LeaseLost):
                    await database(store, list(lines))

    task = asyncio.create_task(keep_up())
    try:
        yield lines.extend
    finally:
        task.cancel()
