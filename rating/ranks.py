"""Who is stronger than whom, and where the model does not fit. None of it depends on the anchor."""

from collections.abc import Iterable

import numpy as np
from scipy.special import expit, ndtr, xlogy
from scipy.stats import false_discovery_control

from pokeladder.rating import bradley_terry
from pokeladder.rating.bradley_terry import Fit
from pokeladder.rating.graph import gap_variances
from pokeladder.rating.intervals import Z_95
from pokeladder.rating.results import Floats, Name, Results

FALSE_MARKS = 0.05
# In standard errors. Chance passes it for 1 player in 100.
DISAGREEMENT = 2.58
# Players within this share of the worst disagreement are flagged together, as two accomplices are.
NEARLY_THE_WORST = 0.75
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


def disagreeing(fit: Fit[Name], references: Iterable[Name]) -> set[Name]:
    """The players whose results against the references tell another story than their others.

    The worst are flagged first, and the rest judged without them, so that a victim is not flagged.
    """
    bots, flagged, rest = set(references), set[Name](), fit
    while (scores := _disagreements(rest, bots)).max() > DISAGREEMENT:
        is_worst = scores > max(DISAGREEMENT, NEARLY_THE_WORST * scores.max())
        flagged |= {rest.names[i] for i in np.flatnonzero(is_worst)}
        pairs = rest.pairs[~is_worst[rest.pairs.one] & ~is_worst[rest.pairs.other]]
        # These pairs hold the prior's draws already. A bot is the anchor, since none is flagged.
        bot = next(name for name in rest.names if name in bots)
        if not (refitted := bradley_terry.fit(Results(rest.names, pairs), bot, prior=0)):
            break
        rest = refitted
    return flagged


def _disagreements(fit: Fit[Name], references: set[Name]) -> Floats:
    """For each player, in standard errors.

    Rao's score test for an edge that a player has against the references alone: its surplus of
    points there, over that surplus's deviation once all the strengths have been fitted.
    """
    pairs, size = fit.pairs, len(fit.names)
    is_reference = np.isin(np.arange(size), [fit.index[r] for r in references if r in fit.index])
    across = is_reference[pairs.one] != is_reference[pairs.other]
    pairs, dispersions = pairs[across], fit.dispersions[across]
    is_turned = is_reference[pairs.one]
    player, reference = np.where(is_turned, [pairs.other, pairs.one], [pairs.one, pairs.other])
    chances = expit(fit.strengths[player] - fit.strengths[reference])
    points = np.where(is_turned, pairs.games - pairs.points, pairs.points)
    weights = pairs.games * chances * (1 - chances)
    surplus = np.bincount(player, points - pairs.games * chances, size)
    information = np.bincount(player, weights, size)
    # Row i: how player i's surplus answers to each strength.
    slopes = np.diag(information).astype(float)
    slopes[player, reference] = -weights
    free = information - (slopes @ fit.plain_covariance * slopes).sum(axis=1)
    dispersion = np.bincount(player, weights * dispersions, size) / np.maximum(information, 1e-9)
    deviations = np.sqrt(np.maximum(dispersion, 1) * np.maximum(free, LEAST_FREEDOM))
    return np.asarray(np.abs(surplus) / deviations)
