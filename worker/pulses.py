"""Signs of life from Celery's workers and beat, for /health and for a container's health check."""

import os
from contextlib import suppress
from pathlib import Path

from celery import signals
from django.conf import settings
from redis import RedisError

from pokeladder.ladder.monitoring.heartbeat import record_upkeep

PULSE_FILE = "POKELADDER_PULSE_FILE"


# A worker sends heartbeats, and beat sends tasks, only while it is connected to Redis.
@signals.heartbeat_sent.connect
@signals.after_task_publish.connect
def _touch_pulse_file(**_: object) -> None:
    if path := os.environ.get(PULSE_FILE):
        Path(path).touch()


@signals.task_success.connect
def _record_upkeep(sender: object, **_: object) -> None:
    if getattr(sender, "name", None) == "worker.tasks.run_upkeep" and settings.REDIS_URL:
        with suppress(RedisError):
            record_upkeep(settings.REDIS_URL)
