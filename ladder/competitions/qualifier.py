"""Draws the field at the deadline, queues the qualifier, and freezes its standings."""

from collections import Counter
from dataclasses import asdict
from datetime import datetime
from math import inf

from django.db.models import F, Q

from pokeladder.battle.play.game import GAMES_IN_A_MATCH
from pokeladder.competition.standings import (
    Walkover,
    round_robin,
    walkovers,
)
from pokeladder.ladder.competitions.attendance import (
    end_spells,
    take_attendance,
    unplayed,
    withdraw,
)
from pokeladder.ladder.competitions.results import field_of, standings_now
from pokeladder.ladder.models import Agent, Competition, Entry, Ladder, Match
from pokeladder.ladder.scheduling.placement import open_ladder, queue_placement


def awaits_a_check(competition: Competition) -> bool:
    """One that was asked for in time. It is no owner's fault that we have yet to make it."""
    agents = competition.ladder.agents.filter(closed="", status=Agent.Status.CHECKING)
    return agents.filter(status_since__lt=competition.locks_at).exists()


def begin(competition: Competition) -> None:
    ladder = competition.ladder
    field = {entrant.pk: entrant for entrant in field_of(competition).select_related("agent")}
    Entry.objects.bulk_create(Entry(competition=competition, entrant_id=pk) for pk in field)
    # Those that never passed a check.
    ladder.agents.remove(*ladder.agents.exclude(entrants__ladder=ladder))
    competition.stage = Competition.Stage.QUALIFIER
    competition.save(update_fields=["stage", "delay"])
    if not competition.is_round_robin:
        open_ladder(ladder)
        for entrant in field.values():
            queue_placement(entrant)
        return
    pairs = [(field[one], field[other]) for one, other in round_robin(list(field))]
    Match.objects.bulk_create(
        Match(ladder=ladder, first=a, second=b, deal=deal, lane=Match.Lane.of(a.agent, b.agent))
        for deal in range(competition.matches_a_pair)
        for a, b in pairs
    )


def look(competition: Competition, now: datetime) -> None:
    if competition.is_round_robin:
        _keep_an_anchor(competition.ladder)
    if now < competition.qualifier_ends_at:
        if competition.is_round_robin:
            take_attendance(competition, now)
        return
    end_spells(competition, competition.qualifier_ends_at)
    withdraw(unplayed(competition))
    if not unplayed(competition).exists():
        _freeze(competition)


def _keep_an_anchor(ladder: Ladder) -> None:
    """A round robin has no bots. Its board's ratings decide nothing, but are measured from one."""
    pairs = ladder.pairs.filter(entrant__excluded="", opponent__excluded="")
    if pairs.filter(Q(entrant=ladder.anchor_id) | Q(opponent=ladder.anchor_id)).exists():
        return
    if anchor := pairs.order_by("entrant").values_list("entrant", flat=True).first():
        Ladder.objects.filter(pk=ladder.pk).update(anchor=anchor, revision=F("revision") + 1)


def _freeze(competition: Competition) -> None:
    given = _walkovers(competition) if competition.is_round_robin else []
    competition.walkovers = [asdict(walkover) for walkover in given]
    competition.standings = [asdict(row) for row in standings_now(competition, given)]
    competition.stage = Competition.Stage.KNOCKOUT
    competition.save(update_fields=["walkovers", "standings", "stage"])


def _walkovers(competition: Competition) -> list[Walkover]:
    entries = competition.entries.select_related("entrant").order_by("entrant")
    absent = {e.entrant_id: inf if e.entrant.retired else e.absent_seconds for e in entries}
    # A void match is our failure, and is owed by nobody.
    had = Counter(competition.ladder.matches.values_list("first", "second"))
    missing = {
        pair: GAMES_IN_A_MATCH * (competition.matches_a_pair - had[pair])
        for pair in round_robin(list(absent))
    }
    half = (competition.closes_at - competition.locks_at).total_seconds() / 2
    return walkovers(missing, absent, min(competition.patience_seconds, half))
