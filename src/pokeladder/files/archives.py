"""Reads game logs from a file, a folder or a bundle."""

import csv
import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import IO, Any

from pydantic import ValidationError

from pokeladder.battle.base.bounded import Limit, TooLarge, at_most
from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.log import GameLog, parse_log
from pokeladder.battle.records.bundle import GAMES, LADDER, RESULT_COLUMNS, RESULTS, result_row
from pokeladder.battle.records.verify import break_in_set
from pokeladder.competition.record import COMPETITION, KNOCKOUT, RECORD, Record
from pokeladder.files.audit import Audit, misfit
from pokeladder.files.competition_audit import CompetitionAudit
from pokeladder.files.crossplay_folder import read_manifest
from pokeladder.files.study_folder import FINDINGS, GAME_LOG, GAMES_FOLDER, SETTINGS

DESCRIPTION = Limit(f"a bundle's {LADDER}", 64, is_json=True)
RECORD_FILE = Limit(f"a bundle's {COMPETITION}", 16, is_json=True)
BUNDLE_PARTS = (LADDER, RESULTS, GAMES, COMPETITION, KNOCKOUT)
RESULT_LINE = Limit(f"a row of {RESULTS}", 1)
ZIP_INDEX = Limit("a zip's list of its files", 4)
MOST_IN_A_FOLDER = 1_000_000
# A bundle's check keeps each game's names and ids until its end.
LONGEST_NAMES = 2000
MOST_MISTAKES_READ = 1000
# Python would unpack any other kind whole, however little of it is asked for.
ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
ZIP_ENCRYPTED = 1

