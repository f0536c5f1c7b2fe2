"""A fit with intervals, timed beside evalica's and arena-rank's on the same games.

    python -m venv /tmp/peers
    /tmp/peers/bin/pip install evalica==0.4.2 arena-rank==0.1.1 choix==0.4.1
    PYTHONPATH=src /tmp/peers/bin/python -m benchmarks.refit_speed

They have an environment of their own because arena-rank pins another numpy. Each is given names and
winners, game by game, in the form that it takes, and its best time of three counts. CPU time
is that of all its threads.
"""

import argparse
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from scipy.special import expit

from pokeladder.rating.bradley_terry import POINTS_PER_LOG, fit
from pokeladder.rating.intervals import ratings
from pokeladder.rating.results import from_games

# Far too few for a real interval, which only flatters evalica: its default is 1,000.
RESAMPLES = 10
Estimates = dict[str, float]


def main(games: int, entrants: int) -> None:
    evalica, pandas = import_module("evalica"), import_module("pandas")
    arena = import_module("arena_rank.models.bradley_terry")

    random = np.random.default_rng(2026)
    strengths = random.uniform(0, 1000, entrants) / POINTS_PER_LOG
    one = random.integers(entrants, size=games // 2)
    other = (one + random.integers(1, entrants, size=len(one))) % entrants
    one, other, matches = (np.repeat(column, 2) for column in (one, other, np.arange(len(one))))
    won = random.random(len(one)) < expit(strengths[one] - strengths[other])
    names = [f"agent {number}" for number in range(entrants)]
    players, opponents = ([names[number] for number in column] for column in (one, other))
    winners = [evalica.Winner.X if first else evalica.Winner.Y for first in won]
    frame = pandas.DataFrame({"model_a": players, "model_b": opponents})
    frame["winner"] = np.where(won, "model_a", "model_b")

    def ours(prior: float) -> Estimates:
        results = from_games(players, opponents, won, matches=matches)
        return {name: r.rating for name, r in ratings(fit(results, names[0], prior)).items()}

    def with_evalica() -> Estimates:
        found = evalica.bootstrap(
            evalica.bradley_terry,
            *(players, opponents, winners),
            n_resamples=RESAMPLES,
            bootstrap_method="percentile",
        )
        return dict(POINTS_PER_LOG * np.log(found.result.scores))

    def with_arena_rank() -> Estimates:
        dataset = arena.PairDataset.from_pandas(frame)
        found: Any = arena.BradleyTerry(entrants).compute_ratings_and_cis(dataset)
        np.asarray(found["rating_upper"])  # JAX computes lazily.
        return dict(zip(found["competitors"], np.asarray(found["ratings"]), strict=True))

    contenders: dict[str, Callable[[], Estimates]] = {
        "pokeladder, `--prior 0`": lambda: ours(0),
        "pokeladder": lambda: ours(1),
        "arena-rank, sandwich intervals": with_arena_rank,
        f"evalica, {RESAMPLES} bootstrap resamples": with_evalica,
    }
    plain = ours(0)
    print("| fit with intervals | seconds | CPU seconds | most points from the first |")
    for name, contender in contenders.items():
        times = []
        for _ in range(3):
            started = time.perf_counter(), time.process_time()
            estimates = contender()
            times.append(np.subtract((time.perf_counter(), time.process_time()), started))
        seconds, cpu = np.min(times, axis=0)
        differences = np.array([estimates[player] - plain[player] for player in names])
        largest = np.abs(differences - differences.mean()).max()
        print(f"| {name} | {seconds:.2f} | {cpu:.2f} | {largest:.3f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--games", type=int, default=1_000_000)
    parser.add_argument("--entrants", type=int, default=1000)
    main(**vars(parser.parse_args()))
