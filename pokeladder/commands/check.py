import argparse
import asyncio
from dataclasses import asdict

from battle.errors import UserError
from pokeladder.agents import check_url, require_url, signing_secret
from pokeladder.console import add_json_argument, describe_checkup, report
from pokeladder.rule_arguments import add_rule_arguments, set_up


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL")
    add_rule_arguments(parser)
    add_json_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    url, secret = require_url(arguments.url), signing_secret()
    checkup = asyncio.run(check_url(url, secret, asyncio.run(set_up(arguments))))
    report(arguments, {"passed": checkup.passed, **asdict(checkup)}, describe_checkup(checkup))
    if not checkup.passed:
        raise UserError(f"The endpoint failed its check. {checkup.findings[-1].message}")
    return 0
