"""The claim loop. Child processes of `up` and Celery workers both run this."""

import asyncio
import logging
import sys
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import replace

import aiohttp
from django.conf import settings
from django.db import Error as DatabaseError

from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.battle.timing.garbage_collection import collect_in_slices, settle
from pokeladder.bots.remote.address_guard import Guard
from pokeladder.bots.remote.protocol import clean_text
from pokeladder.ladder.models import Agent, Exhibition, Match, SituationRun
from pokeladder.ladder.unrated import exhibitions, situations
from pokeladder.worker.jobs.checkup import claim_contacts, contact, due_agents, renew_contacts
from pokeladder.worker.jobs.context import Stopping, Tools
from pokeladder.worker.jobs.exhibition import play_on, renew_exhibitions
from pokeladder.worker.jobs.match import play_bots, play_match
from pokeladder.worker.jobs.situations import renew_runs, run_situations
from pokeladder.worker.queue import claims
from pokeladder.worker.queue.batches import Batches
from pokeladder.worker.queue.database import Database
from pokeladder.worker.queue.unrated import claim_unrated, in_lane
from pokeladder.worker.store.broadcast import Broadcaster
from pokeladder.worker.store.games import Ended, write_games
from pokeladder.worker.store.journal import write_answers

logger = logging.getLogger(__name__)
Subject = Match | Agent | Exhibition | SituationRun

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


def has_work(lane: str) -> bool:
    return (
        (lane == Match.Lane.WAITING and due_agents().exists())
        or claims.claimable(lane).exists()
        or in_lane(exhibitions.due(), lane).exists()
        or in_lane(situations.due(), lane).exists()
    )


async def run_lane(lane: str, guard: Guard, should_stop: Callable[[float], bool]) -> None:
    """Works until `should_stop`, which is told how many seconds the lane has been idle."""
    database = Database()
    try:
        async with guard.session() as session:
            await _Lane(lane, await Simulator.start(), session, database).run(should_stop)
    finally:
        database.close()


def run_lane_process(lane: str, should_stop: Callable[[float], bool]) -> None:
    """For a process that does nothing else meanwhile."""
    is_timing = lane == Match.Lane.WAITING
    # The database's thread must hand the interpreter back soon, if the wait counts as latency.
    sys.setswitchinterval(0.001 if is_timing else 0.02)
    settle()

    async def run() -> None:
        async with asyncio.TaskGroup() as group:
            collecting = group.create_task(collect_in_slices()) if is_timing else None
            await run_lane(lane, Guard.from_environment(), should_stop)
            if collecting:
                collecting.cancel()

    asyncio.run(run())


class _Lane:
    def __init__(
        self, lane: str, simulator: Simulator, session: aiohttp.ClientSession, database: Database
    ) -> None:
        self._lane = lane
        self._tasks: dict[asyncio.Task[None], Subject] = {}
        # Matches between bots that have been played, and only wait to be stored.
        self._storing = 0
        self._renewed_at = time.monotonic()
        self._wake = asyncio.Event()
        self._tools = Tools(
            simulator,
            session,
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
        is_busy = (
            self._lane == Match.Lane.COMPUTING
            and len(self._tasks) - self._storing > PLAYING_AT_ONCE // 2
        )
        return BOT_GAME_LINGER_SECONDS if is_busy else self._answer_linger()

    async def run(self, should_stop: Callable[[float], bool]) -> None:
        busy_at = time.monotonic()
        broadcasting = asyncio.create_task(self._tools.broadcaster.run())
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
                # A claim costs much the same for one match as for many.
                if len(self._tasks) > MOST_A_CLAIM // 2:
                    await asyncio.sleep(2 * POLL_SECONDS)
                else:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._wake.wait(), POLL_SECONDS)
        finally:
            broadcasting.cancel()
            await self._stop()

    async def _fill(self) -> None:
        if not self._tools.simulator.alive:
            await self._tools.simulator.aclose()
            self._tools = replace(self._tools, simulator=await Simulator.start())
        database = self._tools.database
        for exhibition in await database(lambda: claim_unrated(exhibitions.due(), self._lane)):
            self._start(exhibition, play_on(self._tools, exhibition))
        for run in await database(lambda: claim_unrated(situations.due(), self._lane)):
            self._start(run, run_situations(self._tools, run))
        room = MATCHES_AT_ONCE[self._lane] - len(self._matches()) + self._storing
        # Bots have matches in hand, and can wait until a whole claim fits.
        if room >= (MOST_A_CLAIM if self._lane == Match.Lane.COMPUTING else 1):
            for match in await database(claims.claim, self._lane, min(room, MOST_A_CLAIM)):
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
        runs = [subject for subject in self._tasks.values() if isinstance(subject, SituationRun)]
        await self._tools.database(renew_runs, runs)
        lost = await self._tools.database(claims.renew, self._matches())
        for task, subject in self._tasks.items():
            if any(subject is match for match in lost):
                task.cancel()

    def _matches(self) -> list[Match]:
        return [subject for subject in self._tasks.values() if isinstance(subject, Match)]

    def _agent_ids(self) -> list[int]:
        return [subject.pk for subject in self._tasks.values() if isinstance(subject, Agent)]

    def _start(self, subject: Subject, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks[task] = subject
        task.add_done_callback(self._finished)

    def _finished(self, task: asyncio.Task[None]) -> None:
        subject = self._tasks.pop(task)
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, Stopping):
            logger.error("Work on %s failed", subject, exc_info=error)
        self._wake.set()

    async def _play(self, match: Match) -> None:
        try:
            if match.lane == Match.Lane.WAITING:
                await play_match(self._tools, match)
            else:
                await self._store(await play_bots(self._tools, match))
        except claims.LeaseLost:
            logger.warning("Match %s was taken over by another worker", match)
        except Stopping:
            raise
        except Exception as error:
            await self._tools.database(claims.fail, match, clean_text(repr(error), 2000))
            raise

    async def _store(self, games: list[Ended]) -> None:
        self._storing += 1
        try:
            await self._tools.games.add(*games)
        finally:
            self._storing -= 1

    async def _stop(self) -> None:
        tools, tasks, matches = self._tools, list(self._tasks), self._matches()
        tools.stopping.set()
        if tasks and self._lane == Match.Lane.WAITING:
            # What has been asked is being paid for.
            await asyncio.wait(tasks, timeout=DRAIN_SECONDS)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await asyncio.gather(*(b.finish(LAST_WRITE_SECONDS) for b in (tools.answers, tools.games)))
        # If the database is away, the leases run out instead.
        with suppress(DatabaseError):
            await tools.database(claims.release_all, matches)
        await tools.simulator.aclose()
