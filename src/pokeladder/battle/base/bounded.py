"""Reads users' files within a limit, so that a wrong or hostile one cannot fill the memory."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, TypeVar

from pokeladder.battle.base.errors import UserError

Item = TypeVar("Item")

MEGABYTE = 2**20
# Parsed, a few bytes of JSON can take a hundred times as many.
MOST_JSON_VALUES = 2_000_000
MOST_JSON_NESTS = 200_000
JSON_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|(,)|([\[{])', re.DOTALL)


class TooLarge(UserError):
    """The message does not say which file it is: whoever catches it does."""


@dataclass(frozen=True, slots=True)
class Limit:
    # As in "the limit for a game log".
    what: str
    megabytes: int
    is_json: bool = False

    def require(self, size: int, subject: str = "it") -> None:
        if size > self.megabytes * MEGABYTE:
            raise TooLarge(f"{subject} is over {self.megabytes} MB, the limit for {self.what}")

    def read_file(self, path: Path) -> bytes:
        with path.open("rb") as file:
            self.require(os.fstat(file.fileno()).st_size)
            return self.read(file)

    def read(self, file: IO[bytes]) -> bytes:
        # In pieces, since one large read would set aside all of the limit.
        whole = io.BytesIO()
        while piece := file.read(MEGABYTE):
            self.require(whole.tell() + len(piece))
            whole.write(piece)
        return self._checked(whole.getvalue())

    def read_line(self, file: IO[bytes] | io.BufferedIOBase) -> bytes:
        line = file.readline(self.megabytes * MEGABYTE + 1)
        self.require(len(line), "a line of it")
        return self._checked(line)

    def lines(self, file: IO[bytes]) -> Iterator[bytes]:
        while line := self.read_line(file):
            yield line

    def _checked(self, data: bytes) -> bytes:
        if self.is_json and _has_too_many_values(data):
            raise TooLarge(
                f"it has over {MOST_JSON_VALUES:,} values, or {MOST_JSON_NESTS:,} arrays and "
                f"objects, the limit for {self.what}"
            )
        return data


def read_or_refuse(path: Path, limit: Limit) -> bytes:
    with naming(path):
        return limit.read_file(path)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Says which file it is that cannot be read, or is too large."""
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot read {error.filename or path}: {error.strerror}.") from None
    except TooLarge as error:
        raise UserError(f"Cannot read {path}: {error}.") from None


def at_most(items: Iterable[Item], most: int, what: str) -> list[Item]:
    if len(taken := list(islice(items, most + 1))) > most:
        raise TooLarge(f"it has over {most:,} {what}, which is the limit")
    return taken


def _has_too_many_values(data: bytes) -> bool:
    if data.count(b",") <= MOST_JSON_VALUES and sum(map(data.count, b"[{")) <= MOST_JSON_NESTS:
        return False
    values = nests = 0
    # What is inside a string does not count, or an agent's thoughts could spoil its game's log.
    for number, token in enumerate(JSON_TOKEN.finditer(data)):
        values, nests = values + bool(token[1]), nests + bool(token[2])
        # Each value has a comma, and at most a name and a string.
        if values > MOST_JSON_VALUES or nests > MOST_JSON_NESTS or number > 4 * MOST_JSON_VALUES:
            return True
    return False
