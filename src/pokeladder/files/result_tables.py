"""Reads a table of results, as a program wrote it or as a spreadsheet saved it."""

import codecs
import csv
import io
import json
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path

from pokeladder.battle.base.bounded import MEGABYTE, Limit, TooLarge, naming
from pokeladder.battle.base.errors import UserError
from pokeladder.files.result_columns import (
    DRAW,
    OPTIONAL,
    PLAYERS,
    Columns,
    column_name,
    missing_columns,
    name_key,
    read_header,
)
from pokeladder.rating.results import Results, from_games

DELIMITERS = ",;\t|"
LINES_TO_THE_HEADER = 50
# The covariance takes memory by the square of this.
MOST_PLAYERS = 5000
TABLE = Limit("a table of results", 256)
LINE = Limit("a row of results", 1)
MOST_LINES = 4_000_000
MOST_UNREAD_COLUMNS = 20_000
# "1,000" and "1.000" are left out: each is a thousand in one country and one in another.
COUNT = re.compile(r"\+?([0-9]{1,9}|[0-9]{1,3}(?: [0-9]{3}){1,2})(?:[.,]0{1,2})?")


@dataclass
class Table:
    players: list[str] = field(default_factory=list)
    opponents: list[str] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    matches: list[int] = field(default_factory=list)
    # By each name's key, the ways in which it was written. The first is used.
    spellings: dict[str, dict[str, None]] = field(default_factory=dict)
    match_numbers: dict[str, int] = field(default_factory=dict)
    # The columns that hold something, and were not read.
    ignored: dict[str, None] = field(default_factory=dict)

    def results(self) -> Results[str]:
        return from_games(self.players, self.opponents, self.scores, self.counts, self.matches)

    def games(self) -> Counter[str]:
        games = Counter[str]()
        for player, opponent, count in zip(self.players, self.opponents, self.counts, strict=True):
            games[player] += count
            games[opponent] += count
        return games

    def add(self, player: str, opponent: str, score: float, count: int, match: str | None) -> None:
        self.players.append(player)
        self.opponents.append(opponent)
        self.scores.append(score)
        self.counts.append(count)
        numbers = self.match_numbers
        self.matches.append(numbers.setdefault(match, len(numbers)) if match else -1)

    def find(self, typed: str) -> str | None:
        return next(iter(self.spellings.get(name_key(_tidy(typed)), ())), None)


def read_table(path: Path) -> Table:
    """`-` is standard input."""
    with naming(path):
        data = TABLE.read(sys.stdin.buffer) if str(path) == "-" else TABLE.read_file(path)
        if max(map(data.count, b"\n\r")) > MOST_LINES:
            raise TooLarge(f"it has over {MOST_LINES:,} lines. Join equal rows with `count`")
    encoding = None if data.startswith(b"PK\3\4") else _encoding(data)
    if encoding is None:
        raise UserError(f"{path} is not text. Save a workbook as CSV.")
    try:
        with naming(path):
            table = _parse(_lines(data, encoding))
    except ValueError as error:
        raise UserError(f"{path}: {error}") from None
    if not any(table.counts):
        raise UserError(f"{path} holds no games.")
    return table


def _encoding(data: bytes) -> str | None:
    """None if it is not text. Decoded whole, a table could take four times its size."""
    candidates = ["utf_8_sig", "cp1252"]
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        candidates = ["utf_16"]
    elif b"\0" in data:
        # The header and the separators are ASCII, whose high bytes are zero.
        even, odd = (data[start:MEGABYTE:2].count(0) for start in (0, 1))
        candidates = ["utf_16_be" if even > odd else "utf_16_le"]
    for encoding in candidates:
        text = io.TextIOWrapper(io.BytesIO(data), encoding)
        with suppress(UnicodeError):
            if not any("\0" in piece for piece in iter(partial(text.read, MEGABYTE), "")):
                return encoding
    return None


def _lines(data: bytes, encoding: str) -> Iterator[str]:
    text = io.TextIOWrapper(io.BytesIO(data), encoding)
    while line := text.readline(LINE.megabytes * MEGABYTE + 1):
        LINE.require(len(line), "a line of it")
        yield line


def _parse(lines: Iterator[str]) -> Table:
    opening = list(islice(lines, LINES_TO_THE_HEADER))
    start = "".join(line.strip()[:100] for line in opening)
    if re.match(r"\[\s*\{", start):
        raise ValueError(
            "it is a JSON array. Give one object a line, as `jq -c '.[]'` writes them."
        )
    parse = _parse_json_lines if re.match(r'\{\s*"', start) else _parse_csv
    return parse(chain(opening, lines))


