"""The backup file: gzipped JSON Lines, written and read in one pass.

A header comes first. Each table is an object that names it and its columns, and then an array for
each row. The last line gives the number of rows. Gzip's checksum covers it all.
"""

import gzip
import json
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any, Literal

from pydantic import BaseModel, ValidationError

from pokeladder.battle.base.bounded import Limit, TooLarge
from pokeladder.battle.base.errors import UserError

LONGEST_HEADER = 1_000_000
ROW = Limit("a row of a backup", 100, is_json=True)
# Most of a backup is logs, which are compressed already.
COMPRESSION = 1

Row = list[Any]


class Header(BaseModel):
    pokeladder_backup: Literal[1]
    release: str
    made_at: str
    # Those applied, which say what the tables looked like.
    migrations: list[tuple[str, str]]
    # Tells the secret key from any other. Null if the backup holds nothing encrypted with it.
    secret_key_check: str | None


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    columns: list[str]
    rows: Iterable[Row]


class Damaged(UserError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"The backup is damaged: {reason}. Nothing was changed.")


def write(target: IO[bytes], header: Header, tables: Iterable[Table]) -> int:
    """Returns the number of rows."""
    count = 0
    with gzip.GzipFile("", "wb", COMPRESSION, target) as file:
        file.write(_line(header.model_dump()))
        for table in tables:
            file.write(_line({"table": table.name, "columns": table.columns}))
            for row in table.rows:
                file.write(_line(row))
                count += 1
        file.write(_line({"rows": count}))
    return count


def _line(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode() + b"\n"


class Reader:
    def __init__(self, source: IO[bytes]) -> None:
        self._file = gzip.GzipFile(mode="rb", fileobj=source)
        self.header = self._header()
        self.rows = 0
        self._next = self._read()

    def tables(self) -> Iterator[Table]:
        """Each table's rows are to be read before the next table is asked for."""
        while isinstance(self._next, dict) and "table" in self._next:
            name, columns = self._next["table"], self._next.get("columns")
            if not isinstance(columns, list) or not all(
                isinstance(word, str) for word in (name, *columns)
            ):
                raise Damaged("a table's heading cannot be read")
            yield Table(name, columns, self._rows(len(columns)))
        if self._next != {"rows": self.rows}:
            raise Damaged("rows are missing")
        if self._raw_line():
            raise Damaged("something follows its end")

    def check_the_rest(self) -> None:
        """Damage may look like any other error, until the checksum at the end is reached."""
        while self._raw_line():
            pass

    def _rows(self, width: int) -> Iterator[Row]:
        while isinstance(row := self._read(), list):
            if len(row) != width or not {list, dict}.isdisjoint(map(type, row)):
                raise Damaged("a row does not fit its table")
            self.rows += 1
            yield row
        self._next = row

    def _header(self) -> Header:
        try:
            line = self._file.readline(LONGEST_HEADER)
        except gzip.BadGzipFile:
            line = b""
        except (EOFError, zlib.error):
            raise Damaged("its beginning cannot be read") from None
        if not line.startswith(b'{"pokeladder_backup":'):
            raise UserError("That is not a file that `pokeladder backup` wrote, or it is damaged.")
        try:
            return Header.model_validate_json(line)
        except ValidationError as error:
            if error.errors()[0]["loc"] == ("pokeladder_backup",):
                raise UserError("A later release made this backup. Upgrade to load it.") from None
            raise Damaged("its header cannot be read") from None

    def _read(self) -> Any:
        line = self._raw_line()
        try:
            return json.loads(line)
        except (ValueError, RecursionError):
            raise Damaged("a line cannot be read" if line else "it is cut short") from None

    def _raw_line(self) -> bytes:
        try:
            return ROW.read_line(self._file)
        except TooLarge as error:
            raise Damaged(str(error)) from None
        except EOFError:
            raise Damaged("it is cut short") from None
        except (gzip.BadGzipFile, zlib.error):
            raise Damaged("it fails its checksum") from None
