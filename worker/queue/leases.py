"""One worker at a time holds a piece of work, and its attempt number fences every write."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Greatest
from django.utils import timezone

from pokeladder.ladder.models import Agent, Exhibition, GameReview, Leased, Match, SituationRun

Row = TypeVar("Row", bound=Leased)
# With no progress between them.
FAILURES_TO_GIVE_UP = 3


class LeaseLost(Exception):
    """Another attempt has the work now, so this one must write nothing more."""


@dataclass(frozen=True, slots=True)
class Lease(Generic[Row]):
    table: QuerySet[Row]
    # What else a row says while it is free, and while it is held.
    when_free: dict[str, Any] = field(default_factory=dict)
    when_held: dict[str, Any] = field(default_factory=dict)
    # What else changes as it is taken, and as it is given back.
    on_taking: dict[str, Any] = field(default_factory=dict)
    on_release: dict[str, Any] = field(default_factory=dict)

    def take(self, rows: Iterable[Row], **changes: object) -> list[Row]:
        """Of rows that were free when they were read, those that nobody has taken since."""
        if not (rows := list(rows)):
            return []
        with transaction.atomic(savepoint=False):
            taken = list(filter(self._lock(rows, self.when_free, skip_locked=True), rows))
            changes |= self.when_held
            self._rows(taken).update(
                attempt=F("attempt") + 1, held_until=_lease_end(), **changes, **self.on_taking
            )
        for row in taken:
            vars(row).update(changes, attempt=row.attempt + 1)
        return taken

    def held(self, row: Row) -> QuerySet[Row]:
        return self.table.filter(pk=row.pk, attempt=row.attempt, **self.when_held)

    @contextmanager
    def holding(self, row: Row, **changes: object) -> Iterator[None]:
        """A transaction that happens only if this attempt still holds the row."""
        with transaction.atomic():
            if not self.held(row).update(held_until=_lease_end(), **changes):
                raise LeaseLost
            yield

    def keep(self, rows: Iterable[Row], **changes: object) -> Callable[[Row], bool]:
        """In a transaction: locks those that are still ours, extends their leases, says which."""
        rows = list(rows)
        is_ours = self._lock(rows, self.when_held)
        self._rows(filter(is_ours, rows)).update(held_until=_lease_end(), **changes)
        return is_ours

    @transaction.atomic
    def renew(self, rows: list[Row]) -> list[Row]:
        """Returns those that are no longer ours."""
        is_ours = self.keep(rows)
        return [row for row in rows if not is_ours(row)]

    @transaction.atomic
    def release(self, *rows: Row, seconds: float = 0, **changes: object) -> None:
        """Gives them back, through no failure, to be taken again after `seconds`."""
        ours = self._rows(filter(self._lock(rows, self.when_held), rows))
        free_at = timezone.now() + timedelta(seconds=seconds)
        ours.update(held_until=free_at, **self.when_free | self.on_release | changes)

    def _rows(self, rows: Iterable[Row]) -> QuerySet[Row]:
        return self.table.filter(pk__in={row.pk for row in rows})

    def _lock(
        self, rows: Iterable[Row], wanted: dict[str, Any], skip_locked: bool = False
    ) -> Callable[[Row], bool]:
        # `wanted` is compared here, or the database might search by it and not by the key.
        locked = self._rows(rows).select_for_update(no_key=True, skip_locked=skip_locked)
        found = set(locked.order_by("pk").values_list("pk", "attempt", *wanted))
        return lambda row: (row.pk, row.attempt, *wanted.values()) in found


def _lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)


# Where no state says that a row is held, this keeps a late renewal from taking it back.
_END_THE_ATTEMPT = {"attempt": F("attempt") + 1}
# Nothing sweeps up after unrated work, so an attempt is a failure until it is given back.
_UNRATED: dict[str, Any] = {
    "on_taking": {"failures": F("failures") + 1},
    "on_release": {"failures": Greatest(F("failures") - 1, 0), **_END_THE_ATTEMPT},
}

MATCHES = Lease(Match.objects.all(), {"state": Match.State.QUEUED}, {"state": Match.State.RUNNING})
EXHIBITIONS = Lease(Exhibition.objects.all(), **_UNRATED)
SITUATION_RUNS = Lease(SituationRun.objects.all(), **_UNRATED)
REVIEWS = Lease(GameReview.objects.all(), **_UNRATED)
CHECKUPS = Lease(Agent.objects.all(), on_release=_END_THE_ATTEMPT)
