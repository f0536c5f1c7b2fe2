"""The Celery app: `celery -A worker worker`, and one `celery -A worker beat`.

Redis only wakes workers. The work itself is claimed from the database, so a lost or repeated
message changes nothing.
"""

import os

from celery import Celery
from kombu import Queue

from pokeladder.battle.base.shortages import raise_the_file_limit
from pokeladder.ladder.config.environment import redis_url
from pokeladder.ladder.monitoring.heartbeat import BROKER_OPTIONS, CHORE_NAMES

BEAT_SECONDS = 1.0
UPKEEP_QUEUE = "upkeep"
# Each has a queue of its own name.
LANES = ("waiting", "computing")

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "pokeladder.ladder.settings")
raise_the_file_limit()


def _every_beat(task: str, queue: str, *args: str) -> dict[str, object]:
    options = {"queue": queue, "expires": 60}
    return {
        "task": f"worker.tasks.{task}",
        "args": args,
        "schedule": BEAT_SECONDS,
        "options": options,
    }


app = Celery("pokeladder", broker=redis_url(), include=["pokeladder.worker.tasks"])
app.conf.update(
    # So that a worker's lanes are the children of its one process, whichever task started them.
    worker_pool="threads",
    worker_concurrency=len(CHORE_NAMES),
    # This pool acknowledges late in the loop's turn, and with the usual 4 would fall behind beat.
    worker_prefetch_multiplier=32,
    # A worker with no -Q reads them all. An earlier release's beat writes to `celery`.
    task_queues=[Queue(name, routing_key=name) for name in (UPKEEP_QUEUE, *LANES, "celery")],
    task_default_queue=UPKEEP_QUEUE,
    task_ignore_result=True,
    broker_connection_max_retries=None,
    broker_transport_options=BROKER_OPTIONS,
    # The schedule is fixed, so beat needs no file.
    beat_scheduler="celery.beat:Scheduler",
    beat_schedule={chore: _every_beat(chore, UPKEEP_QUEUE) for chore in CHORE_NAMES}
    | {lane: _every_beat("wake_lane", lane, lane) for lane in LANES},
)
