import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pokeladder.battle.base.errors import UserError
from pokeladder.files.log_folder import whole_file
from pokeladder.server.startup import set_up_django
from pokeladder.terminal.console import note, progress, report

KEEP_THE_KEY = "It does not hold the secret key, which provider keys need: keep a copy of that too."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a file that does not exist, or - for stdout")
    parser.epilog = KEEP_THE_KEY


def run(arguments: argparse.Namespace) -> None:
    piped = arguments.file == "-"
    if piped and (arguments.json or sys.stdout.isatty()):
        raise UserError("With -, the backup goes to stdout: redirect that, and leave out --json.")
    set_up_django()
    from pokeladder.ladder.backups.saving import back_up

    try:
        with (
            _stdout() if piped else _new_file(Path(arguments.file)) as target,
            progress(None, "row") as bar,
        ):
            rows = back_up(target, bar.update)
    except OSError as error:
        where = "the backup" if piped else arguments.file
        raise UserError(f"Cannot write {where}: {error.strerror or error}.") from None
    text = f"Backed up {rows:,} rows. {KEEP_THE_KEY}"
    if piped:
        note(text)
    else:
        report(arguments, {"file": arguments.file, "rows": rows}, text)


def _stdout() -> IO[bytes]:
    return open(sys.stdout.fileno(), "wb", closefd=False)


@contextmanager
def _new_file(path: Path) -> Iterator[IO[bytes]]:
    """Readable by its owner alone, and under its name only once it is whole."""
    if os.path.lexists(path):
        raise UserError(f"{path} exists. Name a new file.")
    with whole_file(path, 0o600) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
