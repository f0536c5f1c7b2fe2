"""Reads what is stored of a competition, and gives it to the rules."""

from collections import defaultdict
from typing import Any, Literal, cast

from django.db.models import QuerySet
from django.utils import timezone
from pydantic import TypeAdapter

from pokeladder.competition import knockout
from pokeladder.competition.record import METHOD, Entry, Record, Stage
from pokeladder.competition.standings import Out, Standing, Walkover, seeds_of, standings
from pokeladder.ladder.models import Competition, Entrant, Game, Match
from pokeladder.ladder.results.fitting import current_fit, read_totals
from pokeladder.rating.intervals import ratings

STATES: dict[str, Literal["finished", "void"]] = {
    Match.State.FINISHED: "finished",
    Match.State.VOID: "void",
}
_STANDINGS = TypeAdapter(list[Standing])


def frozen_standings(competition: Competition) -> list[Standing]:
    return _STANDINGS.validate_python(competition.standings)


def field_of(competition: Competition) -> QuerySet[Entrant]:
    """In order of entry. Until the field is drawn, those that would be in it."""
    entrants = Entrant.objects.filter(ladder=competition.ladder_id).order_by("pk")
    if competition.stage == Competition.Stage.ENTRY:
        return entrants.filter(superseded=False, retired=False)
    return entrants.filter(entry__isnull=False)


def standings_now(competition: Competition, given: list[Walkover]) -> list[Standing]:
    ladder = competition.ladder
    entrants: dict[int, Out | None] = {
        pk: "disqualified" if excluded else "withdrew" if retired else None
        for pk, excluded, retired in field_of(competition).values_list("pk", "excluded", "retired")
    }
    meetings = [(one, other, int(games), won) for one, other, games, won, _ in read_totals(ladder)]
    rated = None
    if not competition.is_round_robin:
        # As a bundle states them, so that `verify` breaks the same ties.
        found = ratings(current_fit(ladder))
        rated = {pk: (round(one.low, 2), round(one.rating, 2)) for pk, one in found.items()}
    return standings(entrants, meetings, given, rated, competition.top)


def bracket_of(competition: Competition) -> list[knockout.Series]:
    seeds = seeds_of(frozen_standings(competition))
    return knockout.bracket(seeds, competition.best_of, _facts(competition))


def _facts(competition: Competition) -> dict[int, knockout.Facts]:
    rows = list(competition.series.all())
    # Before the games, so that a match that ends meanwhile is not seen without them.
    matches = Match.objects.filter(series__in=rows).order_by("number_in_series")
    listed = list(matches.values_list("pk", "series", "number_in_series", "key", "state"))
    winners = defaultdict[int, list[int | None]](list)
    games = Game.objects.filter(match__series__in=rows).order_by("id")
    for match, winner, p1, p2 in games.values_list("match", "winner", "p1", "p2"):
        winners[match].append({"p1": p1, "p2": p2}.get(winner))
    facts = {row.pk: knockout.Facts([], row.no_show_id, row.disqualified) for row in rows}
    for pk, series, number, key, state in listed:
        shown = winners[pk] if state == Match.State.FINISHED else []
        facts[series].matches.append(
            knockout.SeriesMatch(number or 0, key, STATES.get(state, "unplayed"), shown)
        )
    return {row.number: facts[row.pk] for row in rows}


def record_of(competition: Competition) -> Record:
    frozen, series = frozen_standings(competition), bracket_of(competition)
    is_open = competition.stage == Competition.Stage.QUALIFIER
    entrants = field_of(competition).select_related("agent", "entry").defer("latencies")
    return Record(
        slug=competition.ladder.slug,
        name=competition.ladder.name,
        description=competition.description,
        method=METHOD,
        stage=cast(Stage, competition.stage),
        terms=competition.terms,
        locks_at=competition.locks_at,
        closes_at=competition.qualifier_ends_at,
        delay_seconds=round(competition.delay.total_seconds()),
        entrants=[_entry(entrant, getattr(entrant, "entry", None)) for entrant in entrants],
        standings=standings_now(competition, []) if is_open else frozen,
        walkovers=[Walkover(**walkover) for walkover in competition.walkovers],
        series=series,
        champion=knockout.champion(seeds_of(frozen), series),
    )


def _entry(entrant: Entrant, stored: Any) -> Entry:
    return Entry(
        id=entrant.pk,
        name=str(entrant),
        disqualified=(stored and stored.disqualified) or None,
        absent_seconds=round(stored.absence_at(timezone.now())) if stored else 0,
    )
