"""Is NEW stronger than OLD? A test that may be looked at after every trial, and stopped at any.

A trial gives a value from 0 to 1, with mean 1/2 if the two are equal. For each candidate mean m, a
gambler stakes a fixed share of their wealth on every trial coming out above m, and another on
below. If m is true no such bet gains on average, so by Ville's inequality the chance that either
ever reaches 2 / alpha is at most alpha. The means not yet ruled out are the interval (Waudby-Smith
and Ramdas, "Estimating means of bounded random variables by betting"). As in Fishtest's
pentanomial test the unit is a whole match, so its games may depend on each other in any way.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from math import inf, log
from typing import Literal

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from pokeladder.rating.bradley_terry import POINTS_PER_LOG

ALPHA = 0.05
# Wealth is the mean over these stakes: small ones find small gaps, and large ones end a rout early.
STAKES = np.array([0.1, 0.2, 0.3, 0.45, 0.65, 0.9])
FARTHEST_POINTS = 4000.0
EDGE = 1e-9

Verdict = Literal["above", "below"]


@dataclass(frozen=True, slots=True)
class Difference:
    """NEW less OLD, in rating points. An end that the games leave open is infinite."""

    points: float
    low: float
    high: float


class Comparison:
    """Takes trials of one kind, in the order in which they were begun."""

    def __init__(self) -> None:
        self._values: Counter[float] = Counter()
        self._panel: defaultdict[Hashable, list[float]] = defaultdict(lambda: [0.0, 0.0])

    @property
    def trials(self) -> int:
        return self._values.total()

    def add_match(self, new: float) -> None:
        """NEW's share of the points in a match against OLD."""
        self._values[new] += 1

    def add_deal(self, opponent: Hashable, old: float, new: float) -> None:
        """The share of the points that each took from an opponent that was drawn at random."""
        self._values[(1 + new - old) / 2] += 1
        self._panel[opponent][0] += 1
        self._panel[opponent][1] += (old + new) / 2

    def verdict(self, floor: float, ceiling: float) -> Verdict | None:
        """Whether the difference is known to be above `floor`, or else below `ceiling`."""
        if self._evidence(self._mean_at(floor), 1) >= 0:
            return "above"
        return "below" if self._evidence(self._mean_at(ceiling), -1) >= 0 else None

    def difference(self) -> Difference:
        # With one virtual even game, as on the ladder, so that a rout has a finite estimate.
        mean = (sum(v * n for v, n in self._values.items()) + 0.25) / (self.trials + 0.5)
        low, high = (self._points_at(self._bound(side)) for side in (1, -1))
        points = np.clip(self._points_at(mean), -FARTHEST_POINTS, FARTHEST_POINTS)
        return Difference(float(np.clip(points, low, high)), low, high)

    def _evidence(self, mean: float, side: int) -> float:
        """At least 0 once the bets on this side of `mean` have ruled it out."""
        values = np.fromiter(self._values, float)
        odds = values / mean if side > 0 else (1 - values) / (1 - mean)
        wealth = np.log1p(np.outer(STAKES, odds - 1)) @ np.fromiter(self._values.values(), float)
        return float(np.logaddexp.reduce(wealth)) - log(len(STAKES) * 2 / ALPHA)

    def _bound(self, side: int) -> float:
        if self._evidence(EDGE if side > 0 else 1 - EDGE, side) < 0:
            return 0.0 if side > 0 else 1.0
        return float(brentq(self._evidence, EDGE, 1 - EDGE, args=(side,)))

    def _mean_at(self, points: float) -> float:
        """The mean of a trial if NEW is this far ahead."""
        if not self._panel:
            return float(expit(points / POINTS_PER_LOG))
        # Against each opponent, the two scores that have the observed mean m and these log odds
        # apart differ by the d that solves t d^2 - 2 d + 4 t m (1 - m) = 0, for t = tanh(gap / 2).
        deals, scored = np.array(list(self._panel.values())).T
        means, t = (scored + 0.125) / (deals + 0.25), np.tanh(points / POINTS_PER_LOG / 2)
        spread = 4 * means * (1 - means)
        leads = t * spread / (1 + np.sqrt(1 - t**2 * spread))
        return float(1 + np.average(leads, weights=deals)) / 2

    def _points_at(self, mean: float) -> float:
        if not self._panel:
            return POINTS_PER_LOG * float(logit(mean))
        if not self._mean_at(-FARTHEST_POINTS) < mean < self._mean_at(FARTHEST_POINTS):
            return inf if mean > 0.5 else -inf
        return float(brentq(lambda x: self._mean_at(x) - mean, -FARTHEST_POINTS, FARTHEST_POINTS))
