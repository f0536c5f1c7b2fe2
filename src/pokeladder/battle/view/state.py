"""The position as one player knows it. These classes are the JSON Schema of `state`."""

from dataclasses import dataclass
from math import ceil
from typing import Literal


@dataclass(frozen=True, slots=True)
class PoweredMove:
    """The Max Move or Z-Move that a move is turned into. `power` is 0 if it does not apply."""

    gimmick: Literal["dynamax", "zmove"]
    id: str
    name: str
    type: str
    power: int


@dataclass(frozen=True, slots=True)
class Move:
    """`power` is 0 when it varies or does not apply; `accuracy` is null if it cannot miss.

    `type` follows the user's forme, as for Ivy Cudgel, but not the field, an item or an ability.
    `becomes` is set on a `move` decision, if the user is Dynamaxed or could Dynamax, or has a
    Z-Move for this attack.
    """

    id: str
    name: str
    type: str
    type_varies: bool
    category: str
    power: int
    accuracy: int | None
    priority: int
    target: str
    pp: int | None
    max_pp: int | None
    becomes: PoweredMove | None = None


@dataclass(frozen=True, slots=True)
class Pokemon:
    """Null means not known. `item` is "" when it is known to hold nothing.

    A foe is given as it appears, with its revealed moves only. `may_be_disguised` is set while
    its side is known to have an Illusion user that could be standing in for it. A forme that team
    preview hides, as in `Urshifu-*`, has no types or base stats until it appears.
    """

    slot: int | None
    species: str
    level: int
    types: tuple[str, ...]
    original_types: tuple[str, ...]
    base_stats: dict[str, int]
    stats: dict[str, int] | None
    hp_percent: float
    hp: int | None
    max_hp: int | None
    fainted: bool
    status: str | None
    boosts: dict[str, int]
    volatiles: tuple[str, ...]
    item: str | None
    ability: str | None
    nature: str | None
    tera_type: str | None
    terastallized: bool
    moves: tuple[Move, ...]
    just_entered: bool
    last_move: str | None
    may_be_disguised: bool
    has_appeared: bool

    @property
    def whole_percent(self) -> int:
        if self.hp and self.max_hp:
            return whole_percent(self.hp, self.max_hp)
        return whole_percent(self.hp_percent, 100)


def whole_percent(hp: float, max_hp: int) -> int:
    """Rounded up, as Showdown shows it to others, so that both partners read the same figure.
    One that is hurt is never at 100."""
    return min(ceil(100 * hp / max_hp), 100 if hp == max_hp else 99)


@dataclass(frozen=True, slots=True)
class Condition:
    """Something in force on the field or on one side of it."""

    name: str
    since_turn: int
    layers: int = 1


@dataclass(frozen=True, slots=True)
class Seat:
    """One player's Pokémon. `active` is by position, and keeps one that has fainted there.

    A foe's `bench` holds those that have been shown, in battle or at team preview. One that has
    not appeared may not have been brought.
    """

    side: str
    relation: Literal["self", "ally", "foe"]
    active: tuple[Pokemon, ...]
    bench: tuple[Pokemon, ...]
    team_size: int
    remaining: int
    conditions: tuple[Condition, ...]
    gimmicks_used: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class State:
    """`seats` begins with the player's own and ends with a foe's.

    In 2v2 it is the player's, its partner's, foe 1's and foe 2's.
    """

    turn: int
    weather: Condition | None
    terrain: Condition | None
    field: tuple[Condition, ...]
    seats: tuple[Seat, ...]

    @property
    def own(self) -> Seat:
        return self.seats[0]

    @property
    def foe(self) -> Seat:
        return self.seats[-1]
