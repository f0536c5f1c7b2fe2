"""Tells a loop that polls whether there can be anything new to do, for far less than a search.

Each look asks only whether anybody has committed anything. If so, or if a time that some row names
has come, it compares the rows that claims and chores go by with what they were.
"""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from enum import IntEnum
from functools import cache
from typing import Any

from django.db import connection
from django.db.models import Count, Max, Model, QuerySet, Sum
from django.utils import timezone

from pokeladder.ladder.models import (
    Agent,
    Backend,
    Competition,
    Entrant,
    Exhibition,
    Ladder,
    Match,
    Presence,
    SituationRun,
)

# For what time changes slowly, such as a wait or an abandoned game, and whatever is not watched.
NEWS_AT_LEAST_EVERY = timedelta(seconds=30)
# Large columns, and those that a knock on an absent agent writes.
UNWATCHED = (
    *("teams", "latencies", "findings"),
    *("attempt", "held_until", "contact_at", "left_alone_until", "problem"),
)
# Written out, since the ORM would take ten times as long over it as the database does.
UNDER_WAY_AND_DUE = """SELECT
    EXISTS(SELECT 1 FROM ladder_match WHERE state = 'running'),
    (SELECT MIN(held_until) FROM ladder_match WHERE state = 'queued' AND held_until > %(now)s),
    (SELECT MIN(due_at) FROM ladder_competition WHERE due_at > %(now)s),
    (SELECT MIN(held_until) FROM ladder_exhibition WHERE ended = FALSE AND held_until > %(now)s),
    (SELECT MIN(held_until) FROM ladder_situationrun WHERE held_until > %(now)s),
    (SELECT MIN(held_until) FROM ladder_agent WHERE held_until > %(now)s),
    (SELECT MIN(contact_at) FROM ladder_agent WHERE contact_at > %(now)s)"""


class Change(IntEnum):
    NONE = 0
    # Something was written or has fallen due, but nothing that bears on matches.
    SLIGHT = 1
    # Always, while a match is being played.
    NEWS = 2


class Lookout:
    """For one loop. Its first look is news, so replace it if acting on a look has failed."""

    def __init__(self) -> None:
        self._version: object = None
        self._rows: list[object] = []
        self._is_playing = False
        self._news_at = self._due_at = datetime.min.replace(tzinfo=UTC)

    def watch(self, every: float, should_stop: Callable[[], bool]) -> Change:
        """Keeps its thread until there is a change, and so spares an event loop the waking."""
        while not (change := self.look()) and not should_stop():
            time.sleep(every)
        return change

    def look(self) -> Change:
        # Read before the rest, so that what is committed meanwhile shows next time.
        now, version = timezone.now(), _version()
        is_stale = not timedelta(0) <= now - self._news_at < NEWS_AT_LEAST_EVERY
        if version == self._version and now < self._due_at and not is_stale:
            return Change.NEWS if self._is_playing else Change.NONE
        moment = {"now": connection.ops.adapt_datetimefield_value(now)}
        [(is_playing, *times)] = _read(UNDER_WAY_AND_DUE, moment)
        rows = [] if is_playing else [times[:2], *(_read(*query) for query in _watched())]
        is_news = is_playing or is_stale or rows != self._rows
        self._version, self._rows, self._is_playing = version, rows, is_playing
        # SQLite gives them as text.
        due = (datetime.fromisoformat(str(at)).replace(tzinfo=UTC) for at in times if at)
        self._due_at = min(due, default=now + NEWS_AT_LEAST_EVERY)
        if is_news:
            self._news_at = now
        return Change.NEWS if is_news else Change.SLIGHT


def _version() -> object:
    """Differs after any commit, on any connection."""
    if connection.vendor == "postgresql":
        return _read("SELECT pg_current_snapshot()::text")
    # The first holds within one connection, and leaves out its own writes.
    return _read("PRAGMA data_version"), connection.connection, connection.connection.total_changes


@cache
def _watched() -> list[tuple[str, Any]]:
    unplayed = Match.objects.filter(state__in=Match.UNPLAYED).values("state").order_by("state")
    tables: list[QuerySet[Any, Any]] = [
        *map(_whole, (Ladder, Agent, Entrant, Presence)),
        Backend.objects.order_by("pk").values("pk", "dearest_call_usd", "worst_call_usd"),
        unplayed.annotate(Count("id"), Max("id"), Sum("attempt")),
        Exhibition.objects.filter(ended=False).order_by("pk").values("pk", "asked", "answered"),
        Competition.objects.order_by("pk").values("pk", "stage", "locks_at", "closes_at", "delay"),
        SituationRun.objects.order_by("pk").values("pk", "state"),
    ]
    return [table.query.sql_with_params() for table in tables]


def _whole(model: type[Model]) -> QuerySet[Any, Any]:
    columns = (field.name for field in model._meta.fields if field.name not in UNWATCHED)
    return model._default_manager.order_by("pk").values(*columns)


def _read(sql: str, parameters: Any = None) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return list(cursor.fetchall())
