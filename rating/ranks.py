"""Who is stronger than whom, and where the model does not fit. None of it depends on the anchor."""

from collections.abc import Iterable

import numpy as np
from scipy.special import expit, ndtr, xlogy
from scipy.stats import false_discovery_control

from pokeladder.rating.bradley_terry import Fit
from pokeladder.rating.graph import gap_variances
from pokeladder.rating.intervals import Z_95
from pokeladder.rating.results import Floats, Name

FALSE_MARKS = 0.05
# A pair that alone decides its gap has no residual to scale up.
LEAST_FREEDOM = 0.1


def rank_ranges(fit: Fit[Name], ranked: Iterable[Name]) -> dict[Name, tuple[int, int]]:
    """Best and worst: below all who are stronger at 95%, and above all who are weaker."""
    names = [name for name in ranked if name in fit.index]
    ahead = _leads(fit, names, names) > Z_95
    best, worst = 1 + ahead.sum(axis=0), len(names) - ahead.sum(axis=1)
    return {name: (int(best[i]), int(worst[i])) for i, name in enumerate(names)}


def chances_stronger(fit: Fit[Name], players: list[Name], others: list[Name]) -> Floats:
    """A row for each player: the probability that it is stronger than each other."""
    return np.asarray(ndtr(_leads(fit, players, others)))


def _leads(fit: Fit[Name], players: list[Name], others: list[Name]) -> Floats:
    """In standard errors of the gap."""
    rows = np.array([fit.index[name] for name in players], np.intp)[:, None]
    columns = np.array([fit.index[name] for name in others], np.intp)[None, :]
    errors = np.sqrt(gap_variances(fit.covariance, rows, columns))
    return (fit.strengths[rows] - fit.strengths[columns]) / np.where(errors > 0, errors, np.inf)


def misfits(fit: Fit[Name]) -> set[frozenset[Name]]:
    """The pairs whose record the ratings do not explain.

    Each pair's binomial deviance, scaled by its dispersion and by 1 - leverage, is taken as
    chi-squared. Benjamini and Hochberg's rule then keeps false marks to 5% of the marks.
    """
    pairs = fit.pairs
    gaps = fit.strengths[pairs.one] - fit.strengths[pairs.other]
    expected = pairs.games * expit([gaps, -gaps])
    scored = np.array([pairs.points, pairs.games - pairs.points])
    deviances = np.maximum(2 * xlogy(scored, scored / expected).sum(axis=0), 0)
    information = expected.prod(axis=0) / pairs.games
    leverages = information * gap_variances(fit.plain_covariance, pairs.one, pairs.other)
    scales = fit.dispersions * np.maximum(1 - leverages, LEAST_FREEDOM)
    marked = pairs[false_discovery_control(2 * ndtr(-np.sqrt(deviances / scales))) < FALSE_MARKS]
    return {
        frozenset((fit.names[one], fit.names[other]))
        for one, other in zip(marked.one, marked.other, strict=True)
    }
