"""Moves, species, items and types, as the simulator's dex gives them for one format."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from math import prod
from typing import Literal


@lru_cache(maxsize=8192)
def to_id(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


@lru_cache(maxsize=8192)
def listed_move_id(listed: str) -> str:
    """Requests append the power to a few moves, as in `Return 102` and `hiddenpowerice60`."""
    move_id = to_id(listed)
    has_power = move_id.startswith(("hiddenpower", "return", "frustration"))
    return move_id.rstrip("0123456789") if has_power else move_id


@dataclass(frozen=True, slots=True)
class MoveData:
    id: str
    name: str
    description: str
    type: str
    type_varies: bool
    category: str
    power: int
    # What it lends to the Max Move and the Z-Move that are made from it.
    max_power: int
    z_power: int
    power_varies: bool
    fixed_damage: int | Literal["level"] | None
    hits: tuple[int, int]
    accuracy: int | None
    priority: int
    target: str
    attack_stat: str
    defence_stat: str
    uses_targets_attack: bool
    boosts: dict[str, int]
    self_boosts: dict[str, int]
    status: str | None
    side_condition: str | None
    heal: float
    drain: float
    recoil: float
    protects: bool
    self_destructs: bool
    is_z_or_max: bool
    flags: frozenset[str]


@dataclass(frozen=True, slots=True)
class SpeciesData:
    name: str
    base_species: str
    types: tuple[str, ...]
    base_stats: dict[str, int]
    abilities: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class ItemData:
    name: str
    description: str
    mega_formes: dict[str, str]


@dataclass(frozen=True, slots=True)
class AbilityData:
    name: str
    description: str


@dataclass(frozen=True, slots=True)
class Dex:
    generation: int
    engine: str
    moves: dict[str, MoveData]
    species: dict[str, SpeciesData]
    items: dict[str, ItemData]
    abilities: dict[str, AbilityData]
    # By defending type, then by attacking type, status ("par") or flag ("powder").
    damage_taken: dict[str, dict[str, float]]
    matchups: dict[tuple[str, tuple[str, ...]], float] = field(default_factory=dict)

    @property
    def is_old(self) -> bool:
        """Whether it is of generations 1 to 4, whose own rules the bots and rollouts know."""
        return self.generation <= 4

    def move(self, name: str) -> MoveData | None:
        """None for what a request lists as a move but is none, such as Recharge."""
        return self.moves.get(listed_move_id(name))

    def multipliers(self, defender: str) -> dict[str, float]:
        """By attacking type, where it is not 1."""
        taken = self.damage_taken.get(defender, {})
        return {source: m for source, m in taken.items() if m != 1 and source[0].isupper()}

    def effectiveness(self, attack: str, defender_types: tuple[str, ...]) -> float:
        key = (attack, defender_types)
        if key not in self.matchups:
            multipliers = (self.damage_taken.get(t, {}).get(attack, 1.0) for t in defender_types)
            self.matchups[key] = prod(multipliers)
        return self.matchups[key]


def type_for_user(
    move: MoveData, species: str, original_types: tuple[str, ...], tera_type: str | None
) -> str:
    """The dex lists one type for each move. `tera_type` is None unless it has Terastallized."""
    if not move.type_varies or not original_types:
        return move.type
    match move.id:
        case "judgment" if species.startswith("Arceus"):
            return original_types[0]
        case "multiattack" if species.startswith("Silvally"):
            return original_types[0]
        case "revelationdance":
            return tera_type if tera_type and tera_type != "Stellar" else original_types[0]
        case "ivycudgel" | "ragingbull" if species.startswith(("Ogerpon", "Tauros")):
            return original_types[-1]
        case "aurawheel" if species == "Morpeko-Hangry":
            return "Dark"
        case "terablast" if tera_type:
            return tera_type
        case "terastarstorm" if species == "Terapagos-Stellar":
            return "Stellar"
    return move.type
