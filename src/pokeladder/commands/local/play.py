import argparse
import asyncio
from contextlib import AsyncExitStack
from math import ceil
from pathlib import Path

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.battle.play.game import GAMES_IN_A_MATCH, game_id
from pokeladder.battle.play.log import dump_log
from pokeladder.battle.rules.sets import game_in_set
from pokeladder.battle.rules.talk import DEFAULT_MODE, MODES
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.bots.arguments import AGENT_HELP
from pokeladder.bots.remote.protocol import DEFAULT_GAMES_AT_ONCE
from pokeladder.files.log_folder import require_writable, save
from pokeladder.series.games import PlayedGame, Series
from pokeladder.series.referees import play_study
from pokeladder.series.schedule import Match
from pokeladder.series.scores import Tally
from pokeladder.series.study import Side, Study, Terms
from pokeladder.terminal.console import note, number, progress, report
from pokeladder.terminal.rule_arguments import (
    add_rule_arguments,
    add_series_arguments,
    add_team_argument,
    given_teams,
    start,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agents", nargs=2, metavar="AGENT", help=AGENT_HELP)
    parser.add_argument(
        "--games",
        type=number(int, 1),
        default=10,
        metavar="N",
        help="or sets, in a best-of-three format (default: %(default)s)",
    )
    teams = parser.add_argument_group(f"teams, in {TWO_AGAINST_TWO}")
    for flag, whose in (("--", "first"), ("--foe-", "second")):
        teams.add_argument(
            f"{flag}partner", metavar="AGENT", help=f"of the {whose} agent (default: itself)"
        )
        teams.add_argument(
            f"{flag}talk", choices=MODES, help=f"(default: {DEFAULT_MODE}; bots are silent)"
        )
    add_team_argument(parser, "--team-a", "the first agent's")
    add_team_argument(parser, "--team-b", "the second agent's")
    add_series_arguments(parser)
    add_rule_arguments(parser)
    parser.set_defaults(games_at_once=None)


def run(arguments: argparse.Namespace) -> None:
    tally = asyncio.run(_play(arguments))
    report(arguments, tally.document(), str(tally))


async def _play(arguments: argparse.Namespace) -> Tally:
    async with AsyncExitStack() as stack:
        simulator, setup = await start(arguments, stack)
        partners = arguments.partner, arguments.foe_partner
        talks = arguments.talk, arguments.foe_talk
        if any((*partners, *talks)) and not setup.rules.is_2v2:
            raise UserError(f"Partners and talk need --format {TWO_AGAINST_TWO}.")
        at_once = arguments.games_at_once or DEFAULT_GAMES_AT_ONCE
        at_once = min(at_once, ceil(arguments.games / GAMES_IN_A_MATCH))
        paths = arguments.team_a, arguments.team_b
        first, second = [
            Side(agent, role, partner, talk, tuple(await given_teams(simulator, setup, each)))
            for agent, role, partner, talk, each in zip(
                arguments.agents, "ab", partners, talks, paths, strict=True
            )
        ]
        study = Study(Terms(setup, arguments.seed, at_once), stack)
        return await _run_series(simulator, study, await study.add("", first, second), arguments)


async def _run_series(
    simulator: Simulator, study: Study, series: Series, arguments: argparse.Namespace
) -> Tally:
    games, out = arguments.games, arguments.out
    tally = Tally(series.setup.rules.format, series.seed, list(series.contenders))
    if out:
        _prepare_folder(out, series)

    def on_game(_: Match, game: PlayedGame) -> None:
        for log in game.logs if out else ():
            save(out / _file_name(game.number, log.game_id), dump_log(log))
        tally.count(game)
        bar.update()

    try:
        with progress(games, series.setup.rules.unit) as bar:
            await play_study(simulator, study, [""], games, on_game, not arguments.games_at_once)
    except BaseException:
        if tally.games:
            note(f"Stopped after {tally}")
        raise
    return tally


def _file_name(number: int, game: str) -> str:
    return f"{number:05d}-{game}.json"


def _prepare_folder(out: Path, series: Series) -> None:
    require_writable(out)
    repeatable = all(contender.is_instant for contender in series.contenders)
    first = game_id(series.match_id(0), 1)
    first = game_in_set(first, 1) if series.setup.rules.best_of else first
    if not repeatable and (out / _file_name(1, first)).exists():
        raise UserError(
            f"{out} already holds these agents' games on this seed, and they would be overwritten. "
            "Choose another --out or --seed."
        )
