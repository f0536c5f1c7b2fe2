import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from celery import signals
from django.db.backends.signals import connection_created
from filelock import FileLock, Timeout

from pokeladder.worker.app import app
from pokeladder.worker.lane import has_work, run_lane_process
from pokeladder.worker.queue.database import limit_locks
from pokeladder.worker.upkeep import upkeep

IDLE_SECONDS = 30
# A folder that one worker shares with its pool. It holds a lock for each lane, and a file whose
# removal is the signal to stop: on SIGTERM, Celery itself would only wait for the loops.
RUN_FOLDER = "POKELADDER_WORKER_FOLDER"

connection_created.connect(limit_locks)


@signals.worker_init.connect
def _make_run_folder(**_: object) -> None:
    os.environ[RUN_FOLDER] = tempfile.mkdtemp(prefix="pokeladder-worker-")
    Path(os.environ[RUN_FOLDER], "running").touch()


@signals.worker_shutting_down.connect
def _remove_run_folder(**_: object) -> None:
    shutil.rmtree(os.environ[RUN_FOLDER], ignore_errors=True)


@app.task(name="worker.tasks.run_upkeep")
def run_upkeep() -> None:
    upkeep()


@app.task(name="worker.tasks.wake_lane")
def wake_lane(lane: str) -> None:
    """Runs a lane's claim loop, unless this worker already is or there is nothing to do."""
    folder, parent = Path(os.environ[RUN_FOLDER]), os.getppid()
    running = folder / "running"

    def should_stop(idle_seconds: float) -> bool:
        return idle_seconds > IDLE_SECONDS or not running.exists() or os.getppid() != parent

    if running.exists():
        with suppress(Timeout), FileLock(folder / lane, timeout=0):
            if has_work(lane):
                run_lane_process(lane, should_stop)
