"""Spreads a study's games over the machine's cores.

One referee keeps about two cores busy, with its simulator. While others stand idle, more are
started, each a process with a simulator and players of its own. A match is the same on any of them.
"""

import asyncio
import os
import pickle
import socket
import sys
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack, aclosing, suppress
from typing import Any

import psutil

from pokeladder.battle.base.errors import SimulatorError, Trouble, UserError
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.series.games import PlayedGame
from pokeladder.series.schedule import Match, OnGame, Schedule
from pokeladder.series.study import Side, Study, Terms

LOOK_SECONDS = 2.0
# A new simulator is slow at first, so it pays only if the series will last this much longer.
LEAST_SECONDS_LEFT = 10.0
LEAST_IDLE_CORES = 0.7
# A referee that uses less of a core is waiting, or is held to a quota.
LEAST_OWN_SHARE = 0.4
LEAST_FREE_BYTES = 2 * 2**30

# What a referee is sent: by series, its sides and the id that its first match must come to have.
Work = tuple[Terms, dict[str, tuple[Side, Side, str]]]


async def play_study(
    simulator: Simulator,
    study: Study,
    names: Sequence[str],
    games: int,
    on_game: OnGame,
    on_all_cores: bool = True,
) -> bool:
    """Brings each of these series up to `games`. Returns False if the dollar cap came first."""
    free = [name for name in names if all(c.is_instant for c in study.series[name].contenders)]
    # One after the other, since games that keep the loop busy would inflate the others' latency.
    for part in (free, [name for name in names if name not in free]):
        if not await _play_part(simulator, study, part, games, on_game, on_all_cores):
            return False
    return True


async def _play_part(
    simulator: Simulator,
    study: Study,
    names: list[str],
    games: int,
    on_game: OnGame,
    on_all_cores: bool,
) -> bool:
    if not (wanted := study.count_missing(names, games)):
        return True
    series, started, played = {name: study.series[name] for name in names}, time.monotonic(), 0

    def count(match: Match, game: PlayedGame) -> None:
        nonlocal played
        played += 1
        study.store(match, game)
        on_game(match, game)

    def is_quick() -> bool:
        return all(one.is_quick for one in series.values())

    schedule = Schedule(([match] for match in study.missing(names, games)), count, study.budget)

    async def recruit() -> None:
        # A Player may take its teams in turn, and each referee's copy would start from the first.
        # Nor would a referee know what the others spend.
        is_free = all(c.is_instant for one in series.values() for c in one.contenders)
        needs_one = study.terms.setup.rules.own_teams or study.budget
        if not on_all_cores or (needs_one and not is_free):
            return
        for _ in range(len(_cores()) - 1):
            while not (await _has_a_core_to_spare() and is_quick()):
                pass
            seconds_left = (time.monotonic() - started) * (wanted - played) / max(played, 1)
            if not schedule.has_more or seconds_left < LEAST_SECONDS_LEFT:
                return
            is_playing = asyncio.Event()
            sides = {name: (*study.sides[name], one.match_id(0)) for name, one in series.items()}
            group.create_task(_direct((study.terms, sides), schedule, is_playing))
            await is_playing.wait()

    try:
        async with asyncio.TaskGroup() as group:
            recruiting = group.create_task(recruit())
            await study.play(simulator, schedule, is_quick if on_all_cores else None)
            recruiting.cancel()
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return not schedule.met_the_cap


def _cores() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return [*os.sched_getaffinity(0)]
    return [*range(os.cpu_count() or 1)]


async def _has_a_core_to_spare() -> bool:
    psutil.cpu_percent(percpu=True)
    used, cores = time.process_time(), _cores()
    await asyncio.sleep(LOOK_SECONDS)
    busy = enumerate(psutil.cpu_percent(percpu=True))
    return (
        sum(1 - percent / 100 for core, percent in busy if core in cores) >= LEAST_IDLE_CORES
        and time.process_time() - used >= LEAST_OWN_SHARE * LOOK_SECONDS
        and psutil.virtual_memory().available >= LEAST_FREE_BYTES
    )


async def _direct(work: Work, schedule: Schedule, is_playing: asyncio.Event) -> None:
    """Starts a referee, and hands it matches until there are none."""
    ours, theirs = socket.socketpair()
    with theirs:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", __name__), stdin=theirs.fileno(), process_group=0
        )
    inbox, outbox = await asyncio.open_connection(sock=ours)
    try:
        _send(outbox, work)
        while (message := await _receive(inbox)) != "done":
            if isinstance(message, tuple):
                schedule.count(*message)
            elif isinstance(message, Match):
                schedule.end(message)
            elif isinstance(message, Exception):
                raise message
            else:
                is_playing.set()
                _send(outbox, await schedule.take())
    except (asyncio.IncompleteReadError, ConnectionError):
        raise SimulatorError("one of the processes that play the games has stopped") from None
    finally:
        outbox.close()
        await process.wait()


class _RemoteSchedule:
    def __init__(self, outbox: asyncio.StreamWriter) -> None:
        self._outbox, self.given = outbox, asyncio.Queue[Match | None]()

    async def take(self) -> Match | None:
        _send(self._outbox, "next")
        return await self.given.get()

    def count(self, match: Match, game: PlayedGame) -> None:
        _send(self._outbox, (match, game))

    def end(self, match: Match) -> None:
        _send(self._outbox, match)


async def _referee() -> None:
    """Ends when its stdin, a socket, closes."""
    inbox, outbox = await asyncio.open_connection(sock=socket.socket(fileno=os.dup(0)))
    terms, sides = await _receive(inbox)
    schedule = _RemoteSchedule(outbox)

    async def play() -> None:
        try:
            async with AsyncExitStack() as stack:
                simulator = await Simulator.start(terms.setup.rules.engine)
                await stack.enter_async_context(aclosing(simulator))
                study = Study(terms, stack)
                for name, (first, second, first_match) in sides.items():
                    assert (await study.add(name, first, second)).match_id(0) == first_match
                series = study.series.values()
                await study.play(simulator, schedule, lambda: all(s.is_quick for s in series))
            _send(outbox, "done")
        except (UserError, SimulatorError, Trouble) as error:
            _send(outbox, error)
        finally:
            outbox.close()

    playing = asyncio.create_task(play())
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            schedule.given.put_nowait(await _receive(inbox))
    playing.cancel()
    with suppress(asyncio.CancelledError):
        await playing


def _send(outbox: asyncio.StreamWriter, message: object) -> None:
    data = pickle.dumps(message)
    outbox.write(len(data).to_bytes(4) + data)


async def _receive(inbox: asyncio.StreamReader) -> Any:
    return pickle.loads(await inbox.readexactly(int.from_bytes(await inbox.readexactly(4))))


if __name__ == "__main__":
    asyncio.run(_referee())
