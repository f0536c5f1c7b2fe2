"""Queues the matches that each series of a knockout needs, and stores the rulings on it."""

from datetime import datetime
from math import inf

from pokeladder.competition import knockout
from pokeladder.competition.standings import seeds_of
from pokeladder.ladder.competitions.attendance import take_attendance, unplayed, withdraw
from pokeladder.ladder.competitions.results import bracket_of, frozen_standings
from pokeladder.ladder.models import Competition, Entry, Match, Series

# After a round robin's deals, and before those that a ladder's planner takes.
FIRST_DEAL = 1000


def look(competition: Competition, now: datetime) -> None:
    bracket = bracket_of(competition)
    # A ruling can open the next series, which may call for one of its own.
    while [one for one in bracket if one.is_being_played and _tend(competition, one, now)]:
        bracket = bracket_of(competition)
    being_played = [series.number for series in bracket if series.is_being_played]
    withdraw(unplayed(competition).exclude(series__number__in=being_played))
    take_attendance(competition, now)
    if not being_played and not unplayed(competition).exists():
        competition.stage = Competition.Stage.ENDED
        competition.save(update_fields=["stage"])


def _tend(competition: Competition, series: knockout.Series, now: datetime) -> bool:
    """Whether it made a ruling."""
    seeds = seeds_of(frozen_standings(competition))
    seated = competition.entries.filter(entrant__in=series.entrants)
    row, is_new = Series.objects.get_or_create(competition=competition, number=series.number)
    if is_new:
        seated.update(absent_seconds=0, absent_since=None)
    higher, lower = sorted(
        seated.select_related("entrant__agent"), key=lambda entry: seeds.index(entry.entrant_id)
    )
    if disqualified := [entry.entrant_id for entry in (higher, lower) if entry.disqualified]:
        row.disqualified = disqualified
        row.save(update_fields=["disqualified"])
        return True
    # If both have been away for as long, it is the lower seed that goes out.
    absentee = max((lower, higher), key=lambda entry: _absence(entry, now))
    if _absence(absentee, now) < competition.patience_seconds:
        _queue(row, series, higher, lower)
        return False
    # The begun matches end first, since their games may yet decide it.
    withdraw(row.matches.all())
    if row.matches.filter(state__in=Match.UNPLAYED).exists():
        return False
    row.no_show = absentee.entrant
    row.save(update_fields=["no_show"])
    return True


def _absence(entry: Entry, now: datetime) -> float:
    """One that is retired or deleted will not be back."""
    return inf if entry.entrant.retired else entry.absence_at(now)


def _queue(row: Series, series: knockout.Series, higher: Entry, lower: Entry) -> None:
    had = {match.number for match in series.matches}
    Match.objects.bulk_create(
        Match(
            ladder_id=row.competition.ladder_id,
            series=row,
            number_in_series=number,
            first=higher.entrant,
            second=lower.entrant,
            deal=FIRST_DEAL + number,
            lane=Match.Lane.of(higher.entrant.agent, lower.entrant.agent),
        )
        for number in knockout.matches_wanted(series, row.competition.best_of)
        if number not in had
    )
