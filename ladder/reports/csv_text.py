"""CSV for people to open. It needs no database."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from pokeladder.battle.records.bundle import without_formulas

# What a spreadsheet would run as a formula, or turn into a number, a date or a truth value.
NOT_TEXT = re.compile(
    r"\s*[=+\-@'].*|[\d\s.,:/()%$+-]+(e[+-]?\d+)?|true|false"
    r"|(?=.*\d)[\d\s,./-]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[\d\s,./-]*"
    r"|[\d\s:]+[ap]m?",
    re.IGNORECASE | re.DOTALL,
)


def spreadsheet(rows: Iterable[Sequence[object]]) -> bytes:
    # Without this mark, Excel misreads accented names.
    return "\ufeff".encode() + csv_lines([*map(_cell, row)] for row in rows)


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = without_formulas(value)
    return f"'{text}" if NOT_TEXT.fullmatch(text) else text


def csv_lines(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()
