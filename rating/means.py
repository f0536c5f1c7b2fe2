"""An interval for the mean of a few bounded scores, such as one for each deal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import t as student


@dataclass(frozen=True, slots=True)
class Mean:
    value: float
    low: float
    high: float


def bounded_mean(scores: Sequence[float], least: float, most: float) -> Mean:
    """Student's 95% interval, with one score added at each bound.

    As in Agresti and Coull's interval, that keeps it honest when few scores happen to agree.
    """
    padded = np.array([*scores, least, most])
    reach = student.ppf(0.975, len(padded) - 1) * padded.std(ddof=1) / np.sqrt(len(padded))
    value, centre = float(np.mean(scores)), padded.mean()
    low, high = min(centre - reach, value), max(centre + reach, value)
    return Mean(value, float(max(low, least)), float(min(high, most)))
