"""Tells the operator of this machine's own troubles: once in the log, and in /health meanwhile.

A process leaves its mark in the data folder, and a Celery worker passes that on through Redis.
"""

import logging
import math
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.db import InterfaceError, OperationalError

from pokeladder.battle.base.errors import BrokenInstall
from pokeladder.battle.base.shortages import causes, trouble_in
from pokeladder.ladder.monitoring import heartbeat

logger = logging.getLogger(__name__)

# By the part of /health that each makes false.
ADVICE = {
    "database": "The database cannot be read or written. See whether its disk is full.",
    "capacity": "A process has run out of open files, memory or local ports. Its log says which.",
    "install": "The simulator or the site's scripts were found damaged. The log says where.",
}
# Marked beside the part when games are held up. A page that fails holds up none.
GAMES = "games"
MARKS = (*ADVICE, GAMES)
SHOWN_SECONDS = 60
REPEAT_SECONDS = 600
POSTGRES_DISK_FULL = "53100"

_logged_at: dict[str, float] = {}


def diagnose(error: BaseException) -> tuple[str, str] | None:
    """The part that is in trouble, and a line for the log. None if it is some other failure."""
    if trouble := trouble_in(error):
        return "install" if isinstance(trouble, BrokenInstall) else "capacity", str(trouble)
    for cause in causes(error):
        code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
        is_full = getattr(cause, "sqlstate", None) == POSTGRES_DISK_FULL
        if is_full or code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            said = str(cause).partition("\n")[0]
            return "database", f"The database cannot be written ({said}). Make room on its disk."
    return None


def report(error: BaseException, *, holds_games: bool = True) -> bool:
    """False if it is not such a trouble, and so is the caller's to deal with."""
    if not (found := diagnose(error)):
        return False
    part, line = found
    for mark in map(_mark, (part, GAMES) if holds_games else (part,)):
        with suppress(OSError):
            try:
                mark.touch()
            except OSError:
                # An empty file takes no room, and a folder takes no open file.
                mark.mkdir()
    if _is_news(part):
        logger.error("%s Work waits meanwhile, and no agent is charged.", line)
    return True


@contextmanager
def reported() -> Iterator[None]:
    """For work that is tried again anyway."""
    try:
        yield
    except Exception as error:
        if not report(error):
            raise


class FloodFilter(logging.Filter):
    """While a trouble lasts or the database is away, every chore and request fails of it."""

    def filter(self, record: logging.LogRecord) -> bool:
        held = [*(record.exc_info or ()), *(record.args or ())]
        error = next((each for each in held if isinstance(each, Exception)), None)
        # A visitor can make a page run short, and must not stop an agent's clock by it.
        if error and report(error, holds_games=record.name.startswith("pokeladder.worker.")):
            return False
        if not error and getattr(record, "status_code", None) == 503:
            # A monitor asks /health every few seconds.
            return _is_news("unavailable")
        return not isinstance(error, OperationalError | InterfaceError) or _is_news(str(error))


def recent() -> set[str]:
    """The parts that have been in trouble, on any of the site's machines."""
    shared = heartbeat.shared_troubles(settings.REDIS_URL, MARKS) if settings.REDIS_URL else ()
    return {*_marked(), *shared}


def share(**_: object) -> None:
    if settings.REDIS_URL and (marked := _marked()):
        heartbeat.share_troubles(settings.REDIS_URL, marked)


def _marked() -> dict[str, float]:
    """With the seconds for which each is still to be shown."""
    left = {}
    for part in MARKS:
        with suppress(OSError):
            left[part] = _mark(part).stat().st_mtime + SHOWN_SECONDS - time.time()
    return {part: seconds for part, seconds in left.items() if 0 < seconds < 2 * SHOWN_SECONDS}


def _mark(part: str) -> Path:
    return Path(settings.HOME, f"trouble-with-{part}")


def _is_news(line: str) -> bool:
    now = time.monotonic()
    if now - _logged_at.get(line, -math.inf) < REPEAT_SECONDS:
        return False
    _logged_at[line] = now
    return True
