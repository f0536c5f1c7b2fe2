"""Reads what is stored of a competition, and gives it to the rules."""

from collections import defaultdict
from typing import Any, Literal, cast

from django.db.models import QuerySet
from django.utils import timezone
from pydantic import TypeAdapter

from pokeladder.competition import knockout
from pokeladder.competition.record import METHOD, Entry, Record, Stage
from pokeladder.competition.standings import Standing, Walkover, seeds_of
from pokeladder.ladder.models import Competition, Entrant, Game, Match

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
    standings, series = frozen_standings(competition), bracket_of(competition)
    entrants = field_of(competition).select_related("agent__owner", "entry").defer("latencies")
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
        standings=standings,
        walkovers=[Walkover(**walkover) for walkover in competition.walkovers],
        series=series,
        champion=knockout.champion(seeds_of(standings), series),
    )


def _entry(entrant: Entrant, stored: Any) -> Entry:
    owner = entrant.agent.owner
    return Entry(
        id=entrant.pk,
        name=str(entrant),
        owner=owner.username if owner else None,
        disqualified=(stored and stored.disqualified) or None,
        absent_seconds=round(stored.absence_at(timezone.now())) if stored else 0,
    )