def _parse_json_lines(lines: Iterator[str]) -> Table:
    table = Table()
    # Numbers stay as they were written, and an object is its pairs, so that no key hides another.
    decoder = json.JSONDecoder(object_pairs_hook=tuple, parse_int=str, parse_float=str)
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            pairs = None
            with suppress(json.JSONDecodeError, RecursionError):
                pairs = decoder.decode(line)
            if not isinstance(pairs, tuple):
                raise ValueError("it is not one whole JSON object.")
            columns = read_header(tuple(key for key, _ in pairs))
            if nested := [
                n for n, i in columns.read.items() if isinstance(pairs[i][1], tuple | list)
            ]:
                raise ValueError(f"{nested[0]} is not text or a number.")
            _add(table, columns, ["" if value is None else str(value) for _, value in pairs])
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
    return table


def _parse_csv(lines: Iterator[str]) -> Table:
    header_line, delimiter, header = _find_header(lines)
    table, line = Table(), header_line
    # LMArena's cells hold whole conversations.
    csv.field_size_limit(LINE.megabytes * MEGABYTE)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        columns, line = read_header(header), line + 1
        for cells in reader:
            later_lines = (later for cell in cells for later in cell.split("\n")[1:])
            if any(_is_a_game(columns, later.split(delimiter)) for later in later_lines):
                raise ValueError("a quote is opened here that swallows the rows after it.")
            if any(cell.strip() for cell in cells[len(header) :]):
                raise ValueError(f"it has more cells than the header. Quote any {delimiter!r}.")
            _add(table, columns, cells + [""] * (len(header) - len(cells)))
            line = header_line + reader.line_num + 1
    except (ValueError, csv.Error) as error:
        raise ValueError(f"line {line}: {error}") from None
    return table


def _is_a_game(columns: Columns, cells: list[str]) -> bool:
    row = {
        name: _tidy(cells[i].strip(' "')) if i < len(cells) else ""
        for name, i in columns.read.items()
    }
    with suppress(ValueError):
        columns.score(row)
        return all(row[name] for name in columns.players)
    return False


def _find_header(lines: Iterator[str]) -> tuple[int, str, tuple[str, ...]]:
    closest, missing = 0, missing_columns(())
    for number, line in enumerate(islice(lines, LINES_TO_THE_HEADER), 1):
        for delimiter in DELIMITERS:
            cells = csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)
            header = tuple(next(cells, []))
            absent = missing_columns(header)
            if not absent:
                return number, delimiter, header
            if len(absent) < len(missing):
                closest, missing = number, absent
    if closest:
        raise ValueError(f"line {closest}: the header has no {' or '.join(missing)} column.")
    players = ", or ".join(" and ".join(pair) for pair in PLAYERS)
    raise ValueError(
        f"there is no header, and it does not begin as JSON Lines. It needs winner, with {players}."
    )


def _add(table: Table, columns: Columns, cells: list[str]) -> None:
    row = {name: _tidy(cells[place]) for name, place in columns.read.items()}
    first, second = columns.players
    # Files that were joined repeat their header.
    if all(column_name(row[name]) == name for name in row if name not in OPTIONAL):
        return
    table.ignored.update(
        (name, None) for place, name in columns.unread.items() if cells[place].strip()
    )
    if len(table.ignored) > MOST_UNREAD_COLUMNS:
        raise ValueError(f"there are over {MOST_UNREAD_COLUMNS:,} other columns.")
    if not any(row.values()):
        return
    for place in columns.like_a_count:
        if cells[place].strip() not in ("", "1", "1.0"):
            raise ValueError(
                f"the column {columns.unread[place]!r} would not be read. If it says how many "
                "games a row stands for, call it count. If not, remove it or give it another name."
            )
    if empty := [name for name in row if not row[name] and name != "match"]:
        raise ValueError(f"{empty[0]} is empty.")
    player, opponent = name_key(row[first]), name_key(row[second])
    if DRAW in (player, opponent):
        raise ValueError(f"no player may be called {DRAW!r}.")
    if player == opponent:
        raise ValueError(f"{row[first]!r} cannot play itself.")
    score = columns.score(row)
    if not (count := COUNT.fullmatch(row.get("count", "1"))):
        raise ValueError(f"the count {row['count']!r} is not a plain whole number, such as 1200.")
    names = []
    for typed in (row[first], row[second]):
        spellings = table.spellings.setdefault(name_key(typed), {})
        spellings[typed] = None
        names.append(next(iter(spellings)))
    if len(table.spellings) > MOST_PLAYERS:
        raise ValueError(f"there are too many players; the most is {MOST_PLAYERS:,}.")
    table.add(names[0], names[1], score, int(count[1].replace(" ", "")), row.get("match"))


@lru_cache(2**14)
def _tidy(cell: str) -> str:
    visible = re.sub("[\ufeff\u200b]", "", cell)
    return " ".join(unicodedata.normalize("NFC", visible).split())
