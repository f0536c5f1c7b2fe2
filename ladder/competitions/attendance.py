"""Counts the time for which an entrant keeps a match from beginning.

Once a match has begun, its waits are counted as on any ladder.
"""

from datetime import datetime, timedelta

from django.db.models import Q, QuerySet

from pokeladder.battle.showdown import engines
from pokeladder.ladder.models import Agent, Competition, Entrant, Entry, Gateway, Match
from pokeladder.ladder.scheduling.budget import allowances
from pokeladder.ladder.scheduling.eligibility import at_hand, fit_to_start

# If we have owed an agent a call for this long, no worker is making them.
CALL_OVERDUE = timedelta(seconds=30)
# One whose hello has failed is absent until the next has had time to fail too.
TIME_TO_ASK_AGAIN = timedelta(seconds=2)
# For this long, a known provider's outage costs an entrant no begun match and no series.
LONGEST_OUTAGE = timedelta(hours=24)


def unplayed(competition: Competition) -> QuerySet[Match]:
    return Match.objects.filter(ladder=competition.ladder_id, state__in=Match.UNPLAYED)


def withdraw(matches: QuerySet[Match]) -> None:
    """Those that have not begun. One that a worker is greeting is left for the next look."""
    idle = matches.filter(begun=False, state=Match.State.QUEUED)
    unclaimed = idle.select_for_update(skip_locked=True, of=["self"]).values_list("pk", flat=True)
    Match.objects.filter(pk__in=list(unclaimed)).delete()


def take_attendance(competition: Competition, now: datetime) -> None:
    """Writes only when somebody has left or come back."""
    absent = _absent(competition, now)
    changed = Q(entrant__in=absent, absent_since=None)
    changed |= ~Q(entrant__in=absent) & Q(absent_since__isnull=False)
    for entry in competition.entries.filter(changed):
        _set_spell(entry, until=now, since=now if entry.entrant_id in absent else None)


def end_spells(competition: Competition, until: datetime) -> None:
    for entry in competition.entries.filter(absent_since__isnull=False):
        _set_spell(entry, until=until, since=None)


def _set_spell(entry: Entry, until: datetime, since: datetime | None) -> None:
    entry.absent_seconds, entry.absent_since = entry.absence_at(until), since
    entry.save(update_fields=["absent_seconds", "absent_since"])


def _absent(competition: Competition, now: datetime) -> set[int]:
    if competition.ladder.engine not in engines.installed():
        return set()
    matches = unplayed(competition)
    awaited = _seated(matches.filter(begun=False)) - _seated(_being_played(matches))
    entrants = Entrant.objects.filter(pk__in=awaited).exclude(_waits_for_us(now))
    # In a round robin an owner who is ahead would gain by one, since games may stay unplayed.
    if competition.stage == Competition.Stage.KNOCKOUT:
        entrants = entrants.exclude(pk__in=_in_an_outage(entrants, now))
    # A client that is playing elsewhere is free as soon as that match ends.
    busy = _being_played(Match.objects.filter(lane=Match.Lane.WAITING))
    is_free = at_hand(is_free=True) | Q(agent__in=_seated(busy, "__agent"))
    answering = entrants.exclude(skipped_until__gt=now - TIME_TO_ASK_AGAIN)
    ready = set(answering.filter(fit_to_start(), is_free).values_list("pk", flat=True))
    agents = dict(entrants.values_list("pk", "agent"))
    left = allowances(Agent.objects.filter(pk__in=agents.values()))
    capped = {
        pk
        for pk, agent in agents.items()
        # What is set aside for a match under way may yet come free.
        if agent in left and left[agent].matches_left(pk) < 1 and not left[agent].playing
    }
    return (agents.keys() - ready) | capped


def _in_an_outage(entrants: QuerySet[Entrant], now: datetime) -> list[int]:
    away = entrants.filter(
        paused=False,
        agent__closed="",
        agent__status=Agent.Status.UNREACHABLE,
        agent__status_since__gt=now - LONGEST_OUTAGE,
    )
    # What it plays with here, which a model that was entered since the deadline does not change.
    models = away.select_related("backend").defer("latencies")
    return [entrant.pk for entrant in models if entrant.backend and entrant.backend.spec.is_hosted]


def uncalled(now: datetime) -> Q:
    """The entrants that may be back, for all that we know."""
    return Q(agent__contact_at__lt=now - CALL_OVERDUE, agent__held_until__lt=now, agent__closed="")


def _waits_for_us(now: datetime) -> Q:
    ours = ~Q(operator_pause="") | uncalled(now)
    # With no web process up, a client has nowhere to connect to.
    return ours if Gateway.objects.filter(until__gt=now) else ours | Q(agent__is_inbound=True)


def _being_played(matches: QuerySet[Match]) -> QuerySet[Match]:
    return matches.filter(state=Match.State.RUNNING, begun=True)


def _seated(matches: QuerySet[Match], path: str = "") -> set[int]:
    pairs = matches.order_by().values_list(f"first{path}", f"second{path}").distinct()
    return {pk for pair in pairs for pk in pair}
