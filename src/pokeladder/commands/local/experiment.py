import argparse
import asyncio
import json
import secrets
from contextlib import AsyncExitStack
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.battle.play.game import GAMES_IN_A_MATCH
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.rules.talk import MODES
from pokeladder.battle.showdown.install import ENGINE_VERSION
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.bots.arguments import AGENT_HELP
from pokeladder.bots.reference import DEFAULT_ANCHOR
from pokeladder.files.log_folder import save
from pokeladder.files.study_folder import FINDINGS, StudyFolder
from pokeladder.series.findings import Findings, Games, findings
from pokeladder.series.games import Series, together
from pokeladder.series.plot import plot
from pokeladder.terminal.agent_arguments import contender, team
from pokeladder.terminal.console import add_at_once_argument, note, number, progress, report
from pokeladder.terminal.rule_arguments import (
    add_clock_arguments,
    add_engine_argument,
    add_talk_arguments,
    start,
)

DEFAULT_DEALS = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT", help=AGENT_HELP)
    parser.add_argument(
        "--partner", metavar="AGENT", help="for the second seat, except in solo (default: AGENT)"
    )
    parser.add_argument(
        "--against", default=DEFAULT_ANCHOR, metavar="AGENT", help="(default: %(default)s)"
    )
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES, help="(default: all)")
    parser.add_argument(
        "--deals",
        type=number(int, 1, 100_000),
        default=DEFAULT_DEALS,
        metavar="N",
        help="each is two games in each mode (default: %(default)s)",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("experiment"),
        metavar="DIR",
        help="for the games, the findings and the plot (default: %(default)s)",
    )
    parser.add_argument("--seed", metavar="S", help="(default: the folder's, or a new one)")
    add_at_once_argument(parser)
    rules = parser.add_argument_group("rules")
    add_engine_argument(rules)
    add_clock_arguments(rules)
    add_talk_arguments(rules)
    parser.set_defaults(format=TWO_AGAINST_TWO, teams=[], engine=None)
    parser.epilog = (
        "The same command resumes it, or adds deals or modes. No answer is bought twice."
    )


def run(arguments: argparse.Namespace) -> None:
    folder = StudyFolder(arguments.out)
    try:
        with FileLock(folder.path / ".lock", timeout=0):
            found = asyncio.run(_experiment(arguments, folder))
    except Timeout:
        raise UserError(f"Another experiment is running in {folder.path}.") from None
    save(folder.path / FINDINGS, json.dumps(asdict(found), indent=2).encode())
    save(picture := folder.path / "findings.png", plot(found))
    report(arguments, asdict(found), f"{found}\n\nThe plot is {picture}")


async def _experiment(arguments: argparse.Namespace, folder: StudyFolder) -> Findings:
    seed = arguments.seed or (folder.settings() or {}).get("seed") or secrets.token_hex(16)
    # A folder stays with its engine when our pin moves.
    arguments.engine = arguments.engine or (folder.settings() or {}).get("engine", ENGINE_VERSION)
    async with AsyncExitStack() as stack:
        simulator, setup = await start(arguments, stack)
        at_once = arguments.games_at_once
        opened = partial(contender, format_id=TWO_AGAINST_TWO, at_once=at_once, stack=stack)
        first, foe = await opened(arguments.agent), await opened(arguments.against)
        second = await opened(arguments.partner) if arguments.partner else None
        roles = {"agent": first, "partner": second, "opponent": foe}
        named = {role: c and [c.player.name, c.player.version] for role, c in roles.items()}
        folder.begin({**named, "seed": seed, **asdict(setup.rules)})
        series = {
            str(mode): Series(
                (team(first, None if mode == "solo" else second, mode), foe),
                *(setup, seed, folder.journal),
            )
            for mode in MODES
            if mode in arguments.modes
        }
        games = await _play(simulator, series, arguments.deals, at_once, folder)
        teams = {mode: one.contenders[0] for mode, one in series.items()}
        return findings(team(first, second, None).name, foe.name, seed, games, teams)


def _without_lines(log: GameLog) -> GameLog:
    """Every game is held until the end, and the findings do not read its lines."""
    return replace(log, log=[], input_log=[])


async def _play(
    simulator: Simulator,
    series: dict[str, Series],
    deals: int,
    at_once: int,
    folder: StudyFolder,
) -> Games:
    numbers = range(1, GAMES_IN_A_MATCH * deals + 1)
    # Deal by deal, so that the modes stay level if it is stopped.
    wanted = [(mode, number) for number in numbers for mode in series]
    logs: dict[tuple[str, int], GameLog] = {
        place: _without_lines(log) for place in wanted if (log := folder.game(*place))
    }
    left = iter([place for place in wanted if place not in logs])

    async def play_games() -> None:
        for mode, game in left:
            deal, seat = divmod(game - 1, GAMES_IN_A_MATCH)
            fixture = (await series[mode].fixtures(simulator, deal))[seat]
            log = (await series[mode].play_fixture(simulator, game, fixture)).log
            folder.store(mode, game, log)
            logs[mode, game] = _without_lines(log)
            bar.update()

    try:
        with progress(len(wanted), "game") as bar:
            bar.update(len(logs))
            await together(play_games, at_once)
    except BaseException:
        note(f"Stopped after {len(logs)} of {len(wanted)} games. The same command resumes it.")
        raise
    return {mode: [(logs[mode, n], logs[mode, n + 1]) for n in numbers[::2]] for mode in series}
