"""The games that the ladder's pairing needs to match a round robin: python -m benchmarks.scheduling

The error is the root mean square, over all boards, of the error in the gap between each entrant and
its true neighbour. Placement counts, and so does every later game. The bots' games with each other,
which a ladder plays once before anyone enters, do not.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.worlds import World, round_robin
from pokeladder.rating.bradley_terry import POINTS_PER_LOG, Fit, fit
from pokeladder.rating.intervals import margin, ratings
from pokeladder.rating.pairing import Seat, plan
from pokeladder.rating.results import Floats

# As measured in gen9randombattle: max-damage, random, minimax and heuristic.
BOTS = np.array([1500, 830, 1700, 1690])
ENTRANTS = 30
SPREAD = 1200
ROUND_ROBIN_GAMES = 20 * ENTRANTS * (ENTRANTS - 1) // 2
# The ladder's defaults.
PLACEMENT_MATCHES, REFERENCE_MATCHES, TARGET, GAME_CAP, ROOM = 5, 100, 50, 1000, 8


def squared_error(fitted: Fit[int], strengths: Floats, first: int) -> float:
    ordered = first + np.argsort(strengths[first:])
    found = POINTS_PER_LOG * fitted.strengths[[fitted.index[player] for player in ordered]]
    return float(np.mean(np.diff(found - strengths[ordered]) ** 2))


def ladder(world: World, paid: bool) -> Iterator[tuple[int, Fit[int]]]:
    """The games so far and their fit, after placement and after each batch that is planned."""
    bots, everyone = len(BOTS), range(len(world.strengths))
    world.play(round_robin(bots, REFERENCE_MATCHES))
    matches = [(player, bot) for player in everyone[bots:] for bot in range(bots)]
    matches *= PLACEMENT_MATCHES
    total = 0
    while matches:
        world.play(matches)
        total += 2 * len(matches)
        fitted = fit(world.results(), 0)
        assert fitted
        yield total, fitted
        seats = {}
        for player, rated in ratings(fitted).items():
            games = sum(sums[0] for pair, sums in world.totals.items() if player in pair)
            wide, room = margin(rated.low, rated.high), min(ROOM, int(GAME_CAP - games) // 2)
            if player < bots:
                seats[player] = Seat(wide, np.inf, 0)
            elif room:
                seats[player] = Seat(wide, room, room, paid, share=ROOM // 4)
        matches = list(plan(fitted, seats, [], TARGET, range(bots)))


@dataclass(frozen=True)
class Saving:
    round_robin_error: float
    games_to_match_it: float
    games_to_stop: float
    error_at_stop: float
    coverage_at_stop: float


def measure(boards: int, even: bool = False, paid: bool = False) -> Saving:
    random = np.random.default_rng(2026)
    grid = np.arange(0, ROUND_ROBIN_GAMES, 10)
    baseline, curves, stops, covered = [], [], [], []
    for _ in range(boards):
        places = np.linspace(0, 1, ENTRANTS) if even else random.random(ENTRANTS)
        strengths = BOTS[0] + SPREAD * (places - 0.5)
        plain = World(strengths, random)
        plain.play(round_robin(ENTRANTS, 10))
        fitted = fit(plain.results(), 0)
        assert fitted
        baseline.append(squared_error(fitted, strengths, 0))

        world = World(np.concatenate([BOTS, strengths]), random)
        games, fits = zip(*ladder(world, paid), strict=True)
        errors = [squared_error(step, world.strengths, len(BOTS)) for step in fits]
        curves.append(np.interp(grid, games, errors))
        stops.append((games[-1], errors[-1]))
        rated = ratings(fits[-1])
        covered += [rated[p].low <= s <= rated[p].high for p, s in enumerate(strengths, len(BOTS))]
    matched = grid[np.mean(curves, axis=0) <= np.mean(baseline)]
    games_to_stop, error_at_stop = np.mean(stops, axis=0)
    return Saving(
        float(np.sqrt(np.mean(baseline))),
        float(matched[0]) if len(matched) else np.inf,
        float(games_to_stop),
        float(np.sqrt(error_at_stop)),
        float(np.mean(covered)),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--boards", type=int, default=300)
    parser.add_argument("--even", action="store_true", help="space the entrants evenly")
    parser.add_argument("--paid", action="store_true", help="every entrant costs money")
    found = measure(**vars(parser.parse_args()))
    print(
        f"A round robin of {ROUND_ROBIN_GAMES} games errs by {found.round_robin_error:.1f}.\n"
        f"The ladder matches that after {found.games_to_match_it:.0f} games: "
        f"{found.games_to_match_it / ROUND_ROBIN_GAMES:.1%}.\n"
        f"All have stopped after {found.games_to_stop:.0f} games, with an error of "
        f"{found.error_at_stop:.1f}; their intervals then cover {found.coverage_at_stop:.1%}."
    )
