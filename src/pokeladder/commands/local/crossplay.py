import argparse
import asyncio
import json
import secrets
from contextlib import AsyncExitStack
from dataclasses import asdict, replace
from pathlib import Path

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.game import GAMES_IN_A_MATCH
from pokeladder.battle.records.bundle import LADDER
from pokeladder.battle.rules.setup import Setup
from pokeladder.battle.showdown.install import ENGINE_VERSION
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.bots.arguments import AGENT_HELP, name_of
from pokeladder.bots.reference import DEFAULT_ANCHOR
from pokeladder.bots.remote.protocol import DEFAULT_GAMES_AT_ONCE
from pokeladder.files.crossplay_folder import POOL, Manifest, read_manifest
from pokeladder.files.log_folder import save
from pokeladder.files.study_folder import GAMES_FOLDER, SETTINGS, StudyFolder
from pokeladder.ladder.config.limits import MOST_GAMES
from pokeladder.series.budget import Budget
from pokeladder.series.crossplay.members import MOST_AGENTS, member_of, next_manifest, side_of
from pokeladder.series.crossplay.outputs import OUTPUTS, write_outputs
from pokeladder.series.crossplay.playing import play_pairs
from pokeladder.series.crossplay.summary import Summary, summarise
from pokeladder.series.crossplay.wording import sheets, stopping
from pokeladder.series.study import Side, Study, Terms
from pokeladder.terminal.console import note, number, report, table
from pokeladder.terminal.rule_arguments import (
    add_cost_argument,
    add_folder_arguments,
    add_rule_arguments,
    given_teams,
    start,
)

DEFAULT_GAMES = 100
MOST_GAMES_FOR_A_PRECISION = 2000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "agents", nargs="+", metavar="AGENT", help=f"{AGENT_HELP}. NAME=AGENT gives it a name"
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="for the logs, tables and figure"
    )
    parser.add_argument(
        "--games",
        type=number(int, 1, MOST_GAMES),
        metavar="N",
        help=f"for each pair, rounded up to an even number (default: {DEFAULT_GAMES}); with "
        f"--precision, the most for each (default: {MOST_GAMES_FOR_A_PRECISION})",
    )
    parser.add_argument(
        "--precision",
        type=number(float, 1, 1000),
        metavar="POINTS",
        help="play until every rating's 95%% interval is within this, on either side",
    )
    add_cost_argument(parser)
    parser.add_argument(
        "--anchor",
        metavar="NAME",
        help=f"held at 1500 (default: {DEFAULT_ANCHOR}, or the folder's, or the first by name)",
    )
    parser.add_argument(
        "--team",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "PATH"),
        help="with --own-teams, that agent's: a file or a folder; repeatable",
    )
    parser.add_argument(
        "--same-agents",
        action="store_true",
        help="go on although an agent's file, URL or command has changed: it plays as it did",
    )
    add_rule_arguments(parser)
    add_folder_arguments(parser)
    parser.epilog = (
        "The same command resumes it, or adds agents or games. No answer is bought twice, and "
        "--max-cost counts all that DIR has cost."
    )


def run(arguments: argparse.Namespace) -> None:
    if not 2 <= len(arguments.agents) <= MOST_AGENTS:
        raise UserError(f"A cross-play takes from 2 to {MOST_AGENTS} agents.")
    sides, folder = [*map(side_of, arguments.agents)], StudyFolder(arguments.out, "a cross-play")
    with folder.locked():
        manifest, is_whole = asyncio.run(_play(arguments, sides, folder))
        summary = summarise(folder.path, manifest, arguments.precision, not is_whole)
        write_outputs(folder.path, summary)
    if not is_whole:
        note("Stopped at --max-cost. The same command with a higher cap resumes it.")
    report(arguments, summary.document(), _describe(summary, folder.path))


