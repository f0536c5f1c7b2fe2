"""Rates agents of other kinds with the rungs and without: python -m benchmarks.other_kinds

Each plays real games of gen9randombattle against the quick bots that the planner chooses for it,
once with the rungs among them and once without. The two ratings share no game of the agent's. The
bots' results against each other are those in rungs.csv.
"""

import argparse
import asyncio
from collections import defaultdict
from contextlib import AsyncExitStack, aclosing
from math import hypot, inf

import numpy as np

from benchmarks.rungs import match, totals_of
from pokeladder.battle.play.agent import Answer, Player
from pokeladder.battle.rules.deal import draw
from pokeladder.battle.rules.rules import DEFAULT_FORMAT, Rules
from pokeladder.battle.rules.setup import Setup, prepare
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.reference import BASELINES, DEFAULT_ANCHOR, QUICK_BOTS, RUNGS, reference_player
from pokeladder.rating.bradley_terry import fit
from pokeladder.rating.intervals import Z_95, Rating, margin, ratings
from pokeladder.rating.pairing import Seat, entrants_seat, plan
from pokeladder.rating.results import Floats, from_match_totals
from pokeladder.terminal.agent_arguments import contender

POKE_ENV = ("poke_env:MaxBasePowerPlayer", "poke_env:SimpleHeuristicsPlayer")
GAMES_AT_ONCE = 4


async def first_action(observation: Observation) -> Answer:
    return Answer(observation.actions[0].id)


async def any_move(observation: Observation) -> Answer:
    """It switches only when it must."""
    moves = [a for a in observation.actions if a.parts[0].kind == "move"] or observation.actions
    return Answer(moves[draw(observation.random_seed, len(moves))].id)


SIMPLE = {"any_move": any_move, "first_action": first_action}


async def rate(
    simulator: Simulator, setup: Setup, player: Player, bots: list[str], games: int
) -> Rating:
    known = [pair for pair in totals_of(DEFAULT_FORMAT) if {*pair[:2]} <= {*bots}]
    own = defaultdict[str, Floats](lambda: np.zeros(3))
    opponents, played, name = list(BASELINES), 0, player.name
    while opponents:
        matches = (
            match(
                simulator, setup, f"{name} {len(bots)} {played} {n}", player, reference_player(bot)
            )
            for n, bot in enumerate(opponents)
        )
        for bot, (first, second) in zip(opponents, await asyncio.gather(*matches), strict=True):
            own[bot] += (2, first + second, first * second)
        played += 2 * len(opponents)
        totals = [(name, bot, n, won, products) for bot, (n, won, products) in own.items()]
        fitted = fit(from_match_totals(known + totals), DEFAULT_ANCHOR)
        assert fitted
        rated = ratings(fitted)[name]
        wide, left = margin(rated.low, rated.high), (games - played) // 2
        seats = dict.fromkeys(bots, Seat(0, inf, 0))
        seats[name] = entrants_seat(wide, played, GAMES_AT_ONCE, 0, left, paid=True)
        opponents = [bot for _, bot in plan(fitted, seats, [], 0, bots)]
    return rated


async def main(agents: list[str], games: int) -> None:
    print("| agent | with rungs | without | difference |\n| --- | ---: | ---: | ---: |")
    async with aclosing(await Simulator.start()) as simulator, AsyncExitStack() as stack:
        setup = await prepare(simulator, Rules(DEFAULT_FORMAT), [])
        for agent in agents:
            if agent in SIMPLE:
                player = Player(agent, None, SIMPLE[agent], builtin=True)
            else:
                player = (await contender(agent, DEFAULT_FORMAT, 2 * GAMES_AT_ONCE, stack)).player
            both = list(QUICK_BOTS), [bot for bot in QUICK_BOTS if bot not in RUNGS]
            new, old = [await rate(simulator, setup, player, bots, games) for bots in both]
            cells = [f"{r.rating:.0f} ± {margin(r.low, r.high):.0f}" for r in (new, old)]
            cells.append(f"{new.rating - old.rating:+.0f} ± {Z_95 * hypot(new.se, old.se):.0f}")
            print(f"| `{player.name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="*", default=[*SIMPLE, *POKE_ENV])
    parser.add_argument("--games", type=int, default=150, help="for each rating")
    asyncio.run(main(**vars(parser.parse_args())))