BUNDLE_ERRORS = (
    RecursionError,
    NotImplementedError,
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
    # Of a competition whose games give the standings and the bracket that it states.
    competition: Record | None = None
    # For a log of a bundle, what that says of its ladder.
    ladder: dict[str, Any] | None = None


class _ZipSource(io.BufferedReader):
    """`zipfile` reads a zip's index in one piece, of any size that the zip states."""

    def read(self, size: int | None = -1, /) -> bytes:
        ZIP_INDEX.require(size or 0)
        return super().read(size)


def read_logs(path: Path, *, whole: bool = True) -> Iterator[Entry]:
    """With `whole`, a bundle is also checked as a whole, which takes memory for each game."""
    before = None
    for entry in _read_path(path, whole, ()):
        log = entry.log
        if log and before and not entry.problem and _is_later_in_set(before, log):
            entry = replace(entry, problem=break_in_set(before, log))
        before = log
        yield entry


def _is_later_in_set(before: GameLog, log: GameLog) -> bool:
    """Outside a bundle any game may be absent, so only neighbours are held against each other."""
    return bool(
        before.set
        and log.set
        and log.set.id == before.set.id
        and len(log.set.winners) > len(before.set.winners)
    )


def game_logs(path: Path) -> Iterator[GameLog]:
    """Those of a file, a folder or a bundle. Anything that is not one is the user's to mend."""
    for entry in read_logs(path, whole=False):
        if entry.problem:
            raise UserError(f"{entry.source}: {entry.problem}")
        if entry.log:
            yield entry.log


def _read_path(path: Path, whole: bool, within: tuple[Path, ...]) -> Iterator[Entry]:
    try:
        if (path / LADDER).is_file():
            yield from _read_bundle(path, path, whole)
        elif path.is_dir():
            # A link may lead back to a folder that is being read.
            if (real := path.resolve()) not in within:
                for child in _children(path):
                    yield from _read_path(child, whole, (*within, real))
        elif zipfile.is_zipfile(path):
            yield from _read_zip(path, whole)
        elif path.suffix.lower() == ".jsonl":
            with path.open("rb") as file:
                for number, line in enumerate(GAME_LOG.lines(file), 1):
                    if line.strip():
                        yield read_log(f"{path}, line {number}", line)
        elif _begins_as_a_zip(path):
            yield Entry(str(path), problem="it is a zip that is cut short; download it again")
        else:
            yield read_log(str(path), GAME_LOG.read_file(path))
    except TooLarge as error:
        yield Entry(str(path), problem=str(error))
    except OSError as error:
        raise UserError(f"Cannot read {error.filename or path}: {error.strerror}.") from None


def _children(folder: Path) -> Iterator[Path]:
    if read_manifest(folder):
        yield folder / GAMES_FOLDER
        return
    is_an_experiment = (folder / GAMES_FOLDER).is_dir() and (folder / SETTINGS).exists()
    with os.scandir(folder) as listing:
        names = at_most((entry.name for entry in listing), MOST_IN_A_FOLDER, "files")
    for name in sorted(names):
        child = folder / name
        hidden = name.startswith(".") or (is_an_experiment and name in (SETTINGS, FINDINGS))
        if not hidden and (child.is_dir() or child.suffix.lower() in (".json", ".zip")):
            yield child


def _begins_as_a_zip(path: Path) -> bool:
    # A pipe can be read only once.
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(2) == b"PK"


def _read_zip(path: Path, whole: bool) -> Iterator[Entry]:
    try:
        with _ZipSource(io.FileIO(path)) as source, zipfile.ZipFile(source) as archive:
            parts = [m for m in archive.infolist() if m.filename in BUNDLE_PARTS]
            if any(
                m.compress_type not in ZIP_METHODS or m.flag_bits & ZIP_ENCRYPTED for m in parts
            ):
                problem = "it is encrypted, or compressed in an unusual way; unzip it first"
                yield Entry(str(path), problem=problem)
            else:
                yield from _read_bundle(path, zipfile.Path(archive), whole)
    except BUNDLE_ERRORS as error:
        yield Entry(str(path), problem=f"the bundle is damaged: {error!r}")


def read_log(source: str, data: bytes) -> Entry:
    try:
        return Entry(source, parse_log(data))
    except ValidationError as error:
        return Entry(source, problem=f"it is not a game log of schema 1: {_first_mistake(error)}")
    except (ValueError, RecursionError) as error:
        return Entry(source, problem=f"it is not JSON: {error}")


def _first_mistake(error: ValidationError) -> str:
    if error.error_count() > MOST_MISTAKES_READ:
        return f"it has over {MOST_MISTAKES_READ:,} mistakes"
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc'])) or 'the document'}: {first['msg']}"


def _read_bundle(path: Path, root: Path | zipfile.Path, whole: bool) -> Iterator[Entry]:
    is_a_competition = (root / COMPETITION).exists() or (root / KNOCKOUT).exists()
    wanted = BUNDLE_PARTS if is_a_competition else (LADDER, RESULTS, GAMES)
    if missing := [name for name in wanted if not (root / name).exists()]:
        yield Entry(str(path), problem=f"it is not a bundle: it has no {missing[0]}")
        return
    try:
        with (root / LADDER).open("rb") as description:
            ladder = json.loads(DESCRIPTION.read(description))
        with (root / RESULTS).open("rb") as table, (root / GAMES).open("rb") as games:
            rows = _rows(table)
            if tuple(next(rows, ())) != RESULT_COLUMNS:
                yield Entry(str(path), problem=f"the header of {RESULTS} has been changed")
            lines = filter(bytes.strip, GAME_LOG.lines(games))
            entries = _bundled_games(path, ladder, filter(None, rows), lines, whole)
            if is_a_competition:
                entries = _with_its_knockout(path, root, ladder, entries, whole)
            yield from entries
    except BUNDLE_ERRORS as error:
        yield Entry(str(path), problem=f"the bundle is damaged: {error!r}")


def _with_its_knockout(
    path: Path,
    root: Path | zipfile.Path,
    ladder: dict[str, Any],
    qualifier: Iterable[Entry],
    whole: bool,
) -> Iterator[Entry]:
    try:
        with (root / COMPETITION).open("rb") as file:
            record = RECORD.validate_json(RECORD_FILE.read(file))
    except ValidationError as error:
        yield Entry(str(path), problem=f"{COMPETITION} has been changed: {_first_mistake(error)}")
        return
    audit, verdict, is_sound = CompetitionAudit(record, ladder), None, whole
    for entry in qualifier:
        is_sound &= not entry.problem
        if entry.log and is_sound:
            audit.add_from_qualifier(entry.log)
        if entry.log or entry.problem:
            yield entry
        else:
            verdict = entry
    with (root / KNOCKOUT).open("rb") as games:
        for number, line in enumerate(filter(bytes.strip, GAME_LOG.lines(games)), 1):
            entry = _read_bundled_log(f"{path}, knockout game {number}", line)
            if entry.log and whole:
                entry = replace(entry, problem=audit.add_from_knockout(entry.log))
            yield entry
    if verdict and is_sound:
        problems = [Entry(str(path), problem=problem) for problem in audit.problems()]
        yield from problems or [replace(verdict, competition=record)]


def _read_bundled_log(source: str, line: bytes) -> Entry:
    if not (log := (entry := read_log(source, line)).log):
        return entry
    if sum(map(len, result_row(log))) > LONGEST_NAMES:
        return Entry(source, problem=f"its names and ids are over {LONGEST_NAMES:,} characters")
    return Entry(f"{source} ({log.game_id})", log)


def _rows(table: IO[bytes]) -> Iterator[list[str]]:
    """Line by line, so that no open quote can join the whole file into one row."""
    for line in RESULT_LINE.lines(table):
        yield from csv.reader(part.decode("utf-8-sig") for part in line.splitlines())


def _bundled_games(
    path: Path,
    ladder: dict[str, Any],
    rows: Iterable[list[str]],
    lines: Iterable[bytes],
    whole: bool,
) -> Iterator[Entry]:
    audit = Audit(ladder) if whole else None
    rows, lines = iter(rows), iter(lines)
    row = next(rows, None)
    for number in count(1):
        if not (line := next(lines, None)) and row is None:
            break
        source = f"{path}, game {number}"
        missing = Entry(source, problem="its log is missing")
        entry = _read_bundled_log(source, line) if line else missing
        if log := entry.log:
            out_of_place = audit.add(log) if audit else None
            rated = "a game of a knockout is among the rated ones" if log.knockout else None
            problem = misfit(log, row, ladder) or out_of_place or rated
            entry = replace(entry, problem=problem, ladder=ladder)
        yield entry
        # A set has one row for all of its games.
        if not entry.log or entry.log.has_the_result:
            row = next(rows, None)
    if audit:
        problems = [Entry(str(path), problem=problem) for problem in audit.problems()]
        yield from problems or [Entry(str(path), ratings=len(ladder.get("ratings", ())))]