async def _play(
    arguments: argparse.Namespace, sides: list[Side], folder: StudyFolder
) -> tuple[Manifest, bool]:
    stored = _stored_manifest(folder)
    seed = arguments.seed or (stored.seed if stored else secrets.token_hex(16))
    arguments.engine = arguments.engine or (stored.rules.engine if stored else ENGINE_VERSION)
    async with AsyncExitStack() as stack:
        simulator, setup = await start(arguments, stack)
        budget = None if arguments.max_cost is None else Budget(arguments.max_cost)
        at_once = arguments.games_at_once or DEFAULT_GAMES_AT_ONCE
        study = Study(Terms(setup, seed, at_once, folder), stack, budget)
        sides = await _with_teams(simulator, setup, sides, arguments.team)
        members = [member_of(side, await study.contender(side)) for side in sides]
        manifest = next_manifest(
            folder, stored, seed, setup.rules, members, arguments.anchor, arguments.same_agents
        )
        folder.begin(asdict(manifest))
        if setup.pool:
            save(folder.path / POOL, json.dumps([*map(asdict, setup.pool)], indent=2).encode())
        if absent := [member.label for member in manifest.agents if member not in members]:
            note(f"Not named, so they play no more, but keep their games: {', '.join(absent)}")
        return manifest, await play_pairs(
            *(simulator, study, manifest, dict(zip(members, sides, strict=True))),
            *(_games(arguments), arguments.precision, not arguments.games_at_once),
        )


def _stored_manifest(folder: StudyFolder) -> Manifest | None:
    """Refuses a folder in which it would write over what is not its own."""
    if (settings := folder.settings()) and settings.get("kind") == "crossplay":
        (folder.path / GAMES_FOLDER).mkdir(exist_ok=True)
        return read_manifest(folder.path)
    for path in (folder.path / name for name in (SETTINGS, GAMES_FOLDER, POOL, LADDER, *OUTPUTS)):
        if any(path.iterdir()) if path.is_dir() else path.exists() and path.stat().st_size:
            raise UserError(
                f"{folder.path} holds {path.name}, and is not a cross-play's folder. "
                "Choose another --out."
            )
    return None


async def _with_teams(
    simulator: Simulator, setup: Setup, sides: list[Side], teams: list[list[str]]
) -> list[Side]:
    names = [side.name or name_of(side.agent) for side in sides]
    paths: list[list[Path]] = [[] for _ in sides]
    for typed, path in teams:
        found = [n for n, side in enumerate(sides) if typed in (names[n], side.role)]
        if len(found) != 1:
            raise UserError(f"--team takes one of {', '.join(map(repr, names))}, not {typed!r}.")
        paths[found[0]].append(Path(path))
    return [
        replace(side, teams=tuple(await given_teams(simulator, setup, own)))
        for side, own in zip(sides, paths, strict=True)
    ]


def _games(arguments: argparse.Namespace) -> int:
    usual = MOST_GAMES_FOR_A_PRECISION if arguments.precision else DEFAULT_GAMES
    games: int = arguments.games or usual
    if games % GAMES_IN_A_MATCH:
        note(f"--games is taken as {games + 1}, so that each deal is played from both seats.")
    return games + games % GAMES_IN_A_MATCH


def _describe(summary: Summary, folder: Path) -> str:
    rules = summary.manifest.rules
    heading = f"{summary.games} {rules.unit}s of {rules.format} (seed {summary.manifest.seed!r})"
    if not summary.games:
        return heading
    tables = [f"{s.caption}\n{table(s.rows, s.align, s.header)}" for s in sheets(summary)]
    faults = [
        f"{agent.name}: {agent.autopilots} autopilots, {agent.forfeits} forfeits"
        for agent in summary.agents
        if agent.autopilots or agent.forfeits
    ]
    ending = [*faults, *stopping(summary), f"The tables, methods and figure are in {folder}"]
    return "\n\n".join([heading, *tables, "\n".join(ending)])
