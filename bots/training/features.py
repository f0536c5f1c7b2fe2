"""A decision as numbers from -1 to 1. Their layout is public: see docs/training.md."""

from collections.abc import Iterable, Sequence
from struct import Struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pokeladder.battle.view.observation import TypeChart
from pokeladder.battle.view.state import Pokemon, Seat
from pokeladder.bots.training.steps import MOVE_SLOTS, PARTS, TEAM_SLOTS, Choosing, step_of

TYPES = (
    *("Normal", "Fire", "Water", "Electric", "Grass", "Ice", "Fighting", "Poison", "Ground"),
    *("Flying", "Psychic", "Bug", "Rock", "Ghost", "Dragon", "Dark", "Steel", "Fairy"),
)
STATS = ("hp", "atk", "def", "spa", "spd", "spe")
BOOSTS = (*STATS[1:], "accuracy", "evasion")
STATUSES = ("brn", "par", "slp", "frz", "psn", "tox")
FIELD = (
    *("SunnyDay", "RainDance", "Sandstorm", "Snowscape", "Electric Terrain", "Grassy Terrain"),
    *("Misty Terrain", "Psychic Terrain", "Trick Room"),
)
SIDE_CONDITIONS = (
    *("Stealth Rock", "Spikes", "Toxic Spikes", "Sticky Web", "Reflect", "Light Screen"),
    *("Aurora Veil", "Tailwind"),
)
PHASES = ("preview", "move", "switch")
MOVE_SIZE = 8
POKEMON_SIZE = 6 + len(TYPES + STATS + BOOSTS + STATUSES) + MOVE_SLOTS * MOVE_SIZE
SIDE_SIZE = TEAM_SLOTS * POKEMON_SIZE + len(SIDE_CONDITIONS) + 2

Seen = dict[str, Any]
Types = tuple[str, ...]
_POKEMON = Struct(f"{POKEMON_SIZE}f")


def size(words: int) -> int:
    return 2 * SIDE_SIZE + len(FIELD) + len(PHASES) + 3 + 2 * PARTS + 2 * words


class Encoder:
    """For one seat. It keeps each Pokémon's numbers, since few change from one step to the next."""

    def __init__(self) -> None:
        self._kept: dict[tuple[bool, int], tuple[object, bytes]] = {}

    def seen(self, choosing: Choosing) -> Seen:
        mask = np.zeros(PARTS + choosing.words, np.int8)
        mask[choosing.legal] = 1
        return {"observation": self._features(choosing), "action_mask": mask}

    def _features(self, choosing: Choosing) -> NDArray[np.float32]:
        question, words = choosing.question, choosing.words
        state, talk = question.state, question.talk
        vector = np.zeros(size(words), np.float32)
        self._side(vector, question.type_chart, state.own, state.foe)
        self._side(vector[SIDE_SIZE:], question.type_chart, state.foe, state.own)
        in_force = [c.name for c in (state.weather, state.terrain, *state.field) if c]
        general = [
            *_flags(FIELD, in_force),
            *_flags(PHASES, [question.phase]),
            *(state.turn / 100, question.side in ("p3", "p4")),
            bool(talk and talk.partner_has_chosen),
        ]
        parts = 2 * SIDE_SIZE + len(general)
        vector[2 * SIDE_SIZE : parts] = general
        for step in choosing.picked:
            vector[parts + step] = 1
        if talk:
            for part in talk.partner_choice.parts if talk.partner_choice else ():
                vector[parts + PARTS + step_of(part)] = 1
            said = {m.side == question.side: m.text for m in talk.messages if m.round == talk.round}
            vector[parts + 2 * PARTS :] = [
                said.get(own) == str(word) for own in (False, True) for word in range(words)
            ]
        return np.maximum(np.minimum(vector, 1), -1)

    def _side(
        self, vector: NDArray[np.float32], chart: TypeChart, seat: Seat, facing: Seat
    ) -> None:
        foes, rows = [foe.types for foe in facing.active], []
        for place, pokemon in enumerate((seat.active + seat.bench)[:TEAM_SLOTS]):
            key, source = (seat.relation == "foe", place), (pokemon, place < len(seat.active), foes)
            if not (kept := self._kept.get(key)) or kept[0] != source:
                kept = self._kept[key] = source, _pokemon(chart, *source)
            rows.append(kept[1])
        vector[: len(rows) * POKEMON_SIZE] = np.frombuffer(b"".join(rows), np.float32)
        layers = {condition.name: condition.layers for condition in seat.conditions}
        vector[TEAM_SLOTS * POKEMON_SIZE : SIDE_SIZE] = [
            *(layers.get(name, 0) / 3 for name in SIDE_CONDITIONS),
            *(seat.remaining / TEAM_SLOTS, bool(seat.gimmicks_used)),
        ]


def _flags(names: Iterable[object], present: Sequence[object]) -> list[float]:
    return [1.0 if name in present else 0.0 for name in names]


def _pokemon(chart: TypeChart, pokemon: Pokemon, active: bool, foes: list[Types]) -> bytes:
    values = [
        *(1, active, pokemon.hp_percent / 100, pokemon.fainted, pokemon.level / 100),
        pokemon.terastallized,
        *_flags(TYPES, pokemon.types),
        *[pokemon.base_stats.get(stat, 0) / 255 for stat in STATS],
        *[pokemon.boosts.get(stat, 0) / 6 for stat in BOOSTS],
        *_flags(STATUSES, [pokemon.status]),
    ]
    for move in pokemon.moves[:MOVE_SLOTS]:
        values += (1, move.power / 250, (move.accuracy or 100) / 100, move.priority / 7)
        values += (move.category == "Physical", move.category == "Special")
        for types in foes:
            multiplier = 1.0
            for defender in types:
                multiplier *= chart[defender].get(move.type, 1)
            values.append(multiplier / 4)
        values += [0.0] * (2 - len(foes))
    return _POKEMON.pack(*values, *[0.0] * (POKEMON_SIZE - len(values)))
