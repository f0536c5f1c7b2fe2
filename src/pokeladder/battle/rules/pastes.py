"""Splits a file as a player saved it into teams, each in the exact form that Showdown reads.

Showdown's own reader merges the teams of a backup, misreads some nicknames, and skips in silence
any line that is spaced or cased in a way that it does not expect.
"""

import re
import unicodedata
from dataclasses import dataclass, field

from charset_normalizer import from_bytes

from pokeladder.battle.showdown.dex import to_id

PIPES_IN_A_PACKED_SET = 11
HEADING = re.compile(r"={3,} ?(?:\[[^\]]*\])? ?(.*?) ?=*")
IGNORED = re.compile(r"(#|//|```).*|-*")
MOVE = re.compile(r"[-~*\u2022\u2010-\u2015\u2212] ?(.*)")
NATURE = re.compile(r"(?:([a-z]+) nature|nature ?: ?([a-z]+))(?: ?\(.*\))?", re.IGNORECASE)
# Showdown's newer client writes `[Ability] @ Item`, and a nature as `252+ Atk / 4- SpA (Adamant)`.
ABILITY_AND_ITEM = re.compile(r"\[([^\]]*)\](?: ?@ ?(.*))?")
SPREAD_ENTRY = re.compile(r"(\d*)([+-]?) ?([a-z. ]+)", re.IGNORECASE)
SPREAD_NATURE = re.compile(r"(.*?) ?(?:\(([a-z]+)\))?", re.IGNORECASE)
NATURE_STATS = ("Atk", "Def", "Spe", "SpA", "SpD")
# By the stat raised, then the stat lowered.
NATURES = (
    ("Hardy", "Lonely", "Brave", "Adamant", "Naughty"),
    ("Bold", "Docile", "Relaxed", "Impish", "Lax"),
    ("Timid", "Hasty", "Serious", "Jolly", "Naive"),
    ("Modest", "Mild", "Quiet", "Bashful", "Rash"),
    ("Calm", "Gentle", "Sassy", "Careful", "Quirky"),
)
# A nickname may begin like a move or a comment, but neither ends in an item or a species.
NICKNAMED = re.compile(r".*\([^()]{2,}\)(?: ?\([MF]\))?(?: ?@[^@]*)?")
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
        elif not IGNORED.fullmatch(line) or (line[1:2] != " " and NICKNAMED.fullmatch(line)):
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
    details = None if NICKNAMED.fullmatch(line) and MOVE.fullmatch(line) else _details(line)
    if details is None:
        paste.lines += ["", _first_line(line)]
        return
    if not paste.lines:
        raise ValueError("it comes before any Pokémon")
    if (held := ABILITY_AND_ITEM.fullmatch(line)) and held[2]:
        paste.lines[-paste.lines[::-1].index("")] += f" @ {held[2]}"
    paste.lines += details


def _details(line: str) -> list[str] | None:
    if move := MOVE.fullmatch(line):
        return [f"- {move[1]}"]
    if nature := NATURE.fullmatch(line):
        return [f"{(nature[1] or nature[2]).title()} Nature"]
    if held := ABILITY_AND_ITEM.fullmatch(line):
        return [f"Ability: {held[1]}"]
    key, colon, value = (text.strip() for text in line.partition(":"))
    attribute = ATTRIBUTES.get(to_id(key)) if colon else None
    if attribute in ("EVs", "IVs"):
        return _spread(attribute, value)
    if attribute in ("Level", "Happiness") and not value.isdecimal():
        raise ValueError(f"{value!r} is not a whole number")
    if attribute in ("Shiny", "Gigantamax", "Tera Type"):
        value = value.title()
    return [f"{attribute}: {value}"] if attribute else None


def _spread(attribute: str, text: str) -> list[str]:
    """The EVs or IVs line, and then any nature that it states."""
    parts = SPREAD_NATURE.fullmatch(text)
    assert parts, "the pattern matches any line"
    values, signs, nature = {}, {}, parts[2]
    for entry in filter(None, map(str.strip, re.split("[/,]", parts[1]))):
        match = SPREAD_ENTRY.fullmatch(entry)
        if not match or not (match[1] or match[2]) or to_id(match[3]) not in STATS:
            raise ValueError(f"{entry!r} is not a number and a stat, such as 252 Atk")
        stat = STATS[to_id(match[3])]
        # Old exports have SDef for Special Defence, and Spd for Speed.
        if match[3] == "Spd" and re.search("SDef|SAtk", text):
            stat = "Spe"
        if stat in values:
            raise ValueError(f"it gives {stat} twice (Speed is Spe)")
        values[stat], signs[match[2]] = match[1] or "0", stat
    if not nature and signs.keys() & {"+", "-"}:
        if not all(signs.get(sign) in NATURE_STATS for sign in "+-"):
            raise ValueError("a nature needs both a + and a -, and neither on HP")
        nature = NATURES[NATURE_STATS.index(signs["+"])][NATURE_STATS.index(signs["-"])]
    spread = " / ".join(f"{value} {stat}" for stat, value in values.items())
    return [f"{attribute}: {spread}", *([f"{nature.title()} Nature"] if nature else [])]


def _first_line(line: str) -> str:
    """Without the nickname."""
    match = FIRST_LINE.fullmatch(line)
    assert match, "the pattern matches any line"
    sex = f" ({match['sex'].upper()})" if match["sex"] else ""
    item = f" @ {match['item']}" if match["item"] else ""
    return f"{(match['named'] or match['plain']).strip()}{sex}{item}"
