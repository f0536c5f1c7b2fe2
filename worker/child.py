"""One lane in a process of its own, named by the argument. It ends when stdin closes."""

import asyncio
import os
import signal
import sys
import threading

import django
from django.db.backends.signals import connection_created

from pokeladder.battle.timing.garbage_collection import collect_in_slices, settle
from pokeladder.bots.remote.address_guard import Guard


def main(lane: str) -> None:
    stop = threading.Event()
    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop_signal, lambda *_: stop.set())

    def stop_with_the_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        stop.set()

    threading.Thread(target=stop_with_the_parent, daemon=True).start()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "pokeladder.ladder.settings")
    django.setup()
    from pokeladder.ladder.models import Match
    from pokeladder.worker.lane import run_lane
    from pokeladder.worker.queue.database import limit_locks

    connection_created.connect(limit_locks)
    is_timing = lane == Match.Lane.WAITING
    if not is_timing:
        # Bot games can wait; a game on an endpoint's clock cannot.
        os.nice(10)
    # The database's thread must hand the interpreter back soon, if the wait counts as latency.
    sys.setswitchinterval(0.001 if is_timing else 0.02)
    settle()

    async def run() -> None:
        async with asyncio.TaskGroup() as group:
            collecting = group.create_task(collect_in_slices()) if is_timing else None
            await run_lane(lane, Guard.from_environment(), stop.is_set)
            if collecting:
                collecting.cancel()

    asyncio.run(run())


if __name__ == "__main__":
    main(sys.argv[1])
