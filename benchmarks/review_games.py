"""The seeded games on which a review's chances are fitted and tried. They are kept between runs."""

import asyncio
import gzip
from contextlib import AsyncExitStack
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from pokeladder.battle.play.game import GAMES_IN_A_MATCH
from pokeladder.battle.play.log import GameLog, dump_log, parse_log
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.setup import prepare
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.series.games import Series
from pokeladder.terminal.agent_arguments import contender

FORMATS = {"singles": "gen9randombattle", "doubles": "gen9championsvgc2026regmb"}
BOTS = ("random", "max-damage", "minimax", "heuristic")
SIMPLE, POWER = "poke_env:SimpleHeuristicsPlayer", "poke_env:MaxBasePowerPlayer"


@dataclass(frozen=True, slots=True)
class Batch:
    format: str
    agents: tuple[str, str]
    games: int
    # Part of the seed, so that no match or deal is in two batches.
    purpose: str


def round_robin(format_id: str, games: int, purpose: str) -> list[Batch]:
    return [Batch(format_id, pair, games, purpose) for pair in combinations(BOTS, 2)]


def for_fitting(format_id: str) -> list[Batch]:
    """With games between equals besides, which are most of what a ladder plans."""
    equals = [Batch(format_id, (bot, bot), 100, "fit") for bot in BOTS[2:]]
    return round_robin(format_id, 100, "fit") + equals


def held_out(format_id: str) -> list[Batch]:
    return round_robin(format_id, 100, "held-out")


def of_poke_env(format_id: str) -> list[Batch]:
    return [Batch(format_id, (SIMPLE, other), 100, "held-out") for other in (POWER, SIMPLE)]


def of_rungs(format_id: str) -> list[Batch]:
    return [Batch(format_id, ("blunder-50", "blunder-25"), 100, "held-out")]


def of_lookahead(format_id: str) -> list[Batch]:
    return [Batch(format_id, ("lookahead", SIMPLE), 40, "held-out")]


def in_another_format(format_id: str) -> list[Batch]:
    return [Batch(format_id, ("minimax", "heuristic"), 60, "held-out")]


async def logs_of(simulator: Simulator, batch: Batch, kept: Path) -> list[GameLog]:
    seed = "_".join([batch.purpose, batch.format, *batch.agents]).replace(":", "-")
    file = kept / f"{seed}_{batch.games}.jsonl.gz"
    if not file.exists():
        logs: list[GameLog] = []
        async with AsyncExitStack() as stack:
            setup = await prepare(simulator, Rules(batch.format), [])
            one, other = await asyncio.gather(
                *(contender(agent, batch.format, 1, stack) for agent in batch.agents)
            )
            series = Series((one, other), setup, seed)
            for deal in range(batch.games // GAMES_IN_A_MATCH):
                logs += [game.log async for game in series.play_match(simulator, deal)]
        kept.mkdir(exist_ok=True)
        file.write_bytes(gzip.compress(b"\n".join(map(dump_log, logs))))
    return [parse_log(line) for line in gzip.decompress(file.read_bytes()).splitlines()]
