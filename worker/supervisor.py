"""Does the work of `pokeladder up`: by itself, or through Celery if Redis is set."""

import logging
import os
import threading

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection

from pokeladder.ladder.models import Match
from pokeladder.worker.processes import Children
from pokeladder.worker.queue.changes import Change, Lookout
from pokeladder.worker.upkeep import CHORES

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.5
CELERY = ("celery", "--quiet", "-A", "pokeladder.worker.app")


def supervise(stop: threading.Event) -> None:
    children, lookout = Children(), Lookout()
    try:
        while not stop.is_set():
            if settings.REDIS_URL:
                name = f"--hostname=up-{os.getpid()}@%h"
                children.keep_running(*CELERY, "worker", name, "--without-mingle")
                children.keep_running(*CELERY, "beat")
            else:
                for lane in Match.Lane.values:
                    children.keep_lane_running(lane)
                if _has_news(lookout) and not _do_chores():
                    lookout = Lookout()
            stop.wait(TICK_SECONDS)
    finally:
        children.stop()


def _has_news(lookout: Lookout) -> bool:
    try:
        return lookout.look() is Change.NEWS
    except DatabaseError:
        # The chores will say so, or find that it has passed.
        connection.close()
        return True


def _do_chores() -> bool:
    """Whether all were done."""
    are_done = True
    for name, chore in CHORES.items():
        try:
            chore()
        except Exception:
            logger.exception("The chore %r failed, and will be tried again", name)
            connection.close()
            are_done = False
    return are_done
