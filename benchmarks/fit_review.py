"""Fits a review's chance to win, and tries it on games that it was not fitted on.

    python -m benchmarks.fit_review [--write] [--kept FOLDER] [--others FORMAT...]

It always refits, and says how far the product's weights are from the new ones. It then measures
the product's, which with --write are the new ones. The games are seeded, and kept between runs.
"""

import argparse
import asyncio
import json
from contextlib import aclosing
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from benchmarks import review_games as games
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.bots.review.chances import FITTED, estimate, features, fitted, kind_of, survey
from pokeladder.bots.review.game import Review, go_through
from pokeladder.bots.review.summary import HABITS, tally
from pokeladder.rating.results import Floats

# A normal prior on each weight, of this precision. A game's turns are far from independent.
PENALTY = 4.0
BINS = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)
RESAMPLES = 2000


@dataclass(frozen=True, slots=True)
class Tried:
    log: GameLog
    chances: list[float]
    material: list[float]


def logistic(x: Floats, won: Floats) -> Floats:
    def loss(weights: Floats) -> tuple[float, Floats]:
        logits = x @ weights
        likelihood = won @ log_expit(logits) + (1 - won) @ log_expit(-logits)
        slope = x.T @ (expit(logits) - won) + PENALTY * weights
        return float(PENALTY / 2 * weights @ weights - likelihood), slope

    return np.asarray(minimize(loss, np.zeros(x.shape[1]), jac=True).x.round(3))


async def refit(simulator: Simulator, logs: list[GameLog]) -> list[dict[str, float]]:
    """The weights, and for comparison those of material alone."""
    rows, won = [], []
    for log in logs:
        turns = await survey(simulator, log)
        rows += [features(turn.measures, turn.care) for turn in turns]
        won += [log.points_for("p1")] * len(turns)
    fits = []
    for names in (list(rows[0]), [name for name in rows[0] if name.startswith("material")]):
        found = logistic(np.array([[row[name] for name in names] for row in rows]), np.array(won))
        fits.append(dict.fromkeys(rows[0], 0.0) | dict(zip(names, found.tolist(), strict=True)))
    return fits


async def habits_of_lookahead(simulator: Simulator, logs: list[GameLog]) -> dict[str, list[int]]:
    seated = [
        (Review(log.game_id, habits=(await go_through(simulator, log))[0]), player.side)
        for log in logs
        for player in log.players
        if player.name == "lookahead"
    ]
    return {habit: [*tally(seated, habit)] for habit in HABITS}


def brier_row(name: str, sample: list[Tried]) -> str:
    """Over turns. Its interval is from resampling whole matches."""
    by_match: dict[str, Floats] = {}
    for game in sample:
        errors = (np.array([game.chances, game.material]) - game.log.points_for("p1")) ** 2
        sums = np.array([*errors.sum(axis=1), len(game.chances)])
        by_match[game.log.match_id] = by_match.get(game.log.match_id, 0) + sums
    matches = np.array(list(by_match.values()))
    drawn = np.random.default_rng(0).choice(matches, (RESAMPLES, len(matches))).sum(axis=1)
    low, high = np.percentile(drawn[:, 0] / drawn[:, 2], (2.5, 97.5))
    ours, material, turns = matches.sum(axis=0)
    scores = f"{ours / turns:.3f} | {low:.3f} to {high:.3f} | {material / turns:.3f}"
    return f"| {name} | {len(sample):,} | {turns:,.0f} | {scores} |"


def calibration_row(name: str, sample: list[Tried]) -> str:
    said = np.array([chance for game in sample for chance in game.chances])
    won = np.array([game.log.points_for("p1") for game in sample for _ in game.chances])
    bins = [(low < said) & (said <= high) for low, high in pairwise(BINS)]
    cells = (f"{said[b].mean():.0%}: {won[b].mean():.0%}" if b.any() else "" for b in bins)
    return f"| {name} | {' | '.join(cells)} |"


async def measure(kept: Path, write: bool, others: list[str]) -> None:
    async with aclosing(await Simulator.start()) as simulator:

        async def logs_of(batches: list[games.Batch]) -> list[GameLog]:
            return [log for b in batches for log in await games.logs_of(simulator, b, kept)]

        refitted: dict[str, dict[str, Any]] = {}
        material, samples = {}, {}
        for kind, format_id in games.FORMATS.items():
            weights, material[kind] = await refit(
                simulator, await logs_of(games.for_fitting(format_id))
            )
            lookaheads = await logs_of(games.of_lookahead(format_id))
            habits = await habits_of_lookahead(simulator, lookaheads)
            refitted[kind] = {"format": format_id, "weights": weights, "habits": habits}
            samples[f"{kind}: the four bots"] = await logs_of(games.held_out(format_id))
            samples[f"{kind}: poke-env's players"] = await logs_of(games.of_poke_env(format_id))
            samples[f"{kind}: two rungs"] = await logs_of(games.of_rungs(format_id))
            samples[f"{kind}: `lookahead`"] = lookaheads
        if write:
            FITTED.write_text(json.dumps(refitted, indent=2) + "\n")
        for kind, new in refitted.items():
            apart = max(abs(w - fitted(kind)["weights"][n]) for n, w in new["weights"].items())
            print(f"{kind}: the product's weights are within {apart:.3f} of the refitted ones")
        for format_id in others:
            samples[f"`{format_id}`"] = await logs_of(games.in_another_format(format_id))

        tried: dict[str, list[Tried]] = {}
        for name, logs in samples.items():
            for log in logs:
                kind, turns = kind_of(log), await survey(simulator, log)
                both = (estimate(w, turns) for w in (fitted(kind)["weights"], material[kind]))
                tried.setdefault(name, []).append(Tried(log, *both))
            if name.endswith("bots"):
                tried[f"{name}, less `random`"] = [
                    game
                    for game in tried[name]
                    if "random" not in [p.name for p in game.log.players]
                ]
    print("\n| games of | games | turns | Brier score | 95% interval | material alone |")
    print(*(brier_row(name, sample) for name, sample in tried.items()), sep="\n")
    print("\n| said: won |", *(f"{low:.0%} to {high:.0%} |" for low, high in pairwise(BINS)))
    print(*(calibration_row(name, sample) for name, sample in tried.items()), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kept", type=Path, default=Path("review-games"))
    parser.add_argument("--write", action="store_true", help="replace the product's weights")
    parser.add_argument("--others", nargs="+", default=[], metavar="FORMAT", help="try these too")
    asyncio.run(measure(**vars(parser.parse_args())))
