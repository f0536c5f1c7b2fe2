"""What one paid entrant's games buy on a new ladder: python -m benchmarks.newcomer

Its true rating is from 900 to 1900. The bots' ratings are fitted with it, from their own games.
"""

import argparse
from dataclasses import dataclass

import numpy as np

from benchmarks.scheduling import BOTS, GAME_CAP, TARGET, bots_games, ladder
from benchmarks.worlds import World
from pokeladder.rating.intervals import Z_95, ratings

LOWEST, HIGHEST, GAMES_WITHOUT_A_CAP = 900, 1900, 40


@dataclass(frozen=True)
class Stop:
    """Means over the entrants, as they stop."""

    games: float
    games_margin: float
    error: float
    error_margin: float
    coverage: float
    bots_games: float


def measure(entrants: int, game_cap: int) -> Stop:
    random, rows = np.random.default_rng(2026), []
    for place in (np.arange(entrants) + 0.5) / entrants:
        strength = LOWEST + (HIGHEST - LOWEST) * place
        world = World(np.append(BOTS, strength), random)
        *_, (games, fitted) = ladder(world, True, game_cap)
        rated = ratings(fitted)[len(BOTS)]
        is_covered = rated.low <= strength <= rated.high
        rows.append((games, (rated.rating - strength) ** 2, is_covered, bots_games(world)))
    played, squared_error, coverage, between_bots = np.mean(rows, axis=0).tolist()
    margins, error = Z_95 * np.std(rows, axis=0) / np.sqrt(entrants), squared_error**0.5
    return Stop(played, margins[0], error, margins[1] / (2 * error), coverage, between_bots)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entrants", type=int, default=500, help="three times as many with no cap")
    entrants = parser.parse_args().entrants
    for title, count, cap in (
        ("With no cap", 3 * entrants, GAMES_WITHOUT_A_CAP),
        (f"To ±{TARGET}", entrants, GAME_CAP),
    ):
        stop = measure(count, cap)
        print(
            f"{title}: {stop.games:.1f} ± {stop.games_margin:.1f} games, an error of "
            f"{stop.error:.1f} ± {stop.error_margin:.1f}, and coverage of {stop.coverage:.1%}. "
            f"The bots have played each other {stop.bots_games:.0f} times.",
            flush=True,
        )
