"""Ratings on the Elo scale, with 95% intervals for the gap to the anchor."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri

from pokeladder.rating.bradley_terry import ANCHOR_RATING, POINTS_PER_LOG, Fit
from pokeladder.rating.graph import gap_variances
from pokeladder.rating.results import Floats, Indexes, Name

Z_95 = float(ndtri(0.975))
PROVISIONAL_MARGIN = 100
# A pair's likelihood is as good as quadratic while its gap moves by less than this.
SMALL_MOVE = 0.03
MOST_DISTANT_PAIRS = 1000


@dataclass(frozen=True, slots=True)
class Rating:
    rating: float
    se: float
    low: float
    high: float


def margin(low: float, high: float) -> float:
    """The N of an interval of ±N."""
    return (high - low) / 2


def is_provisional(low: float, high: float) -> bool:
    return margin(low, high) > PROVISIONAL_MARGIN


def ratings(fit: Fit[Name] | None) -> dict[Name, Rating]:
    if fit is None:
        return {}
    rated = {}
    for player, pairs in enumerate(_pairs_that_matter(fit)):
        down, up = (0.0, 0.0) if player == fit.anchor else _reaches(fit, player, pairs)
        rating = ANCHOR_RATING + POINTS_PER_LOG * float(fit.strengths[player])
        se = POINTS_PER_LOG * float(np.sqrt(fit.covariance[player, player]))
        low, high = rating + POINTS_PER_LOG * down, rating + POINTS_PER_LOG * up
        rated[fit.names[player]] = Rating(rating, se, low, high)
    return rated


def _pairs_that_matter(fit: Fit[Name]) -> list[Indexes]:
    """For each player: its own pairs, the anchor's, and those whose gaps are least well known."""
    one, other = fit.pairs.one, fit.pairs.other
    shared = (one == fit.anchor) | (other == fit.anchor)
    looseness = gap_variances(fit.plain_covariance, one, other)
    loosest = min(MOST_DISTANT_PAIRS, len(one))
    shared[np.argpartition(-looseness, loosest - 1)[:loosest]] = True
    common, rest = np.flatnonzero(shared), np.flatnonzero(~shared)
    ends = np.concatenate([one[rest], other[rest]])
    sizes = np.bincount(ends, minlength=len(fit.names))
    owned = np.split(np.tile(rest, 2)[np.argsort(ends)], np.cumsum(sizes)[:-1])
    return [np.concatenate([common, own]) for own in owned]


def _reaches(fit: Fit[Name], player: int, pairs: Indexes) -> tuple[float, float]:
    """Solves 2 (l(best) - l(best + x)) = d z^2 for the shift x of one strength, on each side.

    The others move with it as their covariance predicts, which approximates the profile likelihood.
    Unlike ±1.96 se, it reaches further on the side that a lopsided record leaves open. d is the
    design effect: the player's variance over what independent games would give.
    """
    spread = fit.plain_covariance[player]
    variance = spread[player]
    wald = Z_95 * np.sqrt(fit.covariance[player, player])
    slopes = (spread[fit.pairs.one[pairs]] - spread[fit.pairs.other[pairs]]) / variance
    moving = np.abs(slopes) * wald > SMALL_MOVE
    pairs, slopes = pairs[moving], slopes[moving]
    games = fit.pairs.games[pairs]
    gaps = fit.strengths[fit.pairs.one[pairs]] - fit.strengths[fit.pairs.other[pairs]]
    chances, at_best = expit(gaps), np.logaddexp(0, gaps)
    curvature = max(1 / variance - (games * chances * (1 - chances)) @ slopes**2, 0)

    # Newton's method on both sides at once. The loss is convex, so it cannot stray.
    shifts: Floats = np.array([-wald, wald])
    for _ in range(100):
        moves = np.outer(shifts, slopes)
        lost = (np.logaddexp(0, gaps + moves) - at_best - chances * moves) @ games
        excess = lost + curvature * shifts**2 / 2 - wald**2 / variance / 2
        steps = excess / ((expit(gaps + moves) - chances) @ (games * slopes) + curvature * shifts)
        shifts = shifts - steps
        if np.abs(steps).max() < 1e-3 * np.abs(shifts).min():
            break
    return float(shifts[0]), float(shifts[1])
