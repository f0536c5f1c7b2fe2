"""Splits a file as a player saved it into teams, each in the exact form that Showdown reads.

Showdown's own reader merges the teams of a backup, misreads some nicknames, and skips in silence
any line that is spaced or cased in a way that it does not expect.
"""

import json
import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any

from charset_normalizer import from_bytes

from pokeladder.battle.showdown.dex import to_id

PIPES_IN_A_PACKED_SET = 11
HEADING = re.compile(r"={3,} ?(?:\[[^\]]*\])? ?(.*?) ?=*")
IGNORED = re.compile(r"(#|//|```).*|-*")
MOVE = re.compile(r"[-~*\u2022\u2010-\u2015\u2212] ?(.*)")
NATURE = re.compile(r"(?:([^\W\d]+) nature|nature ?: ?([^\W\d]+))(?: ?\(.*\))?", re.IGNORECASE)
# Showdown's newer client writes `[Ability] @ Item`, and a nature as `252+ Atk / 4- SpA (Adamant)`.
ABILITY_AND_ITEM = re.compile(r"\[([^\]]*)\](?: ?@ ?(.*))?")
SPREAD_ENTRY = re.compile(r"([0-9]*)([+-]?) ?([a-z. ]+)", re.IGNORECASE)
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
        *("Ability", "Level", "Shiny", "Happiness", "Pokeball", "Hidden Power"),
        *("Tera Type", "Gigantamax", "Dynamax Level", "EVs", "IVs", "Item", "Gender", "Nickname"),
    )
} | {"sps": "EVs", "statpoints": "EVs", "trait": "Ability", "hptype": "Hidden Power"}
RANGES = {"Level": (1, 9999), "Happiness": (0, 255), "Dynamax Level": (0, 10)}
SWITCHES = ("Shiny", "Gigantamax")
WORDS = {name: {"yes": "Yes", "true": "Yes", "no": "No", "false": "No"} for name in SWITCHES} | {
    "Gender": {"m": "M", "male": "M", "f": "F", "female": "F", "n": "N"}
}
BEST_IV = 31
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
class PastedSet:
    species: str
    # By the name that Showdown's export gives each.
    details: dict[str, str] = field(default_factory=dict)
    moves: list[str] = field(default_factory=list)

    def add(self, name: str, value: str) -> None:
        if name == "Move":
            self.moves.append(value)
        elif value and (old := self.details.setdefault(name, value)).lower() != value.lower():
            raise ValueError(f"{self.species[:30]} already has {name}: {old[:60]}")

    @property
    def export(self) -> str:
        details = dict(self.details)
        sex, item, nature = (details.pop(name, "") for name in ("Gender", "Item", "Nature"))
        first = self.species + f" ({sex})" * (sex in ("M", "F")) + f" @ {item}" * bool(item)
        lines = [first, *(f"{name}: {value}" for name, value in details.items())]
        lines += [f"{nature} Nature"] * bool(nature) + [f"- {move}" for move in self.moves]
        return "\n".join(lines)


@dataclass
class Paste:
    """One team, as sets or in packed form. `name` is empty if the file gives it none."""

    name: str = ""
    sets: list[PastedSet] = field(default_factory=list)
    packed: str = ""
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return self.packed or "\n\n".join(pasted.export for pasted in self.sets)


def decode(data: bytes) -> str | None:
    """None if it is not text."""
    encodings = ["utf_16", "utf_16_le", "utf_16_be"] if b"\0" in data else ["utf_8", "cp1252"]
    best = from_bytes(data, cp_isolation=encodings, threshold=1.0).best()
    return None if best is None or "\0" in str(best) else str(best)


def split_teams(text: str) -> list[Paste]:
    if re.match(r"\s*\[\s*\{", text):
        return [_from_json(text)]
    pastes = [Paste()]
    for number, saved in enumerate(text.splitlines(), 1):
        line = _tidy(saved)
        try:
            if heading := HEADING.fullmatch(line):
                pastes.append(Paste(heading[1] or "Untitled"))
            elif line.count("|") >= PIPES_IN_A_PACKED_SET:
                # It goes under a heading that is still waiting for its team.
                team = Paste() if pastes[-1].sets else pastes.pop()
                name, team.packed = _unprefix(line)
                team.name = name or team.name
                team.problems += _packed_problems(team.packed)
                pastes += [team, Paste()]
            elif not IGNORED.fullmatch(line) or (line[1:2] != " " and NICKNAMED.fullmatch(line)):
                _add_line(pastes[-1], line)
        except ValueError as error:
            pastes[-1].problems.append(f"Line {number}, {line[:60]!r}: {error}.")
    return [paste for paste in pastes if paste.name or paste.sets or paste.packed or paste.problems]


def _from_json(text: str) -> Paste:
    """Showdown's own reader of this cuts long names short, and skips a value of the wrong type."""
    paste = Paste()
    try:
        for stated in json.loads(text):
            given = {key: value for key, value in stated.items() if value not in (None, "", {})}
            nickname = given.pop("name", "")
            paste.sets.append(pasted := PastedSet(_name(_tidy(given.pop("species", nickname)))))
            for move in given.pop("moves", ()):
                pasted.add("Move", _name(_tidy(move)))
            for key, value in given.items():
                details = _details(_tidy(f"{key}: {_as_written(value)}"))
                if details is None:
                    paste.notes.append(f"{pasted.species}'s {key[:60]!r} is not read.")
                for detail in details or ():
                    pasted.add(*detail)
    except ValueError as error:
        paste.problems.append(f"It cannot be read as JSON sets: {error}.")
    except (AttributeError, TypeError, RecursionError):
        paste.problems.append("It is not a JSON list of sets, each with a species and moves.")
    return paste


