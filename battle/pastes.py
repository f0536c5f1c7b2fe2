"""Splits a file as a player saved it into teams, each in the exact form that Showdown reads.

Showdown's own reader merges the teams of a backup, misreads some nicknames, and skips in silence
any line that is spaced or cased in a way that it does not expect.
"""

import re
import unicodedata
from dataclasses import dataclass, field

from charset_normalizer import from_bytes

from battle.dex import to_id

PIPES_IN_A_PACKED_SET = 11
HEADING = re.compile(r"={3,} ?(?:\[[^\]]*\])? ?(.*?) ?=*")
IGNORED = re.compile(r"(#|//|```).*|-*")
MOVE = re.compile(r"[-~*\u2022\u2010-\u2015\u2212] ?(.*)")
NATURE = re.compile(r"([a-z]+) nature|nature ?: ?([a-z]+)", re.IGNORECASE)
SPREAD_ENTRY = re.compile(r"(\d+)[+-]? ?([a-z. ]+)", re.IGNORECASE)
FIRST_LINE = re.compile(
    r"(?:.*\((?P<named>[^()]{2,})\)|(?P<plain>.*?)) ?"
    r"(?:\((?P<sex>[MFmf])\))? ?(?:@ ?(?P<item>[^@()]*))?"
)
ATTRIBUTES = {
    to_id(name): name
    for name in (
        *("Ability", "Trait", "Level", "Shiny", "Happiness", "Pokeball", "Hidden Power"),
        *("Tera Type", "Gigantamax", "Dynamax Level", "EVs", "IVs"),
    )
} | {"sps": "EVs", "statpoints": "EVs"}
STATS = {
    alias: stat
    for stat, aliases in {
        "HP": "hp",
        "Atk": "atk attack",
        "Def": "def defense defence",
        "SpA": "spa satk spatk specialattack spc",
        "SpD": "spd sdef spdef specialdefense specialdefence",
        "Spe": "spe speed",
    }.items()
    for alias in aliases.split()
}


@dataclass
class Paste:
    """One team. `name` is empty if the file gives it none."""

    name: str = ""
    lines: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def decode(data: bytes) -> str | None:
    """None if it is not text."""
    encodings = ["utf_16", "utf_16_le", "utf_16_be"] if b"\0" in data else ["utf_8", "cp1252"]
    best = from_bytes(data, cp_isolation=encodings, threshold=1.0).best()
    return None if best is None or "\0" in str(best) else str(best)


def split_teams(text: str) -> list[Paste]:
    if re.match(r"\s*\[\s*\{", text):
        return [Paste(lines=[text.strip()])]
    pastes = [Paste()]
    for number, saved in enumerate(text.splitlines(), 1):
        line = _tidy(saved)
        if heading := HEADING.fullmatch(line):
            pastes.append(Paste(heading[1] or "Untitled"))
        elif line.count("|") >= PIPES_IN_A_PACKED_SET:
            name, packed = _unprefix(line)
            waiting = pastes.pop().name if not pastes[-1].lines else ""
            pastes += [Paste(name or waiting, [packed]), Paste()]
        elif not IGNORED.fullmatch(line):
            try:
                _add_line(pastes[-1], line)
            except ValueError as error:
                pastes[-1].problems.append(f"Line {number}, {line[:60]!r}: {error}.")
    return [paste for paste in pastes if paste.name or paste.lines or paste.problems]


def _tidy(line: str) -> str:
    visible = "".join(c for c in line if unicodedata.category(c) != "Cf")
    return " ".join(unicodedata.normalize("NFKC", visible).split())


def _unprefix(line: str) -> tuple[str, str]:
    """Showdown's client stores a packed team as `format]name|team`."""
    prefix, _, rest = line.partition("|")
    if rest.partition("]")[0].count("|") < PIPES_IN_A_PACKED_SET:
        return "", line
    return prefix.rpartition("]")[2], rest


def _add_line(paste: Paste, line: str) -> None:
    """Blank lines mean nothing: a set begins at any line that is not part of one."""
    detail = _detail(line)
    # A nickname may begin with a dash, but no move is followed by an item or a species.
    if detail is None or (MOVE.fullmatch(line) and re.search(r"@|\)$", line)):
        paste.lines += ["", _first_line(line)]
    elif not paste.lines:
        raise ValueError("it comes before any Pokémon")
    else:
        paste.lines.append(detail)


def _detail(line: str) -> str | None:
    if move := MOVE.fullmatch(line):
        return f"- {move[1]}"
    if nature := NATURE.fullmatch(line):
        return f"{(nature[1] or nature[2]).title()} Nature"
    key, colon, value = (text.strip() for text in line.partition(":"))
    attribute = ATTRIBUTES.get(to_id(key)) if colon else None
    if attribute in ("EVs", "IVs"):
        value = " / ".join(_spread_entry(e.strip()) for e in re.split("[/,]", value) if e.strip())
    elif attribute in ("Level", "Happiness") and not value.isdecimal():
        raise ValueError(f"{value!r} is not a whole number")
    elif attribute in ("Shiny", "Gigantamax", "Tera Type"):
        value = value.title()
    return f"{attribute}: {value}" if attribute else None


def _spread_entry(entry: str) -> str:
    match = SPREAD_ENTRY.fullmatch(entry)
    if not match or to_id(match[2]) not in STATS:
        raise ValueError(f"{entry!r} is not a number and a stat, such as 252 Atk")
    return f"{match[1]} {STATS[to_id(match[2])]}"


def _first_line(line: str) -> str:
    """Without the nickname."""
    match = FIRST_LINE.fullmatch(line)
    assert match, "the pattern matches any line"
    sex = f" ({match['sex'].upper()})" if match["sex"] else ""
    item = f" @ {match['item']}" if match["item"] else ""
    return f"{(match['named'] or match['plain']).strip()}{sex}{item}"
