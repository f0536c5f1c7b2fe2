import argparse
import asyncio
from contextlib import aclosing
from pathlib import Path

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.rules.formats import find_format
from pokeladder.battle.rules.teams import Verdict, all_notes, judge_teams, read_team_files
from pokeladder.bots.remote.protocol import clean_text
from pokeladder.terminal.console import report
from pokeladder.terminal.rule_arguments import add_engine_argument, start_simulator


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION", dest="action")
    check = actions.add_parser("check", help="fail if any team is illegal, with Showdown's reasons")
    check.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a file, a folder, or - for a paste"
    )
    draft = actions.add_parser("draft", help="have a model write a team, until it is legal")
    draft.add_argument("agent", metavar="AGENT", help="a model's FILE.toml")
    draft.add_argument("--out", type=Path, metavar="FILE", help="a new file (default: stdout)")
    for action in (check, draft):
        action.add_argument("--format", required=True, help="a Showdown format id")
        add_engine_argument(action)


def run(arguments: argparse.Namespace) -> None:
    if arguments.action == "draft":
        from pokeladder.commands.local.teams_draft import run as draft

        return draft(arguments)
    verdicts = asyncio.run(_judge(arguments.paths, arguments.format, arguments.engine))
    teams = [
        {"file": v.file, "name": v.name, "species": v.species, "problems": v.problems}
        for v in verdicts
    ]
    report(
        arguments,
        {"teams": teams, "notes": all_notes(verdicts)},
        "\n".join(map(_describe, verdicts)),
    )
    if illegal := [verdict for verdict in verdicts if verdict.problems]:
        first = clean_text(f"{illegal[0].file}: {illegal[0].name}: {illegal[0].problems[0]}", 500)
        raise UserError(f"{len(illegal)} of {len(verdicts)} teams failed. The first is {first}")


async def _judge(paths: list[Path], format_id: str, engine: str) -> list[Verdict]:
    files = read_team_files(paths)
    async with aclosing(await start_simulator(engine)) as simulator:
        return await judge_teams(simulator, await find_format(simulator, format_id), files)


def _describe(verdict: Verdict) -> str:
    mark = "ILLEGAL" if verdict.problems else "ok"
    lines = [f"{mark:<8}{verdict.file}: {verdict.name}: {', '.join(verdict.species)}"]
    lines += [f"{'':<10}{problem}" for problem in verdict.problems]
    lines += [f"{'':<10}Note: {note}" for note in verdict.notes]
    return "\n".join(clean_text(line, 500) for line in lines)
