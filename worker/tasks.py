"""Celery's tasks. All are short: games are played in a lane's own process."""

import logging
import os
from contextlib import suppress
from pathlib import Path

from celery import signals
from django.conf import settings
from django.db.backends.signals import connection_created
from redis import RedisError

from pokeladder.ladder.monitoring import troubles
from pokeladder.ladder.monitoring.heartbeat import record_chore
from pokeladder.worker.app import app
from pokeladder.worker.processes import Children
from pokeladder.worker.queue.database import limit_locks
from pokeladder.worker.upkeep import CHORES

lanes = Children()

connection_created.connect(limit_locks)
signals.heartbeat_sent.connect(troubles.share)


@signals.after_setup_logger.connect
def _keep_floods_out(logger: logging.Logger, **_: object) -> None:
    """Celery puts its own handlers in place of ours."""
    for handler in logger.handlers:
        handler.addFilter(troubles.FloodFilter())


@troubles.reported()
def _do(*chores: str) -> None:
    for chore in chores:
        CHORES[chore]()
        if settings.REDIS_URL:
            with suppress(RedisError):
                record_chore(settings.REDIS_URL, chore)


def _add_task(name: str, *chores: str) -> None:
    # Not a lambda, whose name Celery cannot compile.
    @app.task(name=f"worker.tasks.{name}")
    def task() -> None:
        _do(*chores)


for name in CHORES:
    _add_task(name, name)
# What the beat of an earlier release sends.
_add_task("run_upkeep", *CHORES)


@app.task(name="worker.tasks.wake_lane")
def wake_lane(lane: str) -> None:
    lanes.keep_lane_running(lane)


@signals.worker_shutting_down.connect
def _tell_the_lanes(**_: object) -> None:
    lanes.ask_to_stop()


@signals.worker_shutdown.connect
def _wait_for_the_lanes(**_: object) -> None:
    lanes.stop()


# A worker sends heartbeats, and beat sends tasks, only while it is connected to Redis.
@signals.heartbeat_sent.connect
@signals.after_task_publish.connect
def _touch_pulse_file(**_: object) -> None:
    if path := os.environ.get("POKELADDER_PULSE_FILE"):
        Path(path).touch()
