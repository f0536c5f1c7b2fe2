"""Keeps the workers of `pokeladder up` running: child processes, or Celery's if Redis is set."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

from django.conf import settings
from django.db import connection

from pokeladder.ladder.models import Match
from pokeladder.worker.upkeep import upkeep

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.5
RESTART_SECONDS = 2
STOP_SECONDS = 8
# -P keeps a file in the current folder from hiding a library of the same name.
PYTHON = (sys.executable, "-P", "-m")
CELERY = (*PYTHON, "celery", "--quiet", "-A", "pokeladder.worker.app")


def supervise(stop: threading.Event) -> None:
    commands: list[tuple[str, ...]] = [
        (*PYTHON, "pokeladder.worker.child", lane) for lane in Match.Lane.values
    ]
    if settings.REDIS_URL:
        name = f"--hostname=up-{os.getpid()}@%h"
        commands = [(*CELERY, "worker", name, "--without-mingle"), (*CELERY, "beat")]
    children = {command: _start(command) for command in commands}
    started = dict.fromkeys(commands, time.monotonic())
    try:
        while not stop.wait(TICK_SECONDS):
            for command, child in children.items():
                if (
                    child.poll() is not None
                    and time.monotonic() > started[command] + RESTART_SECONDS
                ):
                    logger.warning("A worker exited with %s; restarting it", child.returncode)
                    _kill_group(child)
                    children[command], started[command] = _start(command), time.monotonic()
            if not settings.REDIS_URL:
                _run_upkeep()
    finally:
        _stop(list(children.values()))


def _start(command: tuple[str, ...]) -> subprocess.Popen[bytes]:
    # In its own group, so that Ctrl-C reaches us alone and we stop it in good order.
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=sys.stderr, process_group=0)


def _run_upkeep() -> None:
    try:
        upkeep()
    except Exception:
        logger.exception("Upkeep failed, and will be tried again")
        connection.close()


def _stop(children: list[subprocess.Popen[bytes]]) -> None:
    for child in children:
        child.terminate()
    due = time.monotonic() + STOP_SECONDS
    for child in children:
        try:
            child.wait(max(0, due - time.monotonic()))
        except subprocess.TimeoutExpired:
            _kill_group(child)


def _kill_group(child: subprocess.Popen[bytes]) -> None:
    """With whatever it started, such as a Celery pool."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    child.communicate()
