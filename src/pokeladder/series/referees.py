"""Spreads a long series over the machine's cores.

One referee keeps about two cores busy, with its simulator. While others stand idle, more are
started, each a process with a simulator and players of its own. A match is the same on any of them.
"""

import asyncio
import os
import pickle
import socket
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from typing import Any

import psutil

from pokeladder.battle.base.errors import SimulatorError, Trouble, UserError
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.series.games import Matches, PlayedGame, Series

LOOK_SECONDS = 2.0
# A new simulator is slow at first, so it pays only if the series will last this much longer.
LEAST_SECONDS_LEFT = 10.0
LEAST_IDLE_CORES = 0.7
# A referee that uses less of a core is waiting, or is held to a quota.
LEAST_OWN_SHARE = 0.4
LEAST_FREE_BYTES = 2 * 2**30

# Is pickled, and called in each referee. What it starts is closed with the stack.
Opener = Callable[[AsyncExitStack], Awaitable[tuple[Simulator, Series]]]


async def play_on_all_cores(
    simulator: Simulator,
    series: Series,
    games: int,
    at_once: int,
    on_game: Callable[[PlayedGame], None],
    opener: Opener,
) -> None:
    matches, started, played = Matches(games), time.monotonic(), 0

    def count(game: PlayedGame) -> None:
        nonlocal played
        played += 1
        on_game(game)

    async def recruit() -> None:
        # A Player may take its teams in turn, and each referee's copy would start from the first.
        if series.setup.rules.own_teams and not all(c.is_instant for c in series.contenders):
            return
        for _ in range(len(_cores()) - 1):
            while not (await _has_a_core_to_spare() and series.is_quick):
                pass
            seconds_left = (time.monotonic() - started) * (games - played) / max(played, 1)
            if not matches.are_left or seconds_left < LEAST_SECONDS_LEFT:
                return
            is_playing = asyncio.Event()
            work = (opener, series.match_id(0), games, at_once)
            group.create_task(_direct(work, matches, count, is_playing))
            await is_playing.wait()

    try:
        async with asyncio.TaskGroup() as group:
            recruiting = group.create_task(recruit())
            await series.play(simulator, games, at_once, count, matches.take, may_widen=True)
            recruiting.cancel()
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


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


async def _direct(
    work: tuple[Opener, str, int, int],
    matches: Matches,
    on_game: Callable[[PlayedGame], None],
    is_playing: asyncio.Event,
) -> None:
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
            if isinstance(message, PlayedGame):
                on_game(message)
            elif isinstance(message, Exception):
                raise message
            else:
                is_playing.set()
                _send(outbox, await matches.take())
    except (asyncio.IncompleteReadError, ConnectionError):
        raise SimulatorError("one of the processes that play the games has stopped") from None
    finally:
        outbox.close()
        await process.wait()


async def _referee() -> None:
    """Ends when its stdin, a socket, closes."""
    inbox, outbox = await asyncio.open_connection(sock=socket.socket(fileno=os.dup(0)))
    opener, first_match, games, at_once = await _receive(inbox)
    given = asyncio.Queue[int | None]()

    async def take() -> int | None:
        _send(outbox, "next")
        return await given.get()

    async def play() -> None:
        try:
            async with AsyncExitStack() as stack:
                simulator, series = await opener(stack)
                assert series.match_id(0) == first_match
                await series.play(
                    simulator, games, at_once, lambda g: _send(outbox, g), take, may_widen=True
                )
            _send(outbox, "done")
        except (UserError, SimulatorError, Trouble) as error:
            _send(outbox, error)
        finally:
            outbox.close()

    playing = asyncio.create_task(play())
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            given.put_nowait(await _receive(inbox))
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
