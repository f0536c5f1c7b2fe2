"""Fits the hybrid harness's calibrated gate, and tries it on held-out games.

    python -m benchmarks.fit_gate [--write]

Judging the positions takes about 25 minutes, so they are kept in a file between runs.
"""

import argparse
import asyncio
import json
import pickle
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from benchmarks.gate_positions import FORMATS, Position, positions
from pokeladder.bots.harnesses.gates import WEIGHTS
from pokeladder.bots.models.spec import DEFAULT_THRESHOLDS
from pokeladder.rating.results import Floats, Indexes

KINDS = ("singles", "doubles")
GAMES = 520
# A normal prior on each weight, of this precision.
PENALTY = 2.0
BINS = (0, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1)


def is_held_out(position: Position) -> bool:
    """Every third game of each format."""
    return position.game // len(FORMATS) % 3 == 0


def features(sample: list[Position]) -> Floats:
    return np.array([list(position.ranking.features.values()) for position in sample])


def fit(sample: list[Position], prior: Floats | float = 0) -> Floats:
    """Logistic regression."""
    x, signs = features(sample), np.array([-1 if p.is_mistake else 1 for p in sample])

    def loss(weights: Floats) -> float:
        return float(
            PENALTY / 2 * ((weights - prior) ** 2).sum() - log_expit(signs * (x @ weights)).sum()
        )

    return np.asarray(minimize(loss, np.zeros(x.shape[1])).x.round(3))


def caught(mistakes: Floats, doubt: Floats, calls: int) -> float:
    """The share of mistakes among the `calls` most doubtful positions, ties shared evenly."""
    edge = np.sort(doubt)[-calls]
    above, tied = doubt > edge, doubt == edge
    return float(mistakes[above].sum() + (calls - above.sum()) * mistakes[tied].mean()) / float(
        mistakes.sum()
    )


def report(held_out: list[Position], chances: Floats) -> None:
    mistakes = np.array([position.is_mistake for position in held_out], float)
    print(f"{len(held_out)} held-out positions, {mistakes.mean():.1%} of them mistakes\n")
    print("| predicted | positions | mean prediction | first choice was best |")
    for low, high in pairwise(BINS):
        if (inside := (low < chances) & (chances <= high)).any():
            shares = f"{chances[inside].mean():.1%} | {1 - mistakes[inside].mean():.1%}"
            print(f"| {low:.0%} to {high:.0%} | {inside.sum()} | {shares} |")

    gaps = np.array([position.ranking.gap for position in held_out])
    loaded = np.array([position.ranking.loaded for position in held_out])
    games = np.array([position.game for position in held_out])
    by_game = [np.flatnonzero(games == game) for game in np.unique(games)]
    random = np.random.default_rng(2026)
    resamples = [
        np.concatenate([by_game[i] for i in random.integers(len(by_game), size=len(by_game))])
        for _ in range(1000)
    ]
    print("\n| fixed gate | calls | it catches | calibrated catches | difference, 95% interval |")
    fixed = {
        f"gap under {g}, or loaded": (gaps < g) | loaded
        for g in (0, DEFAULT_THRESHOLDS["gap"], 0.15)
    }
    fixed |= {f"gap under {g} alone": gaps < g for g in (0.02, 0.05, 0.15)}
    for name, asks in fixed.items():

        def both(rows: Indexes | slice, asks: Floats = asks) -> tuple[float, float]:
            theirs = float(mistakes[rows] @ asks[rows] / mistakes[rows].sum())
            return theirs, caught(mistakes[rows], -chances[rows], int(asks[rows].sum()))

        theirs, ours = both(slice(None))
        low, high = 100 * np.quantile(
            [np.diff(both(rows))[0] for rows in resamples], [0.025, 0.975]
        )
        print(
            f"| {name} | {asks.mean():.0%} | {theirs:.1%} | {ours:.1%} "
            f"| {low:+.1f} to {high:+.1f} |"
        )
    asks = chances < DEFAULT_THRESHOLDS["calibrated"]
    print(
        f"\nAt its default it asks in {asks.mean():.0%} "
        f"and catches {mistakes @ asks / mistakes.sum():.0%}."
    )


async def judge() -> list[Position]:
    return [position async for position in positions(range(GAMES))]


def main(kept: Path, write: bool) -> None:
    if not kept.exists():
        kept.write_bytes(pickle.dumps(asyncio.run(judge())))
    judged: list[Position] = pickle.loads(kept.read_bytes())
    training = [position for position in judged if not is_held_out(position)]
    held_out = [position for position in judged if is_held_out(position)]
    # Each kind's weights are drawn toward those of both together.
    shared = fit(training)
    weights = {kind: fit([p for p in training if p.ranking.kind == kind], shared) for kind in KINDS}
    print(f"Fitted on {len(training)} positions")
    logits = [
        row @ weights[p.ranking.kind] for row, p in zip(features(held_out), held_out, strict=True)
    ]
    report(held_out, expit(np.array(logits)))
    if write:
        names = judged[0].ranking.features
        named = {kind: dict(zip(names, weights[kind].tolist(), strict=True)) for kind in KINDS}
        WEIGHTS.write_text(json.dumps(named, indent=2) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kept", type=Path, default=Path("gate-positions.pickle"))
    parser.add_argument("--write", action="store_true", help="replace the gate's weights")
    main(**vars(parser.parse_args()))
