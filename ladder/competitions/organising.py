"""What an organiser does: opens a competition, moves its dates, and disqualifies an entrant."""

from dataclasses import replace
from datetime import datetime

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.rules.setup import Setup
from pokeladder.ladder.agents.pausing import clean_line
from pokeladder.ladder.competitions.attendance import unplayed, withdraw
from pokeladder.ladder.competitions.results import record_of
from pokeladder.ladder.competitions.upkeep import advance, locked
from pokeladder.ladder.models import Competition, Entrant, Entry, Ladder
from pokeladder.ladder.results.fitting import mark_stale
from pokeladder.ladder.scheduling.placement import save_ladder


def check_terms(locks_at: datetime, closes_at: datetime, best_of: int) -> None:
    if locks_at <= timezone.now():
        raise UserError(f"The entry deadline, {locks_at:%Y-%m-%d %H:%M:%S %Z}, has passed.")
    if closes_at <= locks_at:
        raise UserError("The qualifier begins at the entry deadline, so it must close after that.")
    if best_of % 2 == 0:
        raise UserError(f"A series is the best of an odd number of games, not of {best_of}.")


@transaction.atomic
def create(competition: Competition, ladder: Ladder, setup: Setup) -> None:
    check_terms(competition.locks_at, competition.closes_at, competition.best_of)
    save_ladder(ladder, replace(setup, rules=replace(setup.rules, sealed=True)))
    competition.ladder, competition.due_at = ladder, competition.locks_at
    competition.save()


def check_dates(
    competition: Competition, locks_at: datetime | None = None, closes_at: datetime | None = None
) -> None:
    """A date can be moved until it has passed, and only to a time that is still to come."""
    if locks_at:
        if competition.is_locked:
            raise UserError("The entry deadline has passed, so it cannot be moved.")
        check_terms(locks_at, closes_at or competition.closes_at, competition.best_of)
    elif closes_at:
        if competition.stage != Competition.Stage.ENTRY and not competition.is_qualifying:
            raise UserError("The qualifier has closed, so its date cannot be moved.")
        if closes_at <= max(competition.locks_at, timezone.now()):
            raise UserError("The qualifier must close later than now, and after the deadline.")


@transaction.atomic
def move_dates(
    pk: int, locks_at: datetime | None = None, closes_at: datetime | None = None
) -> None:
    competition = locked(pk)
    check_dates(competition, locks_at, closes_at)
    if locks_at:
        competition.locks_at = competition.due_at = locks_at
    if closes_at and competition.due_at:
        competition.closes_at = closes_at
        competition.due_at = min(competition.due_at, competition.qualifier_ends_at)
    competition.save(update_fields=["locks_at", "closes_at", "due_at"])


@transaction.atomic
def disqualify(entries: QuerySet[Entry], typed: str) -> None:
    """It cannot be undone, since others go on in their places."""
    if not (reason := clean_line(typed, "A reason")):
        raise UserError("Give a reason for the disqualification. Anyone can read it.")
    for pk in sorted(set(entries.values_list("competition", flat=True))):
        competition = locked(pk)
        if competition.stage == Competition.Stage.ENDED or record_of(competition).champion:
            raise UserError(f"{competition} has been decided, and its result is final.")
        entrants = list(entries.filter(competition=pk).values_list("entrant", flat=True))
        competition.entries.filter(entrant__in=entrants).update(disqualified=reason)
        if competition.stage == Competition.Stage.QUALIFIER:
            withdraw(unplayed(competition).filter(Q(first__in=entrants) | Q(second__in=entrants)))
            mark_stale(Ladder.objects.filter(pk=competition.ladder_id))
            Entrant.objects.filter(pk__in=entrants).update(excluded=reason)
        else:
            advance(pk)
