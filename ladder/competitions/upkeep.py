"""Moves each competition on. Every step is one transaction, and follows from what is stored."""

from collections.abc import Callable
from datetime import datetime, timedelta
from math import ceil

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from pokeladder.battle.showdown import engines
from pokeladder.ladder.competitions import qualifier, series
from pokeladder.ladder.competitions.attendance import end_spells, unplayed
from pokeladder.ladder.competitions.lost_time import CHORES, make_up_lost_time
from pokeladder.ladder.models import Competition, Match
from pokeladder.ladder.results.fitting import alone
from pokeladder.ladder.scheduling.eligibility import open_waits

Stage = Competition.Stage
# A look that is later than this shows that nobody was watching.
LATE = timedelta(seconds=5)
# While games are played, and while all that is left waits for somebody.
SOONEST_LOOK, LATEST_LOOK = timedelta(seconds=2), timedelta(seconds=30)
LONGEST_WAIT_FOR_CHECKS = timedelta(minutes=5)


def run_competitions() -> None:
    has_matches = Exists(Match.objects.filter(ladder=OuterRef("ladder"), state__in=Match.UNPLAYED))
    wanted = Q(due_at__lte=timezone.now()) | Q(stage=Stage.KNOCKOUT) | has_matches
    for pk in Competition.objects.filter(wanted, due_at__isnull=False).values_list("pk", flat=True):
        advance(pk)


def report_up(lane: str, can_play: Callable[[], bool] = lambda: True) -> bool:
    """Tells each qualifier with matches in this lane that it is up. Whether there is one."""
    matches = Match.objects.filter(ladder=OuterRef("ladder"), state__in=Match.UNPLAYED, lane=lane)
    served = Competition.objects.filter(
        Exists(matches), stage=Stage.QUALIFIER, ladder__engine__in=engines.installed()
    )
    found = list(served.values_list("pk", flat=True))
    for pk in found if found and can_play() else ():
        with transaction.atomic():
            if (competition := locked(pk)).stage == Stage.QUALIFIER:
                make_up_lost_time(competition, timezone.now(), lane)
    return bool(found)


def locked(pk: int) -> Competition:
    rows = Competition.objects.select_for_update(no_key=True, of=["self"])
    return rows.select_related("ladder").get(pk=pk)


@transaction.atomic
def advance(pk: int) -> None:
    competition, now = locked(pk), timezone.now()
    if not competition.is_locked or not competition.due_at:
        return
    if now - competition.due_at > LATE:
        _give_back(competition, competition.due_at, now)
    if competition.stage == Stage.ENTRY:
        _close_entry(competition, now)
    if competition.stage == Stage.QUALIFIER:
        make_up_lost_time(competition, now, CHORES)
        with alone(competition.ladder):
            qualifier.look(competition, now)
    if competition.stage == Stage.KNOCKOUT:
        series.look(competition, now)
    due_at = _next_look(competition, now)
    # Not at every look, since each write wakes every idle loop.
    if due_at is None or competition.due_at <= now or due_at < competition.due_at:
        competition.due_at = due_at
        competition.save(update_fields=["due_at", "delay"])


def _give_back(competition: Competition, since: datetime, now: datetime) -> None:
    """The time for which we were down is nobody's absence, and no part of the wait for checks."""
    end_spells(competition, since)
    waits = open_waits().filter(match__ladder=competition.ladder_id)
    waits.update(counted_at=F("counted_at") + (now - since))
    if competition.stage == Stage.ENTRY:
        competition.delay += _whole_seconds(now - since)


def _close_entry(competition: Competition, now: datetime) -> None:
    since = now - competition.locks_at
    is_patient = since - competition.delay < LONGEST_WAIT_FOR_CHECKS
    if not (is_patient and qualifier.awaits_a_check(competition)):
        # However late it begins, the qualifier has its whole length.
        is_late = since > min(LATE, (competition.closes_at - competition.locks_at) / 2)
        competition.delay = _whole_seconds(since) * is_late
        qualifier.begin(competition)


def _next_look(competition: Competition, now: datetime) -> datetime | None:
    if competition.stage == Stage.ENDED:
        return None
    matches, end = unplayed(competition), competition.qualifier_ends_at
    if competition.stage == Stage.ENTRY or matches.filter(state=Match.State.RUNNING).exists():
        soon = now + SOONEST_LOOK
    else:
        patience = timedelta(seconds=competition.patience_seconds)
        soon = now + min(max(patience / 10, SOONEST_LOOK), LATEST_LOOK)
    if competition.stage == Stage.QUALIFIER and now < end:
        return min(soon, end) if matches.exists() else end
    return soon


def _whole_seconds(span: timedelta) -> timedelta:
    return timedelta(seconds=ceil(span.total_seconds()))