def _as_written(value: Any) -> str:
    if isinstance(value, dict):
        return " / ".join(f"{amount} {stat}" for stat, amount in value.items())
    return str(value)


def _tidy(line: str) -> str:
    visible = "".join(c for c in line if unicodedata.category(c) != "Cf")
    return " ".join(unicodedata.normalize("NFKC", visible).split())


def _unprefix(line: str) -> tuple[str, str]:
    """Showdown's client stores a packed team as `format]name|team`."""
    prefix, _, rest = line.partition("|")
    if rest.partition("]")[0].count("|") < PIPES_IN_A_PACKED_SET:
        return "", line
    return prefix.rpartition("]")[2], rest


def _packed_problems(packed: str) -> list[str]:
    """Showdown reads a damaged number as 0, and a name in another script as none."""
    problems = []
    # The last branch takes a broken tail in one step. Showdown refuses that itself.
    sets = re.findall(r"((?:[^|]*\|){11}[^\]]*)\]?|.+", packed)
    for number, one in enumerate(filter(None, sets), 1):
        nickname, species, item, ability, moves, nature, evs, _, ivs, _, level, rest = one.split(
            "|", 11
        )
        try:
            if not re.fullmatch("[0-9,]*", evs + ivs + level) or "|" in rest:
                raise ValueError("its fields are out of place, or a number is damaged")
            for name in (species or nickname, item, ability, nature, *f"{moves},{rest}".split(",")):
                _name(name)
        except ValueError as error:
            problems.append(f"Pokémon {number}: {error}.")
    return problems


def _add_line(paste: Paste, line: str) -> None:
    """Blank lines mean nothing: a set begins at any line that is not part of one."""
    details = None if NICKNAMED.fullmatch(line) and MOVE.fullmatch(line) else _details(line)
    if details is None:
        match = FIRST_LINE.fullmatch(line)
        assert match, "the pattern matches any line"
        # Added before it is checked, so that its other lines do not fall to the set before it.
        paste.sets.append(PastedSet((match["named"] or match["plain"]).strip()))
        _name(paste.sets[-1].species)
        details = [("Gender", (match["sex"] or "").upper()), ("Item", _name(match["item"] or ""))]
    if not paste.sets:
        raise ValueError("it comes before any Pokémon")
    for detail in details:
        paste.sets[-1].add(*detail)


def _name(text: str) -> str:
    """Showdown skips all but Latin letters and digits, so any other name would be read as none."""
    letters = (c for c in text if c.isalpha())
    if not all(unicodedata.name(c, "").startswith("LATIN") for c in letters) or (
        text.strip("-") and not to_id(text)
    ):
        raise ValueError(f"{text[:60]!r} is not an English name, and Showdown reads no other")
    if "@" in text:
        raise ValueError("it has more than one item")
    return text


def _details(line: str) -> list[tuple[str, str]] | None:
    """None if the line is no part of a set."""
    if move := MOVE.fullmatch(line):
        return [("Move", _name(move[1]))]
    if nature := NATURE.fullmatch(line):
        return [("Nature", _name(nature[1] or nature[2]).title())]
    if held := ABILITY_AND_ITEM.fullmatch(line):
        return [("Ability", _name(held[1])), ("Item", _name(held[2] or ""))]
    if line.title() in SWITCHES:
        return [(line.title(), "Yes")]
    if line.startswith("@") and not NICKNAMED.fullmatch(line):
        return [("Item", _name(line[1:].strip()))]
    key, colon, value = (text.strip() for text in line.partition(":"))
    attribute = ATTRIBUTES.get(to_id(key)) if colon else None
    if attribute is None:
        return None
    if attribute in ("EVs", "IVs"):
        return _spread(attribute, value)
    if attribute in RANGES:
        least, most = RANGES[attribute]
        if not re.fullmatch("[0-9]{1,4}", value) or not least <= int(value) <= most:
            raise ValueError(f"{value!r} is not a whole number from {least} to {most}")
    if attribute in WORDS:
        if value.lower() not in WORDS[attribute]:
            raise ValueError(f"{value!r} is not one of {', '.join(WORDS[attribute])}")
        value = WORDS[attribute][value.lower()]
    if attribute == "Nickname":
        return []
    return [(attribute, _name(value.title() if attribute == "Tera Type" else value))]


def _spread(attribute: str, text: str) -> list[tuple[str, str]]:
    """The EVs or IVs, and then any nature that they state."""
    parts = SPREAD_NATURE.fullmatch(text)
    assert parts, "the pattern matches any line"
    values, signs = {}, {}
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
        if attribute == "IVs" and int(match[1][:9] or 0) > BEST_IV:
            raise ValueError(f"an IV is at most {BEST_IV}")
        values[stat], signs[match[2]] = match[1] or "0", stat
    natures = [parts[2].title()] if parts[2] else []
    if all(signs.get(sign) in NATURE_STATS for sign in "+-"):
        natures.append(NATURES[NATURE_STATS.index(signs["+"])][NATURE_STATS.index(signs["-"])])
    elif not natures and signs.keys() & {"+", "-"}:
        raise ValueError("a nature needs both a + and a -, and neither on HP")
    spread = " / ".join(f"{value} {stat}" for stat, value in values.items())
    return [(attribute, spread), *(("Nature", nature) for nature in natures)]
