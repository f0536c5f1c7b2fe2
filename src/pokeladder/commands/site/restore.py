import argparse
import sys
from typing import IO

from pokeladder.battle.base.errors import UserError
from pokeladder.ladder.backups.file import Reader
from pokeladder.server.startup import open_site, set_up_django
from pokeladder.terminal.console import progress, report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="what `backup` wrote, or - for stdin")
    parser.add_argument(
        "--replace",
        action="store_true",
        help="erase what the database holds; stop the ladder first",
    )
    parser.add_argument(
        "--ignore-secret-key",
        action="store_true",
        help="go on under another secret key; owners must then enter their provider keys again",
    )


def run(arguments: argparse.Namespace) -> None:
    if arguments.file == "-" and sys.stdin.isatty():
        raise UserError("With -, the backup is read from stdin: redirect that from the file.")
    try:
        with sys.stdin.buffer if arguments.file == "-" else open(arguments.file, "rb") as source:
            backup = _load(source, arguments)
    except OSError as error:
        raise UserError(f"Cannot read {arguments.file}: {error.strerror or error}.") from None
    open_site()
    made_at = backup.header.made_at
    text = f"Restored {backup.rows:,} rows, as they stood at {made_at}."
    report(arguments, {"rows": backup.rows, "made_at": made_at}, text)


def _load(source: IO[bytes], arguments: argparse.Namespace) -> Reader:
    backup = Reader(source)
    set_up_django()
    from pokeladder.ladder.backups.loading import load, needs_another_secret_key

    if needs_another_secret_key(backup.header) and not arguments.ignore_secret_key:
        raise UserError(
            "The backup's provider keys are encrypted with another secret key. Set "
            "POKELADDER_SECRET_KEY to that one: if the old site did not set it, it is in the file "
            "secret-key of its data folder. If it is lost, add --ignore-secret-key, and owners "
            "must enter their keys again."
        )
    with progress(None, "row") as bar:
        load(backup, bar.update, replace=arguments.replace)
    return backup
