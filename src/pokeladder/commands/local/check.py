import argparse
import asyncio
from dataclasses import asdict

from pokeladder.battle.base.errors import UserError
from pokeladder.terminal.agent_arguments import (
    check_url,
    read_model,
    require_url,
    signing_secret,
    try_model,
)
from pokeladder.terminal.console import add_json_argument, describe_checkup, report
from pokeladder.terminal.model_files import is_model_file
from pokeladder.terminal.rule_arguments import add_rule_arguments, set_up


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL", help="an endpoint's, or a model's FILE.toml")
    parser.add_argument(
        "--proof", metavar="TOKEN", help="require this proof token, as a public site would"
    )
    add_rule_arguments(parser)
    add_json_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    if is_model_file(arguments.url):
        model = read_model(arguments.url)
        checkup = asyncio.run(try_model(*model, asyncio.run(set_up(arguments))))
    else:
        url, secret = require_url(arguments.url), signing_secret()
        setup = asyncio.run(set_up(arguments))
        checkup = asyncio.run(check_url(url, secret, setup, arguments.proof))
    report(arguments, {"passed": checkup.passed, **asdict(checkup)}, describe_checkup(checkup))
    if not checkup.passed:
        raise UserError(f"The agent failed its check. {checkup.findings[-1].message}")
    return 0
