"""`lookahead`'s win rate, with every deal played from both sides, and its time for a decision.

python -m benchmarks.lookahead OPPONENT [--format F] [--teams FOLDER] [--games N] [--seed S]

It plays one game at a time, on one core.
"""

import argparse
import asyncio
import logging
import time
from contextlib import AsyncExitStack, aclosing
from dataclasses import replace
from pathlib import Path

import numpy as np

from pokeladder.battle.play.agent import Answer
from pokeladder.battle.play.game import match_fixtures, play_game
from pokeladder.battle.rules.deal import make_deal
from pokeladder.battle.rules.rules import DEFAULT_FORMAT, Rules
from pokeladder.battle.rules.setup import prepare
from pokeladder.battle.rules.teams import read_team_files
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.reference import lookahead, reference_player
from pokeladder.terminal.agent_arguments import contender

# These start its simulator and warm it up, and are timed apart.
FIRST_DECISIONS = 20


async def measure(arguments: argparse.Namespace) -> None:
    bot, seconds, wins, games = reference_player("lookahead"), list[float](), 0, 0
    failures: list[logging.LogRecord] = []
    lookahead.logger.addFilter(lambda record: failures.append(record) or True)  # type: ignore[func-returns-value]

    async def timed(observation: Observation) -> Answer:
        started = time.perf_counter()
        answer = await bot.agent(observation)
        seconds.append(time.perf_counter() - started)
        return answer

    async with aclosing(await Simulator.start()) as simulator, AsyncExitStack() as stack:
        setup = await prepare(simulator, Rules(arguments.format), read_team_files(arguments.teams))
        opponent = await contender(arguments.opponent, setup.rules.format, 1, stack)
        players = replace(bot, agent=timed), opponent.player
        for number in range(arguments.skip // 2, arguments.games // 2):
            secret = f"{arguments.seed} {number}"
            deal = await make_deal(simulator, setup, secret, secret)
            fixtures = match_fixtures("m", secret, setup.rules, deal, *players)
            for side, fixture in zip(("p1", "p2"), fixtures, strict=True):
                log = await play_game(simulator, fixture)
                wins, games = wins + (log.winner == side), games + 1
            if games % 50 == 0 or number == arguments.games // 2 - 1:
                print(f"won {wins} of {games} ({wins / games:.1%})", flush=True)
    first, rest = seconds[:FIRST_DECISIONS], seconds[FIRST_DECISIONS:]
    print(f"{len(seconds):,} decisions, {len(failures)} of them left to minimax")
    print(f"seconds for the first {len(first)}: most {max(first):.2f}")
    if rest:
        median, high = np.percentile(rest, (50, 99))
        print(f"for the rest: median {median:.2f}, p99 {high:.2f}, most {max(rest):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("opponent")
    parser.add_argument("--format", default=DEFAULT_FORMAT)
    parser.add_argument("--teams", type=Path, action="append", default=[])
    parser.add_argument("--games", type=int, default=400)
    parser.add_argument("--skip", type=int, default=0, help="games played by an earlier run")
    parser.add_argument("--seed", default="lookahead")
    asyncio.run(measure(parser.parse_args()))


if __name__ == "__main__":
    main()
