"""Does `crossplay --precision` bias a rating? Simulates its rounds, and a fixed number of games."""

import argparse
from collections import defaultdict
from itertools import combinations
from math import sqrt

import numpy as np
from scipy.special import expit

from pokeladder.files.result_tables import Table
from pokeladder.rating.bradley_terry import ANCHOR_RATING, POINTS_PER_LOG, fit
from pokeladder.rating.intervals import Rating, ratings
from pokeladder.series.crossplay.rounds import rounds

# Points above the first, which is the anchor.
FIELDS = [(0, 0), (0, 200), (0, 400), (0, -300, 100, 250)]
MOST_GAMES = 2000

Games = dict[tuple[str, str], dict[int, float]]


def simulate(
    field: tuple[int, ...], points: float, rng: np.random.Generator, games: int | None = None
) -> tuple[dict[str, Rating], float]:
    """The ratings, and a pair's mean games. With `games`, each pair plays that many instead."""
    pairs = [*combinations(map(str, range(len(field))), 2)]
    scores: Games = defaultdict(dict)
    plan = [(pairs, games)] if games else rounds(pairs, scores, "0", points, MOST_GAMES)
    for playing, wanted in plan:
        for one, other in playing:
            chance = expit((field[int(one)] - field[int(other)]) / POINTS_PER_LOG)
            numbers = range(len(scores[one, other]) + 1, wanted + 1)
            wins = rng.random(len(numbers)) < chance
            scores[one, other].update(zip(numbers, map(float, wins), strict=True))
    table = Table()
    for pair, played in scores.items():
        for number, score in played.items():
            table.add(*pair, score, 1, str((number - 1) // 2))
    return ratings(fit(table.results(), "0")), len(table.scores) / len(pairs)


def describe(field: tuple[int, ...], runs: list[dict[str, Rating]]) -> str:
    """Of the last agent, which is the strongest."""
    found, truth = [run[str(len(field) - 1)] for run in runs], ANCHOR_RATING + field[-1]
    errors = np.array([one.rating - truth for one in found])
    covered = np.mean([one.low <= truth <= one.high for one in found])
    return f"{errors.mean():+.1f} ±{1.96 * errors.std() / sqrt(len(runs)):.1f} | {covered:.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--precision", type=float, default=50)
    arguments, rng = parser.parse_args(), np.random.default_rng(1)
    for field in FIELDS:
        stopped = [simulate(field, arguments.precision, rng) for _ in range(arguments.runs)]
        games = 2 * round(np.mean([games for _, games in stopped]) / 2)
        fixed = [simulate(field, 0, rng, games)[0] for _ in stopped]
        cells = describe(field, [rated for rated, _ in stopped]), describe(field, fixed)
        print(f"| {', '.join(map(str, field))} | {games} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
