"""Uncertainty of Bradley-Terry strengths, with player 0 held fixed as the anchor."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import expit, log_expit, ndtri

Matrix = NDArray[np.float64]
Vector = NDArray[np.float64]

Z_95 = float(ndtri(0.975))


def covariance(points: Matrix, strengths: Vector) -> Matrix:
    """The inverse of the Fisher information, I_ij = -n_ij p_ij (1 - p_ij)."""
    chances = expit(strengths[:, None] - strengths[None, :])
    weights = (points + points.T) * chances * chances.T
    information = np.diag(weights.sum(axis=1)) - weights
    result = np.zeros(information.shape)
    result[1:, 1:] = np.linalg.inv(information[1:, 1:])
    return result


def likelihood_interval(
    points: Matrix, strengths: Vector, covariances: Vector, player: int
) -> tuple[float, float]:
    """Solves l(best) - l(s) = z^2 / 2 for one player's strength, on each side of its best value.

    The others move with it as their covariance predicts, which approximates the profile likelihood.
    Unlike +-1.96 se, it reaches further on the side that a lopsided record leaves open.
    """
    winners, losers = np.nonzero(points)
    scored = points[winners, losers]
    gaps = strengths[winners] - strengths[losers]
    slopes = (covariances[winners] - covariances[losers]) / covariances[player]
    floor = scored @ log_expit(gaps) - Z_95**2 / 2

    def excess(shift: float) -> float:
        return float(scored @ log_expit(gaps + shift * slopes) - floor)

    def edge(direction: int) -> float:
        reach = direction * Z_95 * float(np.sqrt(covariances[player]))
        while excess(reach) > 0:
            reach *= 2
        return float(strengths[player] + brentq(excess, 0, reach))

    return edge(-1), edge(1)
