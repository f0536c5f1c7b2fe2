"""What the commands share: argument types and output."""

import argparse
import json
import math
import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from tabulate import tabulate
from tqdm import tqdm

from pokeladder.bots.remote.checkup import Checkup
from pokeladder.bots.remote.protocol import DEFAULT_GAMES_AT_ONCE, MOST_GAMES_AT_ONCE, clean_text

Number = TypeVar("Number", int, float)
LONGEST_CELL = 2000


def number(kind: type[Number], least: Number, most: float = math.inf) -> Callable[[str], Number]:
    def parse(text: str) -> Number:
        try:
            value = kind(text)
        except ValueError:
            pass
        else:
            if least <= value <= most:
                return value
        noun = "a whole number" if kind is int else "a number"
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise argparse.ArgumentTypeError(f"{text!r} is not {noun} {span}")

    return parse


def progress(total: int | None, unit: str) -> "tqdm[Any]":
    """Shown on stderr, and only on a terminal."""
    return tqdm(total=total, unit=unit, disable=None, leave=False)


def note(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


note_once = cache(note)


def report(arguments: argparse.Namespace, document: dict[str, Any], text: str) -> None:
    print(json.dumps(document, indent=2) if arguments.json else text, flush=True)


def table(rows: Sequence[Sequence[object]], align: str, headers: Sequence[str] = ()) -> str:
    """`align` has an l or an r for each column. No cell is read as a number."""
    sides = ["left" if side == "l" else "right" for side in align] if rows else None
    cells = [[clean_text(str(cell), LONGEST_CELL) for cell in row] for row in rows]
    return tabulate(cells, headers, "plain", colalign=sides, disable_numparse=True)


def describe_checkup(checkup: Checkup) -> str:
    return table([(f.verdict, f.step, f.message) for f in checkup.findings], "lll")


def add_port_argument(parser: argparse.ArgumentParser, default: int = 8000) -> None:
    port = number(int, 0, 65535)
    parser.add_argument(
        "--port", type=port, default=default, help=f"0 for any (default: {default})"
    )


def add_at_once_argument(
    parser: argparse.ArgumentParser, flag: str = "--games-at-once", remark: str = ""
) -> None:
    parser.add_argument(
        flag,
        type=number(int, 1, MOST_GAMES_AT_ONCE),
        default=DEFAULT_GAMES_AT_ONCE,
        metavar="N",
        help=f"(default: {DEFAULT_GAMES_AT_ONCE}{remark})",
    )
