"""Runs one of our commands, or failing that one of Django's."""

import argparse
import io
import os
import sys
from importlib import import_module
from importlib.metadata import version

from pokeladder.battle.base.errors import SimulatorError, UserError
from pokeladder.battle.base.shortages import raise_the_file_limit, trouble_in

# Each is a module under commands/, imported only when it is run. It has `run`, which may return an
# exit status, and `add_arguments` if it takes any beside --json.
COMMANDS = {
    "up": "serve the ladder on this machine and play its games, until Ctrl-C",
    "register": "enter an agent as the operator, with no account",
    "play": "play unrated games between two agents",
    "compare": "play until it is clear whether a new agent is stronger than an old one",
    "crossplay": "play every pair of some agents, and write the tables and the figure for a paper",
    "situations": "score an agent on positions with proved answers, or ask it a recorded turn",
    "experiment": "play a 2v2 team in each talk mode, and plot what talk is worth",
    "rate": "fit ratings to a table of results, a folder of logs, a cross-play or a bundle",
    "serve": "serve a Python function or a poke-env Player as an endpoint",
    "connect": "play an agent on a ladder from this machine, with no public URL, until Ctrl-C",
    "check": "try an endpoint, a model or a Showdown bot on sample decisions and say what to mend",
    "verify": "replay a log, a folder of logs or a bundle on the simulator, and refit its ratings",
    "review": "show where games were won and lost, and sum up a player's mistakes and habits",
    "export": "write games' decisions, as their players saw them, as JSON Lines or arrays",
    "view": "watch logs in the site's replay pages, with no ladder, until Ctrl-C",
    "snapshot": "write a ladder, a bundle or a cross-play as a static site that can be cited",
    "teams": "validate team files, or have a model draft a team",
    "engines": "install another version of Showdown, or list those that are installed",
    "ladders": "open a ladder with other rules, or list the ladders",
    "competitions": "open a competition, with a qualifier and a knockout, or list them",
    "prepare": "install the simulator, migrate the database and open the ladders, as `up` does",
    "web": "serve the site and play no games, for a host whose workers run apart",
    "backup": "write the whole database to a file, even while the ladder runs",
    "restore": "load a backup into an empty database, SQLite or PostgreSQL",
}
SITE_COMMANDS = ("up", "register", "ladders", "competitions", "prepare", "web", "backup", "restore")
DJANGO_CHECK_FLAGS = ("--deploy", "--database", "--tag", "--fail-level", "--list-tags")
INTERRUPTED = 130


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal's encoding lacks is no reason to lose a result.
        sys.stdout.reconfigure(errors="backslashreplace")
    raise_the_file_limit()
    try:
        if _is_for_django(argv):
            return _run_django(argv)
        arguments = _parser(argv[0] if argv else "").parse_args(argv)
        if argv[0] not in SITE_COMMANDS:
            return arguments.run(arguments) or 0
        from pokeladder.server.startup import database_errors

        with database_errors():
            return arguments.run(arguments) or 0
    except (UserError, SimulatorError) as error:
        print(f"pokeladder: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would fail again on its last flush.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        print("pokeladder: interrupted", file=sys.stderr)
        return INTERRUPTED
    except Exception as error:
        if not (trouble := trouble_in(error)):
            raise
        print(f"pokeladder: {trouble}", file=sys.stderr)
        return 1


def _parser(wanted: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pokeladder",
        description="Rates Pokémon battle agents on the real Showdown simulator.",
        epilog="Django's commands work too, such as migrate and createsuperuser.",
    )
    parser.add_argument("--version", action="version", version=version("pokeladder"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=_sentence(summary))
        if name == wanted:
            folder = "site" if name in SITE_COMMANDS else "local"
            module = import_module(f"pokeladder.commands.{folder}.{name}")
            if hasattr(module, "add_arguments"):
                module.add_arguments(command)
            _add_json_argument(command)
            command.set_defaults(run=module.run)
    return parser


def _add_json_argument(command: argparse.ArgumentParser) -> None:
    """A command with actions, such as `teams check`, takes it after the action."""
    actions = [a for a in command._actions if isinstance(a, argparse._SubParsersAction)]
    for parser in actions[0].choices.values() if actions else [command]:
        parser.add_argument("--json", action="store_true", help="print one JSON document")


def _sentence(summary: str) -> str:
    return f"{summary[0].upper()}{summary[1:]}."


def _is_for_django(argv: list[str]) -> bool:
    if argv[:1] == ["check"]:
        # Both have a `check`. Ours always takes a URL.
        bare = len(argv) == 1 and sys.argv[0].endswith("manage.py")
        return bare or any(argument.startswith(DJANGO_CHECK_FLAGS) for argument in argv)
    return bool(argv) and argv[0] not in COMMANDS and not argv[0].startswith("-")


def _run_django(argv: list[str]) -> int:
    from django.core.management import execute_from_command_line, get_commands

    from pokeladder.server.startup import database_errors, set_up_django

    set_up_django()
    if argv[0] not in (*get_commands(), "help"):
        raise UserError(f"There is no command {argv[0]!r}. Try one of: {', '.join(COMMANDS)}.")
    with database_errors():
        execute_from_command_line(["pokeladder", *argv])
    return 0
