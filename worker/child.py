"""One lane in a process of its own, named by the argument. It ends when stdin closes."""

import os
import signal
import sys
import threading

import django
from django.db.backends.signals import connection_created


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
    from pokeladder.worker.lane import run_lane_process
    from pokeladder.worker.queue.database import limit_locks

    connection_created.connect(limit_locks)
    if lane == Match.Lane.COMPUTING:
        # Bot games can wait; a game on an endpoint's clock cannot.
        os.nice(10)
    run_lane_process(lane, lambda _: stop.is_set())


if __name__ == "__main__":
    main(sys.argv[1])
