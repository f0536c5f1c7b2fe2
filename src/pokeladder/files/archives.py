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
from typing import Any

from pydantic import ValidationError

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.log import GameLog, parse_log
from pokeladder.battle.records.bundle import GAMES, LADDER, RESULT_COLUMNS, RESULTS
from pokeladder.files.audit import Audit, misfit
from pokeladder.files.experiment_folder import FINDINGS, SETTINGS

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
    """A log, a sound bundle or something that is wrong, and where it was found."""

    source: str
    log: GameLog | None = None
    problem: str | None = None
    # How many ratings its games were found to give.
    ratings: int = 0


def read_logs(path: Path, *, whole: bool = True) -> Iterator[Entry]:
    """With `whole`, a bundle is also checked as a whole, which takes memory for each game."""
    try:
        if (path / LADDER).is_file():
            yield from _read_bundle(path, path, whole)
        elif path.is_dir():
            is_an_experiment = (path / "games").is_dir() and (path / SETTINGS).exists()
            for child in sorted(path.iterdir()):
                hidden = child.name.startswith(".") or (
                    is_an_experiment and child.name in (SETTINGS, FINDINGS)
                )
                if not hidden and (child.is_dir() or child.suffix.lower() in (".json", ".zip")):
                    yield from read_logs(child, whole=whole)
        elif zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                yield from _read_bundle(path, zipfile.Path(archive), whole)
        elif path.suffix.lower() == ".jsonl":
            with path.open("rb") as lines:
                for number, line in enumerate(lines, 1):
                    if line.strip():
                        yield _read_log(f"{path}, line {number}", line)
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


def _read_bundle(path: Path, root: Path | zipfile.Path, whole: bool) -> Iterator[Entry]:
    if missing := [name for name in (LADDER, RESULTS, GAMES) if not (root / name).exists()]:
        yield Entry(str(path), problem=f"it is not a bundle: it has no {missing[0]}")
        return
    try:
        ladder = json.loads((root / LADDER).read_bytes())
        with (root / RESULTS).open("rb") as table, (root / GAMES).open("rb") as games:
            rows = csv.reader(io.TextIOWrapper(table, "utf-8-sig", newline=""))
            if tuple(next(rows, ())) != RESULT_COLUMNS:
                yield Entry(str(path), problem=f"the header of {RESULTS} has been changed")
            lines = filter(bytes.strip, games)
            yield from _bundled_games(path, ladder, filter(None, rows), lines, whole)
    except BUNDLE_ERRORS as error:
        yield Entry(str(path), problem=f"the bundle is damaged: {error!r}")


def _bundled_games(
    path: Path,
    ladder: dict[str, Any],
    rows: Iterable[list[str]],
    lines: Iterable[bytes],
    whole: bool,
) -> Iterator[Entry]:
    audit = Audit(ladder) if whole else None
    for number, (row, line) in enumerate(zip_longest(rows, lines), 1):
        source = f"{path}, game {number}"
        entry = _read_log(source, line) if line else Entry(source, problem="its log is missing")
        if log := entry.log:
            out_of_place = audit.add(log) if audit else None
            entry = Entry(
                f"{source} ({log.game_id})", log, misfit(log, row, ladder) or out_of_place
            )
        yield entry
    if audit:
        problems = [Entry(str(path), problem=problem) for problem in audit.problems()]
        yield from problems or [Entry(str(path), ratings=len(ladder.get("ratings", ())))]
