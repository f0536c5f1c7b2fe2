"""How often the 95% intervals and the rank ranges hold the truth: python -m benchmarks.coverage"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchmarks.worlds import World, random_rounds, round_robin
from pokeladder.rating.bradley_terry import fit
from pokeladder.rating.intervals import ratings
from pokeladder.rating.ranks import misfits, rank_ranges

PLAYERS = 20
SPREAD = 1000


def field(
    random: np.random.Generator, rounds: int = 50, team_edge: float = 0, player_edge: float = 0
) -> World:
    world = World(random.uniform(0, SPREAD, PLAYERS), random, team_edge, player_edge)
    world.play(random_rounds(PLAYERS, rounds, random))
    return world


def far_anchor(random: np.random.Generator) -> World:
    world = World(random.uniform(0, SPREAD, PLAYERS), random)
    world.strengths[0] = -500
    world.play(random_rounds(PLAYERS, 50, random))
    return world


def few_games_against_bots(random: np.random.Generator) -> World:
    world = World(np.array([500, 0, 700, *random.uniform(0, SPREAD, PLAYERS - 3)]), random)
    world.play(round_robin(3, 100))
    world.play([(player, match % 3) for player in range(3, PLAYERS) for match in range(5)])
    return world


SCENARIOS: dict[str, Callable[[np.random.Generator], World]] = {
    "an ordinary field": field,
    "10 games an entrant": lambda random: field(random, rounds=5),
    "10 games an entrant, against bots": few_games_against_bots,
    "lopsided teams": lambda random: field(random, team_edge=400),
    "deals that suit one player": lambda random: field(random, player_edge=400),
    "an anchor far from the field": far_anchor,
}


@dataclass(frozen=True)
class Coverage:
    intervals: float
    mean_width: float
    rank_ranges: float
    boards_with_a_misfit: float


def measure(scenario: str, boards: int) -> Coverage:
    random = np.random.default_rng(2026)
    covered, widths, ranked, marked = [], [], [], []
    for _ in range(boards):
        world = SCENARIOS[scenario](random)
        fitted = fit(world.results(), 0)
        assert fitted
        truth, rated, ranges = world.truth(), ratings(fitted), rank_ranges(fitted, fitted.names)
        for player in set(rated) - {0}:
            covered.append(rated[player].low <= truth[player] <= rated[player].high)
            widths.append(rated[player].high - rated[player].low)
            rank = (truth[fitted.names] >= truth[player]).sum()
            ranked.append(ranges[player][0] <= rank <= ranges[player][1])
        marked.append(bool(misfits(fitted)))
    return Coverage(*(float(np.mean(values)) for values in (covered, widths, ranked, marked)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--boards", type=int, default=2000)
    boards = parser.parse_args().boards
    print(
        "| field | intervals cover | mean width | rank ranges cover | boards with a marked pair |"
    )
    for name in SCENARIOS:
        found = measure(name, boards)
        print(
            f"| {name} | {found.intervals:.1%} | {found.mean_width:.0f} | {found.rank_ranges:.1%} "
            f"| {found.boards_with_a_misfit:.1%} |",
            flush=True,
        )
