"""The claim loop. Child processes of `up` and Celery workers both run this."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import replace

from django.conf import settings
from django.db import Error as DatabaseError

from battle.simulator import Simulator
from bots.guard import Guard
from bots.protocol import clean_text
from ladder.models import Agent, Exhibition, Match
from worker import claims
from worker.contact import claim_contacts, contact, due_agents, renew_contacts
from worker.database import Database
from worker.exhibition import claim_exhibitions, due_in, play_on, renew_exhibitions
from worker.match import Tools, play_match

logger = logging.getLogger(__name__)

MATCHES_AT_ONCE: dict[str, int] = {Match.Lane.COMPUTING: 6, Match.Lane.WAITING: 500}
POLL_SECONDS = 0.25


def has_work(lane: str) -> bool:
    contacts = lane == Match.Lane.WAITING and due_agents().exists()
    return contacts or claims.claimable(lane).exists() or due_in(lane).exists()


async def run_lane(lane: str, guard: Guard, should_stop: Callable[[float], bool]) -> None:
    """Works until `should_stop`, which is told how many seconds the lane has been idle."""
    database = Database()
    try:
        async with guard.session() as session:
            await _Lane(lane, Tools(await Simulator.start(), session, database)).run(should_stop)
    finally:
        database.close()


class _Lane:
    def __init__(self, lane: str, tools: Tools) -> None:
        self._lane = lane
        self._tools = tools
        self._tasks: dict[asyncio.Task[None], Match | Agent | Exhibition] = {}
        self._renewed_at = time.monotonic()
        self._wake = asyncio.Event()

    async def run(self, should_stop: Callable[[float], bool]) -> None:
        busy_at = time.monotonic()
        try:
            while not should_stop(0 if self._tasks else time.monotonic() - busy_at):
                self._wake.clear()
                try:
                    await self._renew()
                    await self._fill()
                except DatabaseError as error:
                    logger.warning("The database is not answering: %s", error)
                    await asyncio.sleep(1)
                busy_at = time.monotonic() if self._tasks else busy_at
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._wake.wait(), POLL_SECONDS)
        finally:
            await self._stop()

    async def _fill(self) -> None:
        if not self._tools.simulator.alive:
            await self._tools.simulator.aclose()
            self._tools = replace(self._tools, simulator=await Simulator.start())
        database = self._tools.database
        for exhibition in await database(claim_exhibitions, self._lane):
            self._start(exhibition, play_on(self._tools, exhibition))
        if (room := MATCHES_AT_ONCE[self._lane] - len(self._matches())) > 0:
            for match in await database(claims.claim, self._lane, room):
                self._start(match, self._play(match))
        if self._lane == Match.Lane.WAITING:
            for agent in await database(claim_contacts, self._agent_ids()):
                self._start(agent, contact(self._tools, agent))

    async def _renew(self) -> None:
        if time.monotonic() - self._renewed_at < settings.LEASE_SECONDS / 4 or not self._tasks:
            return
        self._renewed_at = time.monotonic()
        await self._tools.database(renew_contacts, self._agent_ids())
        visited = [subject for subject in self._tasks.values() if isinstance(subject, Exhibition)]
        await self._tools.database(renew_exhibitions, visited)
        lost = await self._tools.database(claims.renew, self._matches())
        for task, subject in self._tasks.items():
            if any(subject is match for match in lost):
                task.cancel()

    def _matches(self) -> list[Match]:
        return [subject for subject in self._tasks.values() if isinstance(subject, Match)]

    def _agent_ids(self) -> list[int]:
        return [subject.pk for subject in self._tasks.values() if isinstance(subject, Agent)]

    def _start(
        self, subject: Match | Agent | Exhibition, work: Coroutine[None, None, None]
    ) -> None:
        task = asyncio.create_task(work)
        self._tasks[task] = subject
        task.add_done_callback(self._finished)

    def _finished(self, task: asyncio.Task[None]) -> None:
        subject = self._tasks.pop(task)
        if not task.cancelled() and task.exception():
            logger.error("Work on %s failed", subject, exc_info=task.exception())
        self._wake.set()

    async def _play(self, match: Match) -> None:
        try:
            await play_match(self._tools, match)
        except claims.LeaseLost:
            logger.warning("Match %s was taken over by another worker", match)
        except Exception as error:
            await self._tools.database(claims.fail, match, clean_text(repr(error), 2000))
            raise

    async def _stop(self) -> None:
        tasks, matches = list(self._tasks), self._matches()
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        # If the database is away, the leases run out instead.
        with suppress(DatabaseError):
            for match in matches:
                await self._tools.database(claims.release, match)
        await self._tools.simulator.aclose()
