"""One entrant among the others of its ladder, worked out once for a page or an API answer."""

from dataclasses import dataclass

from pokeladder.ladder.models import Entrant
from pokeladder.ladder.reports.matchups import Matchup, matchups
from pokeladder.ladder.reports.standings import Standing, standings
from pokeladder.ladder.scheduling.planning import Forecast, forecast
from pokeladder.ladder.scheduling.progress import Progress, progress


@dataclass(frozen=True, slots=True)
class Profile:
    progress: Progress
    row: Standing
    forecast: Forecast | None
    # By opponent, in the order of the rows.
    matchups: dict[int, Matchup]
    # The whole ladder.
    entrants: dict[int, Progress]
    rows: list[Standing]


def profile_of(entrant: Entrant) -> Profile:
    entrants = progress(entrant.ladder)
    own, rows = entrants[entrant.pk], standings(entrant.ladder, entrants)
    against = matchups(entrant.ladder, [entrant.pk], (row.id for row in rows))
    return Profile(
        progress=own,
        row=next(row for row in rows if row.id == entrant.pk),
        forecast=forecast(own.entrant, entrants),
        matchups={matchup.opponent: matchup for matchup in against.values()},
        entrants=entrants,
        rows=rows,
    )
