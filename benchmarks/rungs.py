"""The rungs' ratings, and the largest gap between quick bots, in each format.

python -m benchmarks.rungs [FORMAT ...] [--games N --bots BOT BOT ...]

rungs.csv holds the results so far, beginning with the other bots' win rates in docs/bots.md. With
--games, each of the bots first plays the next until they have that many, which are added to it.
"""

import argparse
import asyncio
import csv
import sys
from collections import defaultdict
from contextlib import aclosing
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.battle.play.agent import Player
from pokeladder.battle.play.game import match_fixtures, play_game
from pokeladder.battle.rules.deal import derive, make_deal
from pokeladder.battle.rules.formats import MAIN_FORMATS
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.setup import Setup, prepare
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.bots.reference import (
    COSTLY_BOTS,
    DEFAULT_ANCHOR,
    QUICK_BOTS,
    can_play,
    reference_player,
)
from pokeladder.rating.bradley_terry import POINTS_PER_LOG, fit
from pokeladder.rating.graph import gap_variances
from pokeladder.rating.intervals import Z_95, ratings
from pokeladder.rating.results import from_match_totals

RESULTS = Path(__file__).with_suffix(".csv")
BOTS = (*QUICK_BOTS, *COSTLY_BOTS)


def read(format_id: str) -> dict[tuple[str, str], tuple[float, int]]:
    totals = defaultdict[tuple[str, str], tuple[float, int]](lambda: (0, 0))
    for row in csv.DictReader(RESULTS.read_text().splitlines()):
        if row["format"] == format_id:
            points, games = totals[pair := (row["bot"], row["opponent"])]
            totals[pair] = points + float(row["points"]), games + int(row["games"])
    return totals


def totals_of(format_id: str) -> list[tuple[str, str, float, float, float]]:
    """Only sums are kept, so the two games of a match are taken as independent."""
    return [(*pair, n, won, won**2 / n / 2) for pair, (won, n) in read(format_id).items()]


async def match(simulator: Simulator, setup: Setup, seed: str, *players: Player) -> list[float]:
    """The first player's scores, on one deal from both sides."""
    deal = await make_deal(simulator, setup, seed, seed)
    fixtures = match_fixtures(f"m{derive(seed)[:15]}", seed, setup.rules, deal, *players)
    logs = [await play_game(simulator, fixture) for fixture in fixtures]
    if any(decision.source == "autopilot" for log in logs for decision in log.decisions):
        print(f"A player failed to answer in the match seeded {seed!r}.", file=sys.stderr)
    winners = [log.winner for log in logs]
    return [float(w == side) if w else 0.5 for w, side in zip(winners, ("p1", "p2"), strict=True)]


async def play(formats: list[str], bots: list[str], games: int) -> None:
    async with aclosing(await Simulator.start()) as simulator:
        for format_id in formats:
            setup = await prepare(simulator, Rules(format_id), [])
            for opponent, bot in pairwise(name for name in bots if can_play(name, format_id)):
                players = reference_player(bot), reference_player(opponent)
                numbers = range(read(format_id)[bot, opponent][1] // 2, games // 2)
                seeds = [f"{format_id} {bot} {opponent} {number}" for number in numbers]
                matches = (match(simulator, setup, seed, *players) for seed in seeds)
                if scores := list(chain(*await asyncio.gather(*matches))):
                    with RESULTS.open("a") as file:
                        file.write(f"{format_id},{bot},{opponent},{sum(scores):g},{len(scores)}\n")


def row(format_id: str) -> str:
    totals = totals_of(format_id)
    fitted = fit(from_match_totals(totals), DEFAULT_ANCHOR)
    assert fitted
    rated, quick = ratings(fitted), [fitted.index[b] for b in QUICK_BOTS if b in fitted.index]
    order = np.array(sorted(quick, key=lambda place: fitted.strengths[place]))
    gaps = POINTS_PER_LOG * np.diff(fitted.strengths[order])
    errors = np.sqrt(gap_variances(fitted.plain_covariance, order[1:], order[:-1]))
    widest = int(gaps.argmax())
    low, high = (fitted.names[place] for place in order[widest : widest + 2])
    games = sum(n for *pair, n, _, _ in totals if {low, high} == {*pair})
    cells = [f"{rated[bot].rating:.0f}" if bot in rated else "" for bot in BOTS]
    gap = f"{gaps[widest]:.0f} ± {Z_95 * POINTS_PER_LOG * errors[widest]:.0f}"
    return f"| `{format_id}` | {' | '.join(cells)} | {gap} | `{low}` to `{high}` | {games} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=[*MAIN_FORMATS, TWO_AGAINST_TWO])
    parser.add_argument("--games", type=int, default=0)
    parser.add_argument("--bots", nargs="+", choices=BOTS, default=QUICK_BOTS[:-1])
    arguments = parser.parse_args()
    if arguments.games:
        asyncio.run(play(arguments.formats, arguments.bots, arguments.games))
    print("| format |", " | ".join(f"`{bot}`" for bot in BOTS), "| largest gap | from | games |")
    print("| --- |", "---: | " * len(BOTS) + "---: | --- | ---: |")
    print(*map(row, arguments.formats), sep="\n")


if __name__ == "__main__":
    main()
