"""A snapshot's BibTeX entry."""

import re
import unicodedata
from datetime import date

from pokeladder.ladder.models import Ladder

# BibTeX counts even escaped braces, so these are written by name.
ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&_"},
    "\\": r"\textbackslash{}",
    "{": r"\textbraceleft{}",
    "}": r"\textbraceright{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
}


def bibtex(ladder: Ladder, made_on: date, sha256: str) -> str:
    key = f"pokeladder-{re.sub('[^a-zA-Z0-9]+', '-', ladder.slug)}-{sha256[:8]}"
    fields = {
        # Without an author, BibTeX sorts by this.
        "key": _text(ladder.name),
        "title": f"{{{_text(ladder.name)}}}",
        "howpublished": r"Pok{\'e}ladder snapshot",
        "year": made_on.year,
        "date": made_on.isoformat(),
        "note": f"Taken on {made_on.isoformat()}: {ladder.games} {ladder.unit}s of "
        f"{_text(ladder.format)} on Showdown {_text(ladder.engine)}. Bundle SHA-256: {sha256}",
    }
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
    return f"@misc{{{key},\n{lines}}}\n"


def _text(text: str) -> str:
    printable = (" " if unicodedata.category(c).startswith("C") else c for c in text)
    return " ".join("".join(ESCAPES.get(c, c) for c in printable).split())
