"""Entrants against each other: their records, and what the ratings make of them."""

from collections.abc import Iterable
from dataclasses import dataclass

from scipy.special import expit

from pokeladder.ladder.models import Ladder
from pokeladder.ladder.results.fitting import current_fit
from pokeladder.rating.ranks import chances_stronger, misfits


@dataclass(frozen=True, slots=True)
class Matchup:
    """From the entrant's side. The model's figures are None unless both are rated."""

    entrant: int
    opponent: int
    wins: int
    losses: int
    draws: int
    win_rate: float | None
    expected_win_rate: float | None
    probability_stronger: float | None
    # Whether the record is further from the expected one than chance explains.
    misfit: bool


def matchups(
    ladder: Ladder, entrants: Iterable[int], opponents: Iterable[int]
) -> dict[tuple[int, int], Matchup]:
    rows, columns, records = list(entrants), list(opponents), {}
    totals = ladder.pairs.values_list("entrant", "opponent", "wins", "losses", "draws")
    for one, other, wins, losses, draws in totals:
        records[one, other], records[other, one] = (wins, losses, draws), (losses, wins, draws)
    modelled, marked = {}, set()
    if fit := current_fit(ladder):
        rated, others = ([pk for pk in pks if pk in fit.index] for pks in (rows, columns))
        marked = misfits(fit)
        for one, chances in zip(rated, chances_stronger(fit, rated, others), strict=True):
            for other, chance in zip(others, chances, strict=True):
                gap = fit.strengths[fit.index[one]] - fit.strengths[fit.index[other]]
                modelled[one, other] = float(expit(gap)), float(chance)

    def matchup(one: int, other: int) -> Matchup:
        wins, losses, draws = record = records.get((one, other), (0, 0, 0))
        rate = (wins + draws / 2) / sum(record) if any(record) else None
        expected, stronger = modelled.get((one, other), (None, None))
        misfit = frozenset((one, other)) in marked
        return Matchup(one, other, wins, losses, draws, rate, expected, stronger, misfit)

    return {(one, other): matchup(one, other) for one in rows for other in columns if one != other}
