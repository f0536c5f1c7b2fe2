"""Results, summed for each pair of players: all that a fit needs, in no order.

A game scores 1, 1/2 or 0. A *couple* is two games of one match, counted in both orders, so a match
of n games has n (n - 1). The sums over couples say how far the games of a match go together.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Name = TypeVar("Name", bound=Hashable)
Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]


@dataclass(frozen=True, slots=True)
class Pairs:
    """One entry for each pair that has played, from the side of `one`, the lower index."""

    one: Indexes
    other: Indexes
    games: Floats
    points: Floats
    couples: Floats
    # Over the couples, the sum of the first game's score, and of the two scores' product.
    couple_points: Floats
    couple_products: Floats

    def __getitem__(self, chosen: NDArray[np.bool_]) -> "Pairs":
        return Pairs(*(getattr(self, field.name)[chosen] for field in fields(self)))


@dataclass(frozen=True, slots=True)
class Results(Generic[Name]):
    names: list[Name]
    pairs: Pairs


def from_games(
    players: Sequence[Name],
    opponents: Sequence[Name],
    scores: ArrayLike,
    counts: ArrayLike = 1,
    matches: ArrayLike = -1,
) -> Results[Name]:
    """Games between the same two players with the same number in `matches` are one match.

    Those with a negative number are in none.
    """
    names, player, opponent = _number(players, opponents)
    score = np.where(player < opponent, scores, 1 - np.asarray(scores, float))
    count = np.broadcast_to(np.asarray(counts, float), score.shape)
    keys, pair = np.unique(_pair_keys(player, opponent, len(names)), return_inverse=True)
    sums = [np.bincount(pair, count), np.bincount(pair, count * score)]
    numbers = np.broadcast_to(np.asarray(matches, np.intp), score.shape)
    score, count, in_one = score[numbers >= 0], count[numbers >= 0], numbers >= 0
    found, match = np.unique(numbers[in_one] * len(keys) + pair[in_one], return_inverse=True)
    games, points, squares = (np.bincount(match, count * score**power) for power in range(3))
    for couples in (games * (games - 1), points * (games - 1), points**2 - squares):
        sums.append(np.bincount(found % len(keys), couples, len(keys)))
    return _results(names, keys, sums)


def from_match_totals(totals: Iterable[tuple[Name, Name, float, float, float]]) -> Results[Name]:
    """For matches of two games. Each row is a player, an opponent, their games, the player's
    points, and the sum over the matches of the product of its two scores."""
    rows = list(totals)
    names, player, opponent = _number([row[0] for row in rows], [row[1] for row in rows])
    games, points, products = np.array([row[2:] for row in rows], float).reshape(-1, 3).T
    turned = player > opponent
    products = np.where(turned, games / 2 - points + products, products)
    points = np.where(turned, games - points, points)
    keys, pair = np.unique(_pair_keys(player, opponent, len(names)), return_inverse=True)
    columns = (games, points, games, points, 2 * products)
    return _results(names, keys, [np.bincount(pair, column) for column in columns])


def _number(
    players: Sequence[Name], opponents: Sequence[Name]
) -> tuple[list[Name], Indexes, Indexes]:
    index = {name: n for n, name in enumerate(dict.fromkeys(players) | dict.fromkeys(opponents))}
    player, opponent = (
        np.fromiter(map(index.__getitem__, names), np.intp, len(names))
        for names in (players, opponents)
    )
    return list(index), player, opponent


def _pair_keys(player: Indexes, opponent: Indexes, size: int) -> Indexes:
    return np.asarray(np.minimum(player, opponent) * size + np.maximum(player, opponent))


def _results(names: list[Name], keys: Indexes, sums: Sequence[ArrayLike]) -> Results[Name]:
    one, other = np.divmod(keys, len(names) or 1)
    pairs = Pairs(one, other, *(np.asarray(column, float) for column in sums))
    return Results(names, pairs[(pairs.games > 0) & (one != other)])
