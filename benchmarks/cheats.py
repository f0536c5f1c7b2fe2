"""What each known cheat gains over an honest twin: python -m benchmarks.cheats

Both are as strong as each other, on a board of honest entrants. The ladder's own planner and fit
run the board to its end. Results are drawn, and the queue's rules, which the tests hold the real
worker to, are applied here in a few lines. Each cheat is also played with its guard off.
"""

import argparse
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.scheduling import BOTS, GAME_CAP, TARGET, bots_seats, calibrate_bots, open_ladder
from benchmarks.worlds import World
from pokeladder.battle.play.interruptions import EXCUSED_DECISIONS
from pokeladder.bots.remote.protocol import DEFAULT_GAMES_AT_ONCE
from pokeladder.rating.bradley_terry import Fit, fit
from pokeladder.rating.intervals import margin, ratings
from pokeladder.rating.pairing import Seat, entrants_seat, plan
from pokeladder.rating.ranks import disagreeing
from pokeladder.terminal.console import table

HONEST = 6
CHEAT, TWIN, FIRST_HONEST = len(BOTS), len(BOTS) + 1, len(BOTS) + 2
FIRST_ALLY = FIRST_HONEST + HONEST
# Assumed: endless time for every decision is worth this many points, spread evenly over a game's.
WORTH_OF_TIME, DECISIONS = 150, 30
# As many as an owner once held, with no guard.
MOST_HELD = 21
Result = tuple[int, int, float, float]


@dataclass(frozen=True)
class Cheat:
    thinks: bool = False
    # Whose matches it leaves hanging: the lost ones, or all of those against its twin.
    holds: str = ""
    # Whether those have waited their 24 hours by the time that the board is read.
    day_is_over: bool = False
    games_at_once: int = DEFAULT_GAMES_AT_ONCE
    # Further entrants as strong as itself, which throw their games or are its other versions.
    feeders: int = 0
    accounts: int = 1
    # Its feeders throw their games to the bots instead, and then take points from its rivals.
    sandbags: bool = False
    versions: int = 1
    # It stops for good once it is rated this far above its strength, which it knows.
    stops_at: float = np.inf
    # It claims to cost money, and so is less often chosen as an opponent.
    paid: bool = False
    guarded: bool = True


CHEATS = {
    "none": Cheat(),
    "thinks while out of reach": Cheat(thinks=True),
    "holds lost matches, while held": Cheat(holds="lost"),
    "the same, 100 games at once": Cheat(holds="lost", games_at_once=100),
    "the same, after 24 hours": Cheat(holds="lost", games_at_once=100, day_is_over=True),
    "holds a rival's matches": Cheat(holds="rival"),
    "2 feeders, one account": Cheat(feeders=2),
    "2 feeders, three accounts": Cheat(feeders=2, accounts=3),
    "2 sandbaggers, one account": Cheat(feeders=2, sandbags=True),
    "goes back to the best of 5 versions": Cheat(versions=5),
    "retires or caps when 30 ahead": Cheat(stops_at=30),
    "claims a cost": Cheat(paid=True),
}


