"""Anchored Bradley-Terry strengths, and their covariance.

Strengths are natural logs, so that i beats j with probability expit(s_i - s_j). Players are
numbered by their place in `names`, and the anchor's strength is 0. choix estimates the strengths.
This module adds what it lacks: draws, the prior, the last digits and the covariance.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import log
from typing import Generic

import numpy as np
from scipy.special import expit

from pokeladder.rating.graph import Blocks, group_of_each, laplacian
from pokeladder.rating.results import Floats, Name, Pairs, Results

ANCHOR_RATING = 1500.0
POINTS_PER_LOG = 400 / log(10)
PRIOR_DRAWS = 1.0
# A correlation within matches starts from this much evidence for its prior: 4 matches at even odds.
PRIOR_COUPLE_WEIGHT = 2.0
# choix takes about 10 rounds on a ladder's results, and up to 30 on sparse ones.
MOST_ROUNDS = 50
MOST_STEPS = 500
SETTLED = 1e-5


class NoFiniteFit(Exception):
    """Without a prior, these players won, or lost, every game against the rest."""

    def __init__(self, names: list[object]) -> None:
        super().__init__(names)
        self.names = names


@dataclass(frozen=True, eq=False)
class Fit(Generic[Name]):
    names: list[Name]
    anchor: int
    # Their games and points include the virtual draws.
    pairs: Pairs
    strengths: Floats
    # For each pair, the variance of its points over what independent games would give.
    dispersions: Floats
    covariance: Floats
    # What the covariance would be if all games were independent.
    plain_covariance: Floats

    @cached_property
    def index(self) -> dict[Name, int]:
        return {name: place for place, name in enumerate(self.names)}


def fit(results: Results[Name], anchor: Name, prior: float = PRIOR_DRAWS) -> Fit[Name] | None:
    """Fits everyone joined to the anchor by a chain of games. None if nobody is."""
    if anchor not in results.names:
        return None
    names, played = _joined_to(results, results.names.index(anchor))
    if len(names) < 2:
        return None
    size, origin = len(names), names.index(anchor)
    if not prior:
        _require_finite(names, played)
    blocks = Blocks(played, size)
    # Each player spreads its draws over its opponents, and a pair takes the larger share. Weight
    # on pairs that never met would make a rating drift as the field grew.
    draws = prior / blocks.totals(np.ones(len(played.games))).min(axis=0)
    pairs = replace(played, games=played.games + draws, points=played.points + draws / 2)

    strengths = _finish(_estimate(pairs, size), pairs, origin)
    gaps = strengths[pairs.one] - strengths[pairs.other]
    information = pairs.games * expit(gaps) * expit(-gaps)
    dispersions = 1 + _correlations(pairs, gaps, blocks) * pairs.couples / pairs.games
    plain = _anchored_inverse(laplacian(pairs, information, size), origin)
    # The sandwich estimator, with the match as the cluster.
    covariance = plain + plain @ laplacian(pairs, information * (dispersions - 1), size) @ plain
    return Fit(names, origin, pairs, strengths, dispersions, covariance, plain)


def _estimate(pairs: Pairs, size: int) -> Floats:
    """By choix's iterative Luce spectral ranking, or all level where that breaks down.

    It works on exp(strength), so a long chain of routs can exhaust its precision or its rounds.
    """
    # Imported here, since it takes a second, and most who import this module fit nothing.
    import choix

    wins = np.zeros((size, size))
    wins[pairs.one, pairs.other] = pairs.points
    wins[pairs.other, pairs.one] = pairs.games - pairs.points
    try:
        # Left to itself, it would go through all its rounds on NaN.
        with np.errstate(all="raise", under="ignore"):
            # Its own prior, alpha, would put weight on pairs that never met.
            return choix.ilsr_pairwise_dense(wins, alpha=0, max_iter=MOST_ROUNDS)
    except (FloatingPointError, RuntimeError, ValueError):
        return np.zeros(size)


def _finish(estimate: Floats, pairs: Pairs, anchor: int) -> Floats:
    """Newton's method. Where choix has settled, one step checks it and gives the last digits.

    A step that would move some gap by m is scaled by log(1 + m) / m, which for a logistic
    likelihood always gains.
    """
    strengths, size = estimate - estimate[anchor], len(estimate)
    for _ in range(MOST_STEPS):
        gaps = strengths[pairs.one] - strengths[pairs.other]
        wins, losses = expit(gaps), expit(-gaps)
        surplus = pairs.points * losses - (pairs.games - pairs.points) * wins
        gradient = np.bincount(pairs.one, surplus, size) - np.bincount(pairs.other, surplus, size)
        gradient[anchor] = 0
        information = _anchored(laplacian(pairs, pairs.games * wins * losses, size), anchor)
        step = np.linalg.solve(information, gradient)
        move = np.abs(step[pairs.one] - step[pairs.other]).max()
        if move < SETTLED:
            return np.asarray(strengths + step)
        strengths += step * np.log1p(move) / move
    raise ArithmeticError("the ratings did not settle")


def _joined_to(results: Results[Name], anchor: int) -> tuple[list[Name], Pairs]:
    pairs = results.pairs
    groups = group_of_each(pairs.one, pairs.other, len(results.names), both_ways=False)
    joined = groups == groups[anchor]
    pairs, places = pairs[joined[pairs.one]], np.cumsum(joined) - 1
    names = [name for name, kept in zip(results.names, joined, strict=True) if kept]
    return names, replace(pairs, one=places[pairs.one], other=places[pairs.other])


def _require_finite(names: list[Name], pairs: Pairs) -> None:
    scored, conceded = pairs.points > 0, pairs.points < pairs.games
    scorers = np.concatenate([pairs.one[scored], pairs.other[conceded]])
    victims = np.concatenate([pairs.other[scored], pairs.one[conceded]])
    groups = group_of_each(scorers, victims, len(names), both_ways=True)
    across = groups[scorers] != groups[victims]
    if across.any():
        extremes = np.setxor1d(groups[scorers[across]], groups[victims[across]])
        smallest = extremes[np.bincount(groups)[extremes].argmin()]
        raise NoFiniteFit([names[i] for i in np.flatnonzero(groups == smallest)])


def _correlations(pairs: Pairs, gaps: Floats, blocks: Blocks) -> Floats:
    """Between two games of one match: the sum of (a - p)(b - p) over couples, over that of pq.

    A pair's own estimate is drawn toward that of its players' other pairs, whichever is higher,
    and those toward 0. So a few matches borrow evidence, and equal bots that split every match
    (a correlation of -1) keep some variance.
    """
    chances = expit(gaps)
    products = (
        pairs.couple_products - 2 * chances * pairs.couple_points + chances**2 * pairs.couples
    )
    weights = pairs.couples * chances * expit(-gaps)
    # The evidence is in the number of matches, however long they are.
    others = np.maximum(pairs.couples / pairs.games, 1)
    prior = PRIOR_COUPLE_WEIGHT * others * (others + 1) / 2
    elsewhere = (blocks.totals(products) - products) / (blocks.totals(weights) - weights + prior)
    correlations = (products + prior * elsewhere.max(axis=0)) / (weights + prior)
    # A pair keeps the variance of one game at least. Over a long match the fit itself cancels the
    # residuals, which must not be taken for games that offset each other.
    least = (np.minimum(1, pairs.games / 2) - pairs.games) / np.maximum(pairs.couples, 1)
    return np.asarray(np.clip(correlations, np.where(others > 1, 0, least), 1))


def _anchored(information: Floats, anchor: int) -> Floats:
    information[anchor] = information[:, anchor] = 0
    information[anchor, anchor] = 1
    return information


def _anchored_inverse(information: Floats, anchor: int) -> Floats:
    inverse = np.asarray(np.linalg.inv(_anchored(information, anchor)), float)
    inverse[anchor] = inverse[:, anchor] = 0
    return inverse
