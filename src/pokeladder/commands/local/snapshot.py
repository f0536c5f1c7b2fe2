import argparse
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.records.bundle import LADDER
from pokeladder.files.crossplay_folder import read_manifest
from pokeladder.files.snapshot_folder import publish, require_room
from pokeladder.server.startup import (
    database_errors,
    install_packages,
    require_open_site,
    set_up_django_apart,
)
from pokeladder.terminal.console import number, report

MATCHES_EACH = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", metavar="SOURCE", help="a ladder's slug, a bundle or a cross-play's folder"
    )
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="a new or empty folder, or an earlier snapshot to bring up to date",
    )
    parser.add_argument(
        "--replays",
        type=number(int, 0),
        default=MATCHES_EACH,
        metavar="N",
        help="give a replay to N matches of each entrant (default: %(default)s)",
    )


def run(arguments: argparse.Namespace) -> None:
    try:
        _run(arguments)
    except OSError as error:
        where = error.filename or arguments.out
        raise UserError(f"Cannot make the snapshot: {where}: {error.strerror}.") from None


def _run(arguments: argparse.Namespace) -> None:
    source, out = _path_or_slug(arguments.source), arguments.out
    if isinstance(source, Path) and out.resolve() == source.resolve():
        raise UserError(f"{out} is the source. Give --out a folder of its own.")
    require_room(out)
    if isinstance(source, Path):
        set_up_django_apart()
    else:
        _require_a_database(source)
    from pokeladder.server.snapshots import make_snapshot

    install_packages()
    with TemporaryDirectory(prefix="pokeladder-") as work, database_errors():
        snapshot, staged = make_snapshot(source, Path(work), arguments.replays)
        publish(staged, out)
    ladder, replays = snapshot.ladder, len(snapshot.games)
    document = {
        "index": str(out / "index.html"),
        "games": ladder.games,
        "replays": replays,
        "date": snapshot.made_on.isoformat(),
        "sha256": snapshot.sha256,
        "bibtex": snapshot.bibtex,
    }
    text = f"Wrote a board of {ladder.games:,} {ladder.unit}s, with replays of {replays:,}."
    report(arguments, document, f"{text} Open {document['index']}\n\n{snapshot.bibtex}".strip())


def _path_or_slug(source: str) -> Path | str:
    """A folder that holds no games does not hide the ladder that it is named after."""
    path, is_a_slug = Path(source), re.fullmatch(r"[\w-]+", source, re.ASCII)
    if path.is_file() or (path / LADDER).is_file() or read_manifest(path):
        return path
    if is_a_slug and not any(path.glob("[!.]*.json")):
        return source
    if path.is_dir():
        raise UserError(
            f"{path} is not a bundle or a cross-play's folder. `pokeladder view` shows any logs."
        )
    raise UserError(f"There is no file or folder {path}.")


def _require_a_database(slug: str) -> None:
    try:
        with database_errors():
            require_open_site()
    except UserError as error:
        raise UserError(
            f"{slug} is not a bundle or a cross-play's folder, so it was taken for a ladder's "
            f"slug. {error}"
        ) from None
