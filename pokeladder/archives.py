"""Reads game logs from a file, a folder or a bundle."""

import csv
import io
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from pydantic import ValidationError

from battle.bundle import GAMES, LADDER, RESULTS, result_row
from battle.errors import UserError
from battle.log import GameLog, parse_log
from battle.rules import parse_rules

BUNDLE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    csv.Error,
    ValueError,
    KeyError,
    TypeError,
)


@dataclass(frozen=True, slots=True)
class Entry:
    """A log, or something that is wrong, and where it was found."""

    source: str
    log: GameLog | None = None
    problem: str | None = None


def read_logs(path: Path) -> Iterator[Entry]:
    try:
        if (path / LADDER).is_file():
            yield from _read_bundle(path, path)
        elif path.is_dir():
            for child in sorted(path.iterdir()):
                hidden = child.name.startswith(".")
                if not hidden and (child.is_dir() or child.suffix.lower() in (".json", ".zip")):
                    yield from read_logs(child)
        elif zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                yield from _read_bundle(path, zipfile.Path(archive))
        elif (data := path.read_bytes()).startswith(b"PK"):
            yield Entry(str(path), problem="it is a zip that is cut short; download it again")
        else:
            yield _read_log(str(path), data)
    except OSError as error:
        raise UserError(f"Cannot read {error.filename or path}: {error.strerror}.") from None


def _read_log(source: str, data: bytes) -> Entry:
    try:
        return Entry(source, parse_log(data))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the document"
        return Entry(source, problem=f"it is not a game log of schema 1: {place}: {first['msg']}")
    except (ValueError, RecursionError) as error:
        return Entry(source, problem=f"it is not JSON: {error}")


def _read_bundle(path: Path, root: Path | zipfile.Path) -> Iterator[Entry]:
    if missing := [name for name in (LADDER, RESULTS, GAMES) if not (root / name).exists()]:
        yield Entry(str(path), problem=f"it is not a bundle: it has no {missing[0]}")
        return
    try:
        ladder = json.loads((root / LADDER).read_bytes())
        with (root / RESULTS).open("rb") as table, (root / GAMES).open("rb") as games:
            rows = csv.reader(io.TextIOWrapper(table, "utf-8-sig", newline=""))
            next(rows, None)
            yield from _bundled_games(path, ladder, filter(None, rows), filter(bytes.strip, games))
    except BUNDLE_ERRORS as error:
        yield Entry(str(path), problem=f"the bundle is damaged: {error!r}")


def _bundled_games(
    path: Path, ladder: dict[str, object], rows: Iterable[list[str]], lines: Iterable[bytes]
) -> Iterator[Entry]:
    seen = set()
    for number, (row, line) in enumerate(zip_longest(rows, lines), 1):
        source = f"{path}, game {number}"
        entry = _read_log(source, line) if line else Entry(source, problem="its log is missing")
        if log := entry.log:
            source += f" ({log.game_id})"
            entry = Entry(source, log, _misfit(log, row, ladder, log.game_id in seen))
            seen.add(log.game_id)
        yield entry
    if len(seen) != ladder["games"]:
        yield Entry(str(path), problem=f"it states {ladder['games']} games, and holds {len(seen)}")


def _misfit(
    log: GameLog, row: list[str] | None, ladder: dict[str, object], repeated: bool
) -> str | None:
    if repeated:
        return "it is in the bundle twice"
    if log.fingerprint != ladder["fingerprint"] or log.rules != parse_rules(ladder["rules"]):
        return "it was not played under the bundle's rules"
    if row != result_row(log):
        return f"{RESULTS} has {row}, but its log gives {result_row(log)}"
    return None
