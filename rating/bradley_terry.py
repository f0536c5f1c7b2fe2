"""Anchored Bradley-Terry ratings on the Elo scale.

Results are held as a matrix: `points[i, j]` is what i scored against j, 1 for a win and 1/2 for a
draw. Strengths are natural logs, so that i beats j with probability expit(s_i - s_j).
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from math import log
from typing import Generic, TypeVar

import choix
import numpy as np
from scipy.sparse.csgraph import breadth_first_order

from rating.intervals import Matrix, covariance, likelihood_interval

ANCHOR_RATING = 1500.0
POINTS_PER_LOG = 400 / log(10)
PRIOR_DRAWS = 1.0

Name = TypeVar("Name", bound=Hashable)


@dataclass(frozen=True, slots=True)
class Record(Generic[Name]):
    """The games between two players, from the first one's side."""

    player: Name
    opponent: Name
    wins: float
    losses: float
    draws: float = 0


@dataclass(frozen=True, slots=True)
class Rating:
    """`low` to `high` is a 95% interval for the gap to the anchor."""

    rating: float
    se: float
    low: float
    high: float


def fit(
    records: Iterable[Record[Name]], anchor: Name, prior: float = PRIOR_DRAWS
) -> dict[Name, Rating]:
    """Rates everyone joined to the anchor by a chain of games, and leaves the others out."""
    names, points = _connected_points(records, anchor)
    if len(names) < 2:
        return {}
    points += _virtual_draws(points, prior) / 2
    strengths = choix.ilsr_pairwise_dense(points, alpha=0.0, max_iter=10_000)
    strengths -= strengths[0]
    spread = covariance(points, strengths)
    ratings = {anchor: Rating(ANCHOR_RATING, 0.0, ANCHOR_RATING, ANCHOR_RATING)}
    for index, name in enumerate(names[1:], 1):
        low, high = likelihood_interval(points, strengths, spread[index], index)
        se = POINTS_PER_LOG * float(np.sqrt(spread[index, index]))
        ratings[name] = Rating(_on_scale(strengths[index]), se, _on_scale(low), _on_scale(high))
    return ratings


def _on_scale(strength: float) -> float:
    return ANCHOR_RATING + POINTS_PER_LOG * float(strength)


def _connected_points(records: Iterable[Record[Name]], anchor: Name) -> tuple[list[Name], Matrix]:
    """The anchor's part of the results, with the anchor first."""
    games = [record for record in records if record.player != record.opponent]
    index = {anchor: 0}
    for record in games:
        index.setdefault(record.player, len(index))
        index.setdefault(record.opponent, len(index))
    points = np.zeros((len(index), len(index)))
    for record in games:
        one, other = index[record.player], index[record.opponent]
        points[one, other] += record.wins + record.draws / 2
        points[other, one] += record.losses + record.draws / 2
    reached = breadth_first_order(points, 0, directed=False, return_predecessors=False)
    names = list(index)
    return [names[i] for i in reached], points[np.ix_(reached, reached)]


def _virtual_draws(points: Matrix, prior: float) -> Matrix:
    """Each player spreads `prior` draws over the opponents it met; a pair takes the larger share.

    That keeps every rating finite, and does not depend on which player is the anchor. Choix's own
    `alpha` adds weight to pairs that never met, so a record's rating would drift as the field grew.
    """
    met = (points + points.T) > 0
    opponents = met.sum(axis=1)
    return np.where(met, prior / np.minimum.outer(opponents, opponents), 0.0)
