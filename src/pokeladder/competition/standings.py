"""From a qualifier's results to its standings and seeds. Entrants are ids, in order of entry."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations
from typing import Literal

Out = Literal["disqualified", "withdrew"]
# One entrant against another: the two ids, their games, and the first one's points.
Meeting = tuple[int, int, int, float]


@dataclass(frozen=True, slots=True)
class Walkover:
    """Games of a round robin that were not played, because the loser stayed away."""

    winner: int
    loser: int
    games: int


@dataclass(frozen=True, slots=True)
class Standing:
    entrant: int
    seed: int | None
    # The low end of its rating's interval, or its share of the points. None with no game.
    score: float | None
    # Both include its walkovers.
    games: int
    points: float
    out: Out | None


def round_robin(entrants: Sequence[int]) -> list[tuple[int, int]]:
    """Every pair, in an order that keeps all entrants about equally far along."""
    places, count = combinations(range(len(entrants)), 2), len(entrants)
    in_order = sorted(places, key=lambda pair: sum(pair) % count)
    return [(entrants[one], entrants[other]) for one, other in in_order]


def walkovers(
    unplayed: Mapping[tuple[int, int], int], absent: Mapping[int, float], too_long: float
) -> list[Walkover]:
    """A pair's unplayed games are lost by the one that was away for longer, if for too long."""
    found = []
    for pair, games in unplayed.items():
        winner, loser = sorted(pair, key=lambda entrant: absent[entrant])
        if games and absent[loser] >= too_long and absent[loser] > absent[winner]:
            found.append(Walkover(winner, loser, games))
    return found


def standings(
    entrants: Mapping[int, Out | None],
    meetings: Iterable[Meeting],
    given: Iterable[Walkover],
    ratings: Mapping[int, tuple[float, float]] | None,
    top: int,
) -> list[Standing]:
    """Best first. On a ladder, `ratings` has each entrant's low end and rating."""
    struck = {entrant for entrant, out in entrants.items() if out == "disqualified"}
    tables = {entrant: _Table() for entrant in entrants}
    awarded = ((one.winner, one.loser, one.games, float(one.games)) for one in given)
    for one, other, games, points in (*meetings, *awarded):
        for own, rival, won in ((one, other, points), (other, one, games - points)):
            if own in tables and struck.isdisjoint((one, other)):
                tables[own].games[rival] += games
                tables[own].half_points[rival] += round(2 * won)
    keys: Mapping[int, Sequence[float | Fraction]]
    if ratings is None:
        keys = _round_robin_keys({pk: table for pk, table in tables.items() if table.games})
    else:
        keys = {pk: ratings[pk] for pk, table in tables.items() if table.games and pk in ratings}
    # The sort is stable, and so the earlier entry breaks the last tie.
    in_order = sorted(entrants, key=lambda pk: (pk not in keys, [-x for x in keys.get(pk, ())]))
    seeded = [pk for pk in in_order if pk in keys and not entrants[pk]][:top]
    return [
        Standing(
            entrant=pk,
            seed=seeded.index(pk) + 1 if pk in seeded else None,
            score=float(keys[pk][0]) if pk in keys else None,
            games=tables[pk].games.total(),
            points=tables[pk].half_points.total() / 2,
            out=entrants[pk],
        )
        for pk in in_order
    ]


def seeds_of(rows: Iterable[Standing]) -> list[int]:
    return [row.entrant for row in rows if row.seed]


class _Table:
    """One entrant's results, by opponent."""

    def __init__(self) -> None:
        self.games, self.half_points = Counter[int](), Counter[int]()

    def share(self, rivals: Sequence[int]) -> Fraction:
        games = sum(self.games[rival] for rival in rivals)
        points = sum(self.half_points[rival] for rival in rivals)
        return Fraction(points, 2 * games) if games else Fraction(1, 2)


def _round_robin_keys(tables: dict[int, _Table]) -> dict[int, tuple[Fraction, ...]]:
    """Its share of the points; its share against those level with it; then Sonneborn-Berger."""
    shares = {pk: table.share(list(table.games)) for pk, table in tables.items()}
    return {
        pk: (
            shares[pk],
            table.share([rival for rival in table.games if shares.get(rival) == shares[pk]]),
            sum((table.share([r]) * shares.get(r, 0) for r in table.games), Fraction()),
        )
        for pk, table in tables.items()
    }
