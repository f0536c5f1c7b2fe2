"""The games that the ladder's pairing needs to match a round robin: python -m benchmarks.scheduling

The error is the root mean square, over all boards, of the error in the gap between each entrant and
its true neighbour. Placement counts, and so does every later game of an entrant's. The bots' games
with each other are free, and are counted apart.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.worlds import World, round_robin
from pokeladder.bots.reference import BASELINES, COSTLY_BOTS, NEIGHBOURS
from pokeladder.bots.remote.protocol import DEFAULT_GAMES_AT_ONCE
from pokeladder.rating.bradley_terry import POINTS_PER_LOG, Fit, fit
from pokeladder.rating.intervals import margin, ratings
from pokeladder.rating.pairing import Seat, calibrate, entrants_seat, plan
from pokeladder.rating.results import Floats

# About as measured in gen9randombattle. The anchor is first.
RATINGS = {
    **{"max-damage": 1500, "random": 830, "blunder-90": 920, "blunder-80": 1010},
    **{"blunder-65": 1140, "blunder-50": 1260, "blunder-25": 1375, "half-minimax": 1600},
    **{"heuristic": 1690, "minimax": 1700, "glance": 1850, "lookahead": 2010},
}
BOTS, PLACE = np.array(list(RATINGS.values())), {bot: i for i, bot in enumerate(RATINGS)}
ENTRANTS = 30
SPREAD = 1200
ROUND_ROBIN_GAMES = 20 * ENTRANTS * (ENTRANTS - 1) // 2
# The ladder's defaults.
REFERENCE_MATCHES, COSTLY_BOTS_ROOM, TARGET, GAME_CAP = 25, 4, 50, 1000
OPENING = [
    *NEIGHBOURS,
    *((bot, rival) for bot in COSTLY_BOTS for rival in ("minimax", "heuristic")),
]


def open_ladder(world: World) -> list[tuple[int, int]]:
    """Plays the bots' opening matches, and gives the entrants' placement."""
    world.play([(PLACE[one], PLACE[other]) for one, other in OPENING] * REFERENCE_MATCHES)
    entrants = range(len(BOTS), len(world.strengths))
    return [(entrant, PLACE[bot]) for entrant in entrants for bot in BASELINES]


def bots_seats(costly_room: int = COSTLY_BOTS_ROOM) -> dict[int, Seat]:
    return {
        place: Seat(0, costly_room, 0, slow=True) if bot in COSTLY_BOTS else Seat(0, np.inf, 0)
        for bot, place in PLACE.items()
    }


def calibrate_bots(
    world: World, fitted: Fit[int], wanting: dict[int, bool], planned: list[tuple[int, int]]
) -> None:
    """Quick bots are taken to keep up with the entrants. A costly one plays a match a batch."""
    if matches := list(calibrate(fitted, bots_seats(costly_room=1), wanting, planned)):
        world.play(matches)


def bots_games(world: World) -> int:
    return int(sum(sums[0] for pair, sums in world.totals.items() if max(pair) < len(BOTS)))


def squared_error(fitted: Fit[int], strengths: Floats, first: int) -> float:
    ordered = first + np.argsort(strengths[first:])
    found = POINTS_PER_LOG * fitted.strengths[[fitted.index[player] for player in ordered]]
    return float(np.mean(np.diff(found - strengths[ordered]) ** 2))


def ladder(world: World, paid: bool, game_cap: int = GAME_CAP) -> Iterator[tuple[int, Fit[int]]]:
    """The games so far and their fit, after placement and after each batch that is planned."""
    matches, games, total = open_ladder(world), Counter[int](), 0
    while matches:
        world.play(matches)
        games.update(player for pair in 2 * matches for player in pair)
        total += 2 * len(matches)
        fitted = fit(world.results(), 0)
        assert fitted
        yield total, fitted
        seats, wanting = bots_seats(), dict[int, bool]()
        for player, rated in ratings(fitted).items():
            wide, left = margin(rated.low, rated.high), (game_cap - games[player]) // 2
            if player >= len(BOTS) and left:
                seats[player] = entrants_seat(
                    wide, games[player], DEFAULT_GAMES_AT_ONCE, 0, left, paid
                )
                wanting |= {player: paid} if wide > TARGET else {}
        matches = list(plan(fitted, seats, [], TARGET, range(len(BOTS))))
        calibrate_bots(world, fitted, wanting, matches)


@dataclass(frozen=True)
class Saving:
    round_robin_error: float
    games_to_match_it: float
    games_to_stop: float
    error_at_stop: float
    coverage_at_stop: float
    bots_games: float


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
        stops.append((games[-1], errors[-1], bots_games(world)))
        rated = ratings(fits[-1])
        covered += [rated[p].low <= s <= rated[p].high for p, s in enumerate(strengths, len(BOTS))]
    matched = grid[np.mean(curves, axis=0) <= np.mean(baseline)]
    games_to_stop, error_at_stop, between_bots = np.mean(stops, axis=0)
    return Saving(
        float(np.sqrt(np.mean(baseline))),
        float(matched[0]) if len(matched) else np.inf,
        float(games_to_stop),
        float(np.sqrt(error_at_stop)),
        float(np.mean(covered)),
        float(between_bots),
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
        f"{found.error_at_stop:.1f}; their intervals then cover {found.coverage_at_stop:.1%}.\n"
        f"The bots have then played each other {found.bots_games:.0f} times."
    )
