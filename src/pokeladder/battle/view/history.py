"""The records that the tracker keeps of what a player has been shown."""

from dataclasses import dataclass, field

from pokeladder.battle.view.state import Condition


@dataclass(slots=True)
class Sighting:
    """What lasts about one Pokémon when it leaves the field."""

    species: str
    level: int
    # None until it appears: team preview gives no names.
    name: str | None = None
    hp_percent: float = 100.0
    status: str | None = None
    item: str | None = None
    ability: str | None = None
    nature: str | None = None
    tera_type: str | None = None
    terastallized: bool = False
    moves: tuple[str, ...] = ()


@dataclass(slots=True)
class Stint:
    """What lasts only while one Pokémon stays on the field."""

    pokemon: Sighting
    # The record as it was on entry, restored if the Pokémon proves to be an Illusion.
    before: Sighting | None
    entered_turn: int
    boosts: dict[str, int] = field(default_factory=dict)
    volatiles: dict[str, None] = field(default_factory=dict)
    forme: str | None = None
    types: tuple[str, ...] | None = None
    added_type: str | None = None
    # Set when its own ability was replaced; "" if we were not told by what.
    ability: str | None = None
    moves_used: tuple[str, ...] = ()
    last_move: str | None = None
    # The frozen tracker leaves the rest as they are.
    # Whom it has transformed into, as in `p1: Eevee`, and whether that one had its own ability.
    model: str | None = None
    has_models_ability: bool = False
    mimicked: str | None = None
    # After a move such as Guard Split, when the request still holds the stats that it had.
    has_other_stats: bool = False
    # In generation 1: the hits of a binding move that it has taken, and the turn of the last.
    wraps: int = 0
    wrapped_turn: int = 0


@dataclass(slots=True)
class SideHistory:
    team: list[Sighting] = field(default_factory=list)
    # By position: "a", "b".
    stints: dict[str, Stint] = field(default_factory=dict)
    team_size: int = 6
    fainted: int = 0
    conditions: dict[str, Condition] = field(default_factory=dict)
    gimmicks_used: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Event:
    """One protocol line, such as `|-damage|p1a: Eevee|50/100|[from] item: Life Orb`."""

    kind: str
    args: list[str]
    tags: dict[str, str]


def parse_event(line: str) -> Event:
    kind, *fields = line[1:].split("|")
    args, tags = [], {}
    for text in fields:
        if text.startswith("["):
            tag, _, value = text[1:].partition("]")
            tags[tag] = value.strip()
        else:
            args.append(text)
    return Event(kind, args, tags)


def effect_name(effect: str) -> str:
    """`move: Reflect` and `Reflect` are the same effect."""
    kind, _, name = effect.partition(": ")
    return name if kind in ("move", "ability", "item") else effect


def parse_details(details: str) -> tuple[str, int, str | None]:
    """The species, level and Tera type in `Eevee, L84, F, tera:Water`."""
    species, *notes = details.split(", ")
    level = next((int(note[1:]) for note in notes if note.startswith("L")), 100)
    tera_type = next((note[5:] for note in notes if note.startswith("tera:")), None)
    return species, level, tera_type


def parse_health(condition: str) -> tuple[int, int | None, str | None]:
    """The HP, maximum HP and status in `50/100 brn` or `0 fnt`."""
    health, _, status = condition.partition(" ")
    if status == "fnt":
        return 0, None, None
    hp, _, max_hp = health.partition("/")
    # Champions marks the colour of the bar at 20% and 50%.
    return int(hp), int(max_hp.rstrip("gyr")), status or None
