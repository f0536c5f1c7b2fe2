import argparse
import asyncio
from dataclasses import asdict, replace

from pokeladder.battle.base.errors import UserError
from pokeladder.bots.kinds import BotKind, EndpointKind
from pokeladder.terminal.agent_arguments import check, served_kind
from pokeladder.terminal.console import describe_checkup, report
from pokeladder.terminal.rule_arguments import add_rule_arguments, set_up


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "url",
        metavar="AGENT",
        help="a URL, a model's FILE.toml, showdown:COMMAND or stream:COMMAND",
    )
    parser.add_argument(
        "--proof", metavar="TOKEN", help="require this proof token, as a public site would"
    )
    add_rule_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    kind = served_kind(arguments.url)
    if isinstance(kind, BotKind):
        raise UserError(
            f"{arguments.url} is built in, and needs no check. Give a URL or a FILE.toml."
        )
    if isinstance(kind, EndpointKind):
        kind = replace(kind, proof=arguments.proof)
    checkup = asyncio.run(check(kind, asyncio.run(set_up(arguments))))
    report(arguments, {"passed": checkup.passed, **asdict(checkup)}, describe_checkup(checkup))
    if not checkup.passed:
        raise UserError(f"The agent failed its check. {checkup.findings[-1].message}")
