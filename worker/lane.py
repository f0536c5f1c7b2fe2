"""The claim loop: takes work from the database, holds its leases, and hands it back on stopping."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import Any, Generic

import aiohttp
from django.conf import settings
from django.db import Error as DatabaseError

from pokeladder.battle.showdown.install import ENGINE_VERSION
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.battle.showdown.simulators import Simulators
from pokeladder.battle.situations.suite import SUITE_ENGINE
from pokeladder.bots.remote.address_guard import Guard
from pokeladder.ladder.competitions.lost_time import REPORT_SECONDS
from pokeladder.ladder.competitions.upkeep import report_up
from pokeladder.ladder.models import Leased, Match
from pokeladder.ladder.monitoring import troubles
from pokeladder.ladder.unrated import exhibitions, situations
from pokeladder.worker.jobs.checkup import contact
from pokeladder.worker.jobs.context import Context, Stopping
from pokeladder.worker.jobs.exhibition import play_on
from pokeladder.worker.jobs.match import play_match
from pokeladder.worker.jobs.review import review_game
from pokeladder.worker.jobs.situations import run_situations
from pokeladder.worker.queue import leases
from pokeladder.worker.queue.batches import Batches
from pokeladder.worker.queue.changes import Change, Lookout
from pokeladder.worker.queue.claims import claim
from pokeladder.worker.queue.database import Database
from pokeladder.worker.queue.pauses import despite_troubles, or_hand_back
from pokeladder.worker.queue.unrated import claim_checkups, claim_review, claim_unrated
from pokeladder.worker.store.broadcast import Broadcaster
from pokeladder.worker.store.games import write_games
from pokeladder.worker.store.journal import write_answers

logger = logging.getLogger(__name__)

MATCHES_AT_ONCE: dict[str, int] = {Match.Lane.COMPUTING: 48, Match.Lane.WAITING: 500}
PLAYING_AT_ONCE = 24
THINKING_AT_ONCE = 6
# A few at a time: each start takes the loop for a moment, on the clock of every game under way.
MOST_A_CLAIM = 20
POLL_SECONDS = 0.25
# How long an answer waits for others to be written with, for each match under way.
ANSWER_LINGER_SECONDS = 0.0001
BOT_GAME_LINGER_SECONDS = 1.0
# On stopping, how long answers on their way are waited for, and then the database.
DRAIN_SECONDS = 5
LAST_WRITE_SECONDS = 1


@dataclass(frozen=True, slots=True, eq=False)
class Job(Generic[leases.Row]):
    lease: leases.Lease[leases.Row]
    # Is given the lane, and how many more matches it has room for.
    claim: Callable[[str, int], list[leases.Row]]
    run: Callable[[Context, leases.Row], Coroutine[None, None, None]]
    engine: Callable[[leases.Row], str] = lambda _: ENGINE_VERSION


MATCH = Job(leases.MATCHES, claim, play_match, lambda match: match.ladder.engine)
# Matches first, so that those that have begun resume before any unrated work.
JOBS: list[Job[Any]] = [
    MATCH,
    Job(
        leases.EXHIBITIONS,
        lambda lane, _: claim_unrated(leases.EXHIBITIONS, exhibitions.due(), lane),
        play_on,
        lambda exhibition: exhibition.entrant.ladder.engine,
    ),
    Job(
        leases.SITUATION_RUNS,
        lambda lane, _: claim_unrated(leases.SITUATION_RUNS, situations.due(), lane),
        run_situations,
        lambda _: SUITE_ENGINE,
    ),
    Job(leases.CHECKUPS, lambda lane, _: claim_checkups(lane), contact),
    Job(leases.REVIEWS, lambda lane, _: claim_review(lane), review_game),
]


async def run_lane(lane: str, guard: Guard, should_stop: Callable[[], bool]) -> None:
    database = Database()
    try:
        unguarded = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        async with guard.session() as session, unguarded as gateways:
            simulators = Simulators(Simulator.start)
            if pin := await despite_troubles(partial(simulators.get, ENGINE_VERSION), should_stop):
                await _Lane(lane, pin, simulators, session, gateways, database).run(should_stop)
    finally:
        database.close()


class _Lane:
    def __init__(
        self,
        lane: str,
        simulator: Simulator,
        simulators: Simulators,
        session: aiohttp.ClientSession,
        gateways: aiohttp.ClientSession,
        database: Database,
    ) -> None:
        self._lane = lane
        self._tasks: dict[asyncio.Task[None], tuple[Job[Any], Leased]] = {}
        self._renewed_at = time.monotonic()
        # A report is owed while a qualifier has matches for this lane, and after any news.
        self._reported_at, self._owes_a_report = -inf, True
        self._wake = asyncio.Event()
        self._lookout = Lookout()
        self._context = Context(
            simulator,
            simulators,
            session,
            gateways,
            database,
            Batches(database, write_answers, self._answer_linger),
            Batches(database, write_games, self._game_linger),
            Broadcaster(database),
            asyncio.Event(),
            asyncio.Semaphore(PLAYING_AT_ONCE),
            asyncio.Semaphore(THINKING_AT_ONCE),
        )

    def _answer_linger(self) -> float:
        return ANSWER_LINGER_SECONDS * len(self._tasks) if len(self._tasks) > 10 else 0

    def _game_linger(self) -> float:
        playing = len(self._tasks) - self._context.games.callers
        is_busy = self._lane == Match.Lane.COMPUTING and playing > PLAYING_AT_ONCE // 2
        return BOT_GAME_LINGER_SECONDS if is_busy else self._answer_linger()

    async def run(self, should_stop: Callable[[], bool]) -> None:
        broadcasting = asyncio.create_task(self._context.broadcaster.run())
        try:
            while not should_stop():
                self._wake.clear()
                try:
                    await self._renew()
                    await self._fill(should_stop)
                except DatabaseError as error:
                    logger.warning("The database is not answering: %s", error)
                    self._lookout = Lookout()
                    await asyncio.sleep(1)
                except Exception as error:
                    if not troubles.report(error):
                        raise
                    self._lookout = Lookout()
                    await asyncio.sleep(1)
                # A claim costs much the same for one match as for many.
                if len(self._tasks) > MOST_A_CLAIM // 2:
                    await asyncio.sleep(2 * POLL_SECONDS)
                else:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._wake.wait(), POLL_SECONDS)
        finally:
            broadcasting.cancel()
            await self._stop()
            await self._context.baselines.aclose()
            await self._context.reviewer.aclose()

    async def _fill(self, should_stop: Callable[[], bool]) -> None:
        # With no work in hand, nothing else needs the database's thread.
        change = await self._context.database(
            self._lookout.watch,
            POLL_SECONDS,
            lambda: bool(self._tasks) or self._is_report_due() or should_stop(),
        )
        # Nothing is claimed while that cannot start.
        await self._context.simulators.get(ENGINE_VERSION)
        self._owes_a_report |= change is Change.NEWS
        if self._is_report_due():
            self._owes_a_report = await self._context.database(self._report)
            self._reported_at = time.monotonic()
        for job in JOBS:
            # The others cost little to look for.
            if change < (Change.NEWS if job is MATCH else Change.SLIGHT):
                continue
            for row in await self._context.database(job.claim, self._lane, self._room()):
                work = partial(self._work, job, row)
                task = asyncio.create_task(
                    or_hand_back(work, self._context.database, job.lease, row)
                )
                self._tasks[task] = job, row
                task.add_done_callback(self._finished)

    def _is_report_due(self) -> bool:
        return self._owes_a_report and time.monotonic() - self._reported_at >= REPORT_SECONDS

    def _report(self) -> bool:
        """A lane in trouble is as good as down."""
        return report_up(self._lane, lambda: troubles.GAMES not in troubles.recent())

    async def _work(self, job: Job[Any], row: Leased) -> None:
        simulator = await self._context.simulators.get(job.engine(row))
        await job.run(replace(self._context, simulator=simulator), row)

    def _room(self) -> int:
        room = MATCHES_AT_ONCE[self._lane] - len(self._held(MATCH))
        if self._lane == Match.Lane.WAITING:
            return min(room, MOST_A_CLAIM)
        # Bots have matches in hand, and can wait until a whole claim fits. Those that only wait to
        # be stored take no room.
        return MOST_A_CLAIM if room + self._context.games.callers >= MOST_A_CLAIM else 0

    def _held(self, job: Job[Any]) -> list[Leased]:
        return [row for its_job, row in self._tasks.values() if its_job is job]

    async def _renew(self) -> None:
        if time.monotonic() - self._renewed_at < settings.LEASE_SECONDS / 4:
            return
        self._renewed_at = time.monotonic()
        for job in filter(self._held, JOBS):
            lost = await self._context.database(job.lease.renew, self._held(job))
            # Other work stops at its next write, and first counts the call that it has paid for.
            for task, (_, row) in self._tasks.items():
                if job is MATCH and any(row is gone for gone in lost):
                    task.cancel()

    def _finished(self, task: asyncio.Task[None]) -> None:
        _, row = self._tasks.pop(task)
        error = None if task.cancelled() else task.exception()
        if isinstance(error, leases.LeaseLost):
            logger.warning("Work on %s was taken over by another worker", row)
        elif error and not isinstance(error, Stopping):
            logger.error("Work on %s failed", row, exc_info=error)
        self._wake.set()

    async def _stop(self) -> None:
        context, tasks = self._context, list(self._tasks)
        held = {job: rows for job in JOBS if (rows := self._held(job))}
        context.stopping.set()
        if tasks and self._lane == Match.Lane.WAITING:
            # What has been asked is being paid for.
            await asyncio.wait(tasks, timeout=DRAIN_SECONDS)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await asyncio.gather(
            *(b.finish(LAST_WRITE_SECONDS) for b in (context.answers, context.games))
        )
        # If the database is away, the leases run out instead.
        with suppress(DatabaseError):
            for job, rows in held.items():
                await context.database(job.lease.release, *rows)
        await context.simulators.aclose()
