"""Moves, species, items and types, as the simulator's dex gives them for one format."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Literal


@lru_cache(maxsize=8192)
def to_id(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


@dataclass(frozen=True, slots=True)
class MoveData:
    id: str
    name: str
    description: str
    type: str
    category: str
    power: int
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
    moves: dict[str, MoveData]
    species: dict[str, SpeciesData]
    items: dict[str, ItemData]
    abilities: dict[str, AbilityData]
    # By defending type, then by attacking type, status ("par") or flag ("powder").
    damage_taken: dict[str, dict[str, float]]

    def move(self, name: str) -> MoveData | None:
        """None for what a request lists as a move but is none, such as Recharge."""
        move_id = to_id(name)
        if move_id.startswith("hiddenpower"):
            move_id = "hiddenpower"
        # Requests append the power to some ids, as in "return102".
        return self.moves.get(move_id) or self.moves.get(move_id.rstrip("0123456789"))

    def effectiveness(self, attack: str, defender_types: Iterable[str]) -> float:
        return prod(self.damage_taken.get(t, {}).get(attack, 1.0) for t in defender_types)
