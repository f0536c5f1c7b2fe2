"""The child processes of `up` or of a Celery worker."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

logger = logging.getLogger(__name__)

RESTART_SECONDS = 2
STOP_SECONDS = 8


class Children:
    def __init__(self) -> None:
        self._started: dict[tuple[str, ...], tuple[subprocess.Popen[bytes], float]] = {}
        self._starting = threading.Lock()
        self._is_stopping = False

    def keep_lane_running(self, lane: str) -> None:
        self.keep_running("pokeladder.worker.child", lane)

    def keep_running(self, *module: str) -> None:
        """Starts `python -m` with these arguments, unless that is running or has only just died."""
        with self._starting:
            if self._is_stopping:
                return
            if module in self._started:
                child, at = self._started[module]
                if child.poll() is None or time.monotonic() < at + RESTART_SECONDS:
                    return
                logger.warning("A worker exited with %s; restarting it", child.returncode)
                _kill_group(child)
            # -P keeps a file in the current folder from hiding a library of the same name.
            command = [sys.executable, "-P", "-m", *module]
            # In its own group, so that Ctrl-C reaches us alone and we stop it in good order.
            child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=2, process_group=0)
            self._started[module] = child, time.monotonic()

    def ask_to_stop(self) -> None:
        """Takes no lock, since a signal's handler may call it."""
        self._is_stopping = True
        for child, _ in list(self._started.values()):
            child.terminate()

    def stop(self) -> None:
        with self._starting:
            self.ask_to_stop()
        due = time.monotonic() + STOP_SECONDS
        for child, _ in self._started.values():
            try:
                child.wait(max(0, due - time.monotonic()))
            except subprocess.TimeoutExpired:
                _kill_group(child)


def _kill_group(child: subprocess.Popen[bytes]) -> None:
    """With whatever it started, such as a simulator."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    child.communicate()
