import argparse
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from pokeladder.battle.base.errors import UserError
from pokeladder.files.archives import Entry, read_logs
from pokeladder.server.pages import Pages
from pokeladder.server.startup import install_packages, set_up_django_apart
from pokeladder.server.web_server import LOOPBACK_HOST, PageServer, listen, stop_on_signals
from pokeladder.terminal.console import add_port_argument, note, progress, report

if TYPE_CHECKING:
    from pokeladder.ladder.detached.viewer import Shelf

# After so long, the rest are read while the first can be watched.
READING_SECONDS = 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a log, a folder of logs or a bundle"
    )
    add_port_argument(parser, 0)


def run(arguments: argparse.Namespace) -> None:
    for path in arguments.paths:
        if not path.exists():
            raise UserError(f"There is no file or folder {path}.")
    with listen(LOOPBACK_HOST, arguments.port) as listener:
        set_up_django_apart()
        from pokeladder.ladder.detached.viewer import Shelf, Viewer

        install_packages()
        shelf = Shelf()
        threading.Thread(target=_fill, args=(shelf, arguments.paths), daemon=True).start()
        while not shelf.is_complete.wait(READING_SECONDS) and not shelf.games:
            pass
        if not shelf.games:
            raise UserError(f"There are no game logs in {', '.join(map(str, arguments.paths))}.")
        server, stop = PageServer(listener, Pages(Viewer(shelf))), stop_on_signals()
        report(arguments, {"url": server.url}, f"Serving the replays at {server.url}")
        stop.wait()
        server.drain()


def _fill(shelf: "Shelf", paths: list[Path]) -> None:
    try:
        with progress(None, "game") as bar:
            for path in paths:
                try:
                    for entry in read_logs(path, whole=False):
                        _shelve(shelf, entry)
                        bar.update()
                except UserError as error:
                    note(shelf.skip(str(path), str(error)))
    finally:
        shelf.is_complete.set()


def _shelve(shelf: "Shelf", entry: Entry) -> None:
    try:
        if entry.log:
            shelf.add(entry.source, entry.log)
        elif entry.problem:
            note(shelf.skip(entry.source, entry.problem))
    except ValueError as error:
        note(shelf.skip(entry.source, str(error)))
