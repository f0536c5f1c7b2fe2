import argparse
import asyncio
from contextlib import AsyncExitStack, aclosing
from dataclasses import asdict
from math import ceil
from pathlib import Path

from battle.errors import UserError
from battle.game import GAMES_IN_A_MATCH, game_id
from battle.garbage import settle
from battle.log import dump_log
from battle.setup import prepare
from battle.simulator import Simulator
from battle.teams import read_team_files
from pokeladder.agents import AGENT_HELP, contender, games_at_once
from pokeladder.console import add_json_argument, note, number, progress, report
from pokeladder.log_folder import require_writable, save
from pokeladder.rule_arguments import add_rule_arguments, add_series_arguments, wanted_rules
from pokeladder.series import PlayedGame, Series
from pokeladder.tally import Score, Tally


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agents", nargs=2, metavar="AGENT", help=AGENT_HELP)
    parser.add_argument(
        "--games", type=number(int, 1), default=10, metavar="N", help="(default: %(default)s)"
    )
    add_series_arguments(parser)
    add_rule_arguments(parser)
    add_json_argument(parser)
    parser.set_defaults(games_at_once=None)


def run(arguments: argparse.Namespace) -> int:
    tally = asyncio.run(_play(arguments))
    report(arguments, asdict(tally), str(tally))
    return 0


async def _play(arguments: argparse.Namespace) -> Tally:
    async with AsyncExitStack() as stack:
        simulator = await stack.enter_async_context(aclosing(await Simulator.start()))
        setup = await prepare(simulator, wanted_rules(arguments), read_team_files(arguments.teams))
        at_once = games_at_once(arguments.games_at_once, arguments.agents)
        at_once = min(at_once, ceil(arguments.games / GAMES_IN_A_MATCH))
        first, second = [
            await contender(agent, setup.rules.format, at_once, stack) for agent in arguments.agents
        ]
        settle()
        series = Series((first, second), setup, arguments.seed)
        return await _run_series(simulator, series, arguments.games, at_once, arguments.out)


async def _run_series(
    simulator: Simulator, series: Series, games: int, at_once: int, out: Path | None
) -> Tally:
    scores = [Score(contender.player.name) for contender in series.contenders]
    tally = Tally(series.setup.rules.format, series.seed, players=scores)
    if out:
        _prepare_folder(out, series)

    def on_game(game: PlayedGame) -> None:
        if out:
            save(out / _file_name(game.number, game.log.game_id), dump_log(game.log))
        tally.count(game)
        bar.update()

    try:
        with progress(games, "game") as bar:
            await series.play(simulator, games, at_once, on_game)
    except BaseException:
        if tally.games:
            note(f"Stopped after {tally}")
        raise
    return tally


def _file_name(number: int, game: str) -> str:
    return f"{number:05d}-{game}.json"


def _prepare_folder(out: Path, series: Series) -> None:
    require_writable(out)
    repeatable = all(contender.player.is_instant for contender in series.contenders)
    if not repeatable and (out / _file_name(1, game_id(series.match_id(0), 1))).exists():
        raise UserError(
            f"{out} already holds these agents' games on this seed, and they would be overwritten. "
            "Choose another --out or --seed."
        )
