import argparse
import asyncio
from dataclasses import asdict

from battle.errors import UserError
from battle.rules import Rules
from pokeladder.agents import check_url, local_guard, signing_secret
from pokeladder.console import add_rule_arguments, describe_checkup, report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL")
    add_rule_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    local_guard().check_url(arguments.url)
    rules = Rules(arguments.format, deadline_seconds=arguments.deadline)
    checkup = asyncio.run(check_url(arguments.url, signing_secret(), rules))
    report(arguments, {"passed": checkup.passed, **asdict(checkup)}, describe_checkup(checkup))
    if not checkup.passed:
        raise UserError(f"The endpoint failed its check. {checkup.findings[-1].message}")
    return 0
