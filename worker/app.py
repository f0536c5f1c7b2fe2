"""The Celery app: `celery -A worker worker`, and one `celery -A worker beat`.

Redis only wakes workers. The work itself is claimed from the database, so a lost or repeated
message changes nothing.
"""

import os

from celery import Celery

from pokeladder.ladder.config.environment import redis_url

BEAT_SECONDS = 1.0

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "pokeladder.ladder.settings")


def _every_beat(task: str, *args: str) -> dict[str, object]:
    return {"task": task, "args": args, "schedule": BEAT_SECONDS, "options": {"expires": 60}}


app = Celery(
    "pokeladder",
    broker=redis_url(),
    include=["pokeladder.worker.tasks", "pokeladder.worker.pulses"],
)
app.conf.update(
    # One process for each lane, and one that is always free for upkeep.
    worker_concurrency=3,
    worker_prefetch_multiplier=1,
    # A late acknowledgement would have Redis hand a long task out twice.
    task_acks_late=False,
    task_ignore_result=True,
    broker_connection_max_retries=None,
    # The schedule is fixed, so beat needs no file.
    beat_scheduler="celery.beat:Scheduler",
    beat_schedule={
        "upkeep": _every_beat("worker.tasks.run_upkeep"),
        "computing": _every_beat("worker.tasks.wake_lane", "computing"),
        "waiting": _every_beat("worker.tasks.wake_lane", "waiting"),
    },
)
