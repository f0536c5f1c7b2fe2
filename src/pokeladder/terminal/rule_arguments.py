"""The flags that choose a game's rules and teams, and how a series of games is played."""

import argparse
import secrets
from contextlib import AsyncExitStack, aclosing
from pathlib import Path

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.rules.own_teams import judge_given
from pokeladder.battle.rules.rules import CLOCKS, Rules
from pokeladder.battle.rules.setup import Setup, prepare, prepare_alone
from pokeladder.battle.rules.talk import DEFAULT_MESSAGE_CAP, MOST_MESSAGES
from pokeladder.battle.rules.teams import Team, all_notes, read_team_files
from pokeladder.battle.showdown import engines
from pokeladder.battle.showdown.install import ENGINE_VERSION
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.ladder.config.limits import MOST_DOLLARS
from pokeladder.terminal.console import add_at_once_argument, note, number


def add_rule_arguments(parser: argparse.ArgumentParser) -> None:
    defaults = Rules()
    group = parser.add_argument_group("rules")
    group.add_argument(
        "--format", default=defaults.format, help="a Showdown format id (default: %(default)s)"
    )
    add_engine_argument(group)
    group.add_argument(
        "--teams",
        action="append",
        default=[],
        type=Path,
        metavar="PATH",
        help="a team file, a folder, or - for a paste; repeatable (default: the built-in pool)",
    )
    group.add_argument(
        "--own-teams",
        action="store_true",
        help="entrants bring their teams, and the pool is for those that bring none",
    )
    group.add_argument("--open-sheets", action="store_true", help="play with open team sheets")
    group.add_argument(
        "--sealed", action="store_true", help="deal each game afresh, not each match"
    )
    add_clock_arguments(group)
    add_talk_arguments(group)


def add_engine_argument(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--engine",
        default=ENGINE_VERSION,
        metavar="NAME",
        help=f"a release of Showdown, or a name from `engines list` (default: {ENGINE_VERSION})",
    )


def add_clock_arguments(group: argparse._ArgumentGroup) -> None:
    defaults, seconds = Rules(), number(float, 0.01, 3600)
    group.add_argument(
        "--clock",
        choices=CLOCKS,
        default="standard",
        help="; ".join(f"{name}: {clock}" for name, clock in CLOCKS.items()),
    )
    group.add_argument(
        "--deadline",
        dest="deadline_seconds",
        type=seconds,
        metavar="SECONDS",
        help="for each decision, over the clock's",
    )
    group.add_argument(
        "--bank",
        dest="bank_seconds",
        type=number(float, 0.01, 86400),
        metavar="SECONDS",
        help="for each game, likewise",
    )
    group.add_argument(
        "--turn-cap",
        type=number(int, 2, 1000),
        default=defaults.turn_cap,
        metavar="N",
        help="a game that reaches this turn is a draw (default: %(default)s)",
    )


def add_talk_arguments(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--message-cap",
        type=number(int, 1, MOST_MESSAGES),
        metavar="N",
        help=f"in 2v2, for a team in free, before each choice (default: {DEFAULT_MESSAGE_CAP})",
    )
    group.add_argument(
        "--hide-choices",
        dest="hidden_choices",
        action="store_true",
        help="in 2v2, tell no seat its partner's choice",
    )


def add_series_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seed",
        default=secrets.token_hex(16),
        metavar="S",
        help="the same seed gives the same teams and dice",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="write each game's log here")
    add_at_once_argument(parser, remark="; `play` takes more if no agent keeps it waiting")


def add_folder_arguments(parser: argparse.ArgumentParser) -> None:
    """For a study that can be resumed. Call it after those of the rules."""
    parser.add_argument("--seed", metavar="S", help="(default: the folder's, or a new one)")
    add_at_once_argument(parser, remark="; more, and on all cores, if no agent keeps it waiting")
    # A folder stays with its engine when our pin moves.
    parser.set_defaults(engine=None, games_at_once=None)


def add_cost_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--max-cost",
        type=number(float, 0, MOST_DOLLARS),
        metavar="DOLLARS",
        help="begin no game that is expected to take the reported cost past this",
    )


def add_team_argument(parser: argparse.ArgumentParser, flag: str, whose: str) -> None:
    parser.add_argument(
        flag,
        action="append",
        default=[],
        type=Path,
        metavar="PATH",
        help=f"where entrants bring teams, {whose}: a file, a folder, or - for a paste; repeatable",
    )


async def given_teams(simulator: Simulator, setup: Setup, paths: list[Path]) -> list[Team]:
    if not paths:
        return []
    if not setup.rules.own_teams:
        raise UserError("Teams are dealt unless you add --own-teams, so that team is not used.")
    verdicts = await judge_given(simulator, setup.rules.format, read_team_files(paths))
    for line in all_notes(verdicts):
        note(line)
    return [Team(verdict.name, verdict.packed) for verdict in verdicts]


async def start_simulator(engine: str, *, stock: bool = False) -> Simulator:
    """A command installs the release that it needs."""
    engines.install(engine)
    return await Simulator.start(engine, stock=stock)


async def start(arguments: argparse.Namespace, stack: AsyncExitStack) -> tuple[Simulator, Setup]:
    """A simulator, closed with `stack`, and the rules and teams that the flags chose."""
    simulator = await stack.enter_async_context(aclosing(await start_simulator(arguments.engine)))
    wanted = Rules.from_choices(vars(arguments))
    return simulator, await prepare(simulator, wanted, read_team_files(arguments.teams))


async def set_up(arguments: argparse.Namespace) -> Setup:
    engines.install(arguments.engine)
    return await prepare_alone(
        Rules.from_choices(vars(arguments)), read_team_files(arguments.teams)
    )
