"""Reads a table of results, as a program wrote it or as a spreadsheet saved it."""

import codecs
import csv
import io
import re
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path

from pokeladder.battle.base.bounded import MEGABYTE, Limit, TooLarge, naming
from pokeladder.battle.base.errors import UserError
from pokeladder.rating.results import Results, from_games

NEEDED = ("player_a", "player_b", "winner")
OPTIONAL = ("count", "match")
DELIMITERS = ",;\t|"
LINES_TO_THE_HEADER = 50
DRAW = "draw"
# The covariance takes memory by the square of this.
MOST_PLAYERS = 5000
TABLE = Limit("a table of results", 256)
LINE = Limit("a row of results", 1)
MOST_LINES = 4_000_000
# "1,000" and "1.000" are left out: each is a thousand in one country and one in another.
COUNT = re.compile(r"\+?([0-9]{1,9}|[0-9]{1,3}(?: [0-9]{3}){1,2})(?:[.,]0{1,2})?")


@dataclass
class Table:
    players: list[str] = field(default_factory=list)
    opponents: list[str] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    matches: list[int] = field(default_factory=list)
    # By each name without its case, the ways in which it was written. The first is used.
    spellings: dict[str, dict[str, None]] = field(default_factory=dict)

    def results(self) -> Results[str]:
        return from_games(self.players, self.opponents, self.scores, self.counts, self.matches)

    def find(self, typed: str) -> str | None:
        return next(iter(self.spellings.get(_tidy(typed).casefold(), ())), None)


def read_table(path: Path) -> Table:
    """`-` is standard input."""
    with naming(path):
        data = TABLE.read(sys.stdin.buffer) if str(path) == "-" else TABLE.read_file(path)
        if max(map(data.count, b"\n\r")) > MOST_LINES:
            raise TooLarge(f"it has over {MOST_LINES:,} lines. Join equal rows with `count`")
    encoding = None if data.startswith(b"PK\3\4") else _encoding(data)
    if encoding is None:
        raise UserError(
            f"{path} is not text. Save a workbook as CSV; of a bundle, give results.csv."
        )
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
    header_line, delimiter, header = _find_header(lines)
    places = {name: header.index(name) for name in (*NEEDED, *OPTIONAL) if name in header}
    if twice := [name for name in places if header.count(name) > 1]:
        raise ValueError(f"line {header_line}: there are two columns called {twice[0]}.")
    table, numbers = Table(), dict[str, int]()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = header_line + 1
    try:
        for cells in reader:
            later_lines = (later for cell in cells for later in cell.split("\n")[1:])
            if any(later.count(delimiter) >= len(NEEDED) - 1 for later in later_lines):
                raise ValueError("a quote is opened here that swallows the rows after it.")
            if any(cell.strip() for cell in cells[len(header) :]):
                raise ValueError(f"it has more cells than the header. Quote any {delimiter!r}.")
            row = {name: _tidy(cells[i]) if i < len(cells) else "" for name, i in places.items()}
            # Files that were joined repeat their header.
            if any(row.values()) and any(_column(row[name]) != name for name in NEEDED):
                _add(table, row, numbers)
            line = header_line + reader.line_num + 1
    except (ValueError, csv.Error) as error:
        raise ValueError(f"line {line}: {error}") from None
    return table


def _find_header(lines: Iterator[str]) -> tuple[int, str, list[str]]:
    closest, missing = 0, list(NEEDED)
    for number, line in enumerate(islice(lines, LINES_TO_THE_HEADER), 1):
        for delimiter in DELIMITERS:
            cells = next(
                csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), []
            )
            header = [_column(cell) for cell in cells]
            absent = [name for name in NEEDED if name not in header]
            if not absent:
                return number, delimiter, header
            if len(absent) < len(missing):
                closest, missing = number, absent
    if closest:
        raise ValueError(f"line {closest}: the header has no {' or '.join(missing)} column.")
    raise ValueError(f"there is no header with the columns {', '.join(NEEDED)}.")


def _add(table: Table, row: dict[str, str], numbers: dict[str, int]) -> None:
    if empty := [name for name in row if not row[name] and name != "match"]:
        raise ValueError(f"{empty[0]} is empty.")
    player, opponent, winner = (row[name].casefold() for name in NEEDED)
    if DRAW in (player, opponent):
        raise ValueError(f"no player may be called {DRAW!r}.")
    if player == opponent:
        raise ValueError(f"{row['player_a']!r} cannot play itself.")
    score = {player: 1.0, opponent: 0.0, DRAW: 0.5}.get(winner)
    if score is None:
        raise ValueError(
            f"the winner {row['winner']!r} is not {row['player_a']!r}, "
            f"{row['player_b']!r} or {DRAW}."
        )
    if not (count := COUNT.fullmatch(row.get("count", "1"))):
        raise ValueError(f"the count {row['count']!r} is not a plain whole number, such as 1200.")
    for names, typed in ((table.players, row["player_a"]), (table.opponents, row["player_b"])):
        spellings = table.spellings.setdefault(typed.casefold(), {})
        spellings[typed] = None
        names.append(next(iter(spellings)))
    if len(table.spellings) > MOST_PLAYERS:
        raise ValueError(f"there are too many players; the most is {MOST_PLAYERS:,}.")
    table.scores.append(score)
    table.counts.append(int(count[1].replace(" ", "")))
    match = row.get("match")
    table.matches.append(numbers.setdefault(match, len(numbers)) if match else -1)


@lru_cache(2**14)
def _tidy(cell: str) -> str:
    visible = re.sub("[\ufeff\u200b]", "", cell)
    return " ".join(unicodedata.normalize("NFC", visible).split())


@lru_cache(2**14)
def _column(cell: str) -> str:
    return re.sub(r"^player(?=[ab]$)", "player_", re.sub(r"[\W_]", "", cell.casefold()))