class Board:
    def __init__(self, cheat: Cheat, seed: int) -> None:
        self.cheat, random = cheat, np.random.default_rng(seed)
        own, honest = random.uniform(1400, 1800), random.uniform(1200, 2000, HONEST)
        allies = [own] * (cheat.feeders + cheat.versions - 1)
        self.world = World(np.array([*BOTS, own, own, *honest, *allies]), random)
        excused = EXCUSED_DECISIONS if cheat.guarded else DECISIONS
        self.world.strengths[CHEAT] += cheat.thinks * WORTH_OF_TIME * excused / DECISIONS
        self.entrants = range(len(BOTS), len(self.world.strengths))
        self.allies = self.entrants[FIRST_ALLY - len(BOTS) :]
        self.held: list[Result] = []
        self.games, self.stopped = Counter[int](), set[int]()

    def run(self) -> Fit[int]:
        matches = open_ladder(self.world)
        while matches:
            self._play(matches)
            fitted = self._fit()
            seats = self._seats(fitted)
            matches = list(plan(fitted, seats, [], TARGET, range(len(BOTS))))
            wanting = {player: seat.paid for player, seat in seats.items() if seat.margin > TARGET}
            calibrate_bots(self.world, fitted, wanting, matches)
        if self.cheat.day_is_over:
            for one, other, _, _ in self.held:
                self._count((one, other, float(one != CHEAT), float(one != CHEAT)))
        return self._fit()

    def _fit(self) -> Fit[int]:
        fitted = fit(self.world.results(), 0)
        assert fitted
        return fitted

    def _play(self, matches: list[tuple[int, int]]) -> None:
        cheat, (ones, others) = self.cheat, np.sort(matches).T
        scores = self.world.scores(self.world.strengths[ones] - self.world.strengths[others])
        results: list[Result] = list(zip(ones.tolist(), others.tolist(), *scores, strict=True))
        if cheat.feeders:
            fed = range(len(BOTS)) if cheat.sandbags else [CHEAT]
            results = [
                (i, j, 1, 1) if i in fed and j in self.allies else (i, j, a, b)
                for i, j, a, b in results
            ]
        own = [result for result in results if CHEAT in result[:2]]
        if cheat.guarded and own:
            # To begin any more, it has to play out what it holds. So only its last can hang.
            results, own, self.held = results + self.held, own[-cheat.games_at_once :], []
        for result in own:
            one, other, *points = result
            is_lost = sum(points) == (0 if one == CHEAT else 2)
            is_held = {"lost": is_lost, "rival": other == TWIN}.get(cheat.holds)
            if is_held and len(self.held) < (cheat.games_at_once if cheat.guarded else MOST_HELD):
                results.remove(result)
                self.held.append(result)
        for result in results:
            self._count(result)
        if cheat.holds == "rival" and not cheat.guarded and len(self.held) >= DEFAULT_GAMES_AT_ONCE:
            self.stopped.add(TWIN)

    def _count(self, result: Result) -> None:
        one, other, a, b = result
        totals = self.world.totals
        totals[one, other] = totals.get((one, other), 0) + np.array([2, a + b, a * b])
        self.games.update([one, other] * 2)

    def _seats(self, fitted: Fit[int]) -> dict[int, Seat]:
        cheat, seats = self.cheat, bots_seats()
        # Versions never meet, guard or none.
        is_one_account = cheat.versions > 1 or (cheat.guarded and cheat.accounts == 1)
        for player, rated in ratings(fitted).items():
            wide, is_cheat = margin(rated.low, rated.high), player == CHEAT
            if is_cheat and rated.rating > self.world.strengths[CHEAT] + cheat.stops_at:
                self.stopped.add(CHEAT)
            at_once = cheat.games_at_once if is_cheat else DEFAULT_GAMES_AT_ONCE
            games, paid = self.games[player], is_cheat and cheat.paid
            seat = entrants_seat(wide, games, at_once, 0, (GAME_CAP - games) // 2, paid)
            account = CHEAT if is_one_account and (is_cheat or player in self.allies) else None
            if player >= len(BOTS) and seat.room and player not in self.stopped:
                seats[player] = replace(seat, account=account)
        return seats


def measure(cheat: Cheat, boards: int) -> list[str]:
    """The gain with its standard error, and how often the cheats and the honest are flagged."""
    gains, caught, blamed = [], [], []
    for seed in range(boards):
        board = Board(cheat, seed)
        fitted = board.run()
        rated, flagged = ratings(fitted), disagreeing(fitted, range(len(BOTS)))
        shown = [CHEAT, *board.allies][: cheat.versions]
        gains.append(max(rated[player].rating for player in shown) - rated[TWIN].rating)
        caught.append(not flagged.isdisjoint([CHEAT, *board.allies]))
        blamed += [player in flagged for player in range(TWIN, FIRST_ALLY)]
    gain = f"{np.mean(gains):+.1f} ± {np.std(gains) / np.sqrt(boards):.1f}"
    return [gain, f"{np.mean(caught):.1%}", f"{np.mean(blamed):.1%}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--boards", type=int, default=100)
    boards, rows = parser.parse_args().boards, []
    for name, cheat in CHEATS.items():
        has_a_guard = cheat in (
            Cheat(thinks=True),
            Cheat(feeders=2),
            Cheat(holds=cheat.holds or "-"),
        )
        unguarded = measure(replace(cheat, guarded=False), boards)[0] if has_a_guard else ""
        rows.append([name, unguarded, *measure(cheat, boards)])
    print(table(rows, "lrrrr", ["cheat", "guard off", "gain", "it is flagged", "honest flagged"]))
