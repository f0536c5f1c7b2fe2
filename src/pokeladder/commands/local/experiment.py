import argparse
import asyncio
import json
import secrets
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import asdict, replace
from pathlib import Path

from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.battle.play.game import GAMES_IN_A_MATCH
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.rules.talk import MODES
from pokeladder.battle.showdown.install import ENGINE_VERSION
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.bots.arguments import AGENT_HELP
from pokeladder.bots.reference import DEFAULT_ANCHOR
from pokeladder.bots.remote.protocol import DEFAULT_GAMES_AT_ONCE
from pokeladder.files.log_folder import save
from pokeladder.files.study_folder import FINDINGS, StudyFolder
from pokeladder.series.findings import Findings, Games, findings
from pokeladder.series.games import PlayedGame
from pokeladder.series.plot import plot
from pokeladder.series.referees import play_study
from pokeladder.series.schedule import Match
from pokeladder.series.study import Side, Study, Terms
from pokeladder.terminal.console import note, number, progress, report
from pokeladder.terminal.rule_arguments import (
    add_clock_arguments,
    add_engine_argument,
    add_folder_arguments,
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
    rules = parser.add_argument_group("rules")
    add_engine_argument(rules)
    add_clock_arguments(rules)
    add_talk_arguments(rules)
    add_folder_arguments(parser)
    parser.set_defaults(format=TWO_AGAINST_TWO, teams=[])
    parser.epilog = (
        "The same command resumes it, or adds deals or modes. No answer is bought twice."
    )


def run(arguments: argparse.Namespace) -> None:
    folder = StudyFolder(arguments.out)
    with folder.locked():
        found = asyncio.run(_experiment(arguments, folder))
        save(folder.path / FINDINGS, json.dumps(asdict(found), indent=2).encode())
        save(picture := folder.path / "findings.png", plot(found))
    report(arguments, asdict(found), f"{found}\n\nThe plot is {picture}")


async def _experiment(arguments: argparse.Namespace, folder: StudyFolder) -> Findings:
    stored = folder.settings() or {}
    seed = arguments.seed or stored.get("seed") or secrets.token_hex(16)
    arguments.engine = arguments.engine or stored.get("engine", ENGINE_VERSION)
    async with AsyncExitStack() as stack:
        simulator, setup = await start(arguments, stack)
        at_once = arguments.games_at_once or DEFAULT_GAMES_AT_ONCE
        study = Study(Terms(setup, seed, at_once, folder), stack)
        ours = Side(arguments.agent, "agent", arguments.partner)
        theirs = Side(arguments.against, "opponent")
        both, foe = await study.contender(ours), await study.contender(theirs)
        roles = {"agent": both.player, "partner": both.player.partner, "opponent": foe.player}
        named = {role: one and [one.name, one.version] for role, one in roles.items()}
        settings = {**named, "seed": seed, **asdict(setup.rules)}
        if stored:
            folder.require_same(stored, settings)
        else:
            folder.begin(settings)
        for mode in MODES:
            if mode in arguments.modes:
                partner = None if mode == "solo" else ours.partner
                await study.add(mode, replace(ours, partner=partner, talk=mode), theirs)
        games = await _play(simulator, study, arguments)
        teams = {mode: one.contenders[0] for mode, one in study.series.items()}
        return findings(both.name, foe.name, seed, games, teams)


async def _play(simulator: Simulator, study: Study, arguments: argparse.Namespace) -> Games:
    modes, games = [*study.series], GAMES_IN_A_MATCH * arguments.deals
    logs: dict[tuple[str, int], GameLog] = {}

    def keep(mode: str, number: int, game: Sequence[GameLog]) -> None:
        if mode in modes and number <= games:
            # Every game is held until the end, and the findings do not read its lines.
            logs[mode, number] = replace(game[-1], log=[], input_log=[])
            bar.update()

    def on_game(match: Match, game: PlayedGame) -> None:
        keep(match.series, game.number, game.logs)

    with progress(wanted := len(modes) * games, "game") as bar:
        study.resume(keep)
        try:
            await play_study(simulator, study, modes, games, on_game, not arguments.games_at_once)
        except BaseException:
            note(f"Stopped after {len(logs)} of {wanted} games. The same command resumes it.")
            raise
    firsts = range(1, games, GAMES_IN_A_MATCH)
    return {mode: [(logs[mode, n], logs[mode, n + 1]) for n in firsts] for mode in modes}
