"""How often `compare` is wrong, and how many games it takes: python -m benchmarks.verdicts"""

import argparse
from dataclasses import dataclass

import numpy as np

from benchmarks.worlds import World
from pokeladder.rating.sequential import Comparison

MARGIN, MOST_GAMES = 50, 2000
# Above OLD.
PANEL = np.array([-200.0, 0.0, 300.0])


@dataclass(frozen=True)
class Verdicts:
    stronger: float
    not_stronger: float
    median_games: float
    coverage: float


def measure(difference: float, panel: bool, runs: int, player_edge: float = 0) -> Verdicts:
    """With a `player_edge`, `difference` is exact only at 0."""
    world = World(np.zeros(0), np.random.default_rng(2026), player_edge=player_edge)
    games_in_a_trial = 4 if panel else 2
    trials = MOST_GAMES // games_in_a_trial
    verdicts, games, covered = [], [], []
    for _ in range(runs):
        opponents = world.random.integers(len(PANEL), size=trials)
        gaps = -PANEL[opponents] if panel else np.zeros(trials)
        olds, news = (world.scores(gaps + lead).mean(axis=0).tolist() for lead in (0, difference))
        test, verdict = Comparison(), None
        for opponent, old, new in zip(opponents, olds, news, strict=True):
            if panel:
                test.add_deal(opponent, old, new)
            else:
                test.add_match(new)
            if verdict := test.verdict(0, MARGIN):
                break
        found = test.difference()
        verdicts.append(verdict)
        games.append(games_in_a_trial * test.trials)
        covered.append(found.low <= difference <= found.high)
    above, below = (verdicts.count(verdict) / runs for verdict in ("above", "below"))
    return Verdicts(above, below, float(np.median(games)), float(np.mean(covered)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    runs = parser.parse_args().runs
    print("| play | true difference | stronger | not stronger | median games | interval covers |")
    cases = [(panel, gap, 0) for panel in (False, True) for gap in (-100, 0, 50, 200)]
    for panel, gap, edge in [*cases, (False, 0, 1000)]:
        found = measure(gap, panel, runs, edge)
        play = "panel" if panel else "head to head" + ", both games alike" * bool(edge)
        print(
            f"| {play} | {gap:+} | {found.stronger:.1%} | {found.not_stronger:.1%} "
            f"| {found.median_games:.0f} | {found.coverage:.1%} |",
            flush=True,
        )
