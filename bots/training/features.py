"""A decision as numbers from -1 to 1. Their layout is public: see docs/training.md."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from pokeladder.battle.showdown.dex import Dex
from pokeladder.battle.view.state import Move, Pokemon, Seat
from pokeladder.bots.reference.as_doubles import as_doubles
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


def size(words: int) -> int:
    return 2 * SIDE_SIZE + len(FIELD) + len(PHASES) + 3 + 2 * PARTS + 2 * words


def features(choosing: Choosing) -> NDArray[np.float32]:
    seen, talk = choosing.observation, choosing.observation.talk
    state = as_doubles(seen).state
    in_force = [c.name for c in (state.weather, state.terrain, *state.field) if c]
    told = talk.partner_choice.parts if talk and talk.partner_choice else ()
    said = [message for message in talk.messages if message.round == talk.round] if talk else []
    last_words = [
        [message.text for message in said if (message.side == seen.side) == own][-1:]
        for own in (False, True)
    ]
    values = [
        *_side(seen.dex, state.own, state.foe),
        *_side(seen.dex, state.foe, state.own),
        *_flags(FIELD, in_force),
        *_flags(PHASES, [seen.phase]),
        *(state.turn / 100, seen.side in ("p3", "p4"), bool(talk and talk.partner_has_chosen)),
        *_flags(range(PARTS), choosing.picked),
        *_flags(range(PARTS), [step_of(part) for part in told]),
        *(flag for last in last_words for flag in _flags(map(str, range(choosing.words)), last)),
    ]
    return np.clip(np.array(values, np.float32), -1, 1)


def _flags(names: Iterable[object], present: Sequence[object]) -> list[float]:
    return [name in present for name in names]


def _side(dex: Dex, seat: Seat, facing: Seat) -> list[float]:
    team = (seat.active + seat.bench)[:TEAM_SLOTS]
    values = [
        value
        for place, pokemon in enumerate(team)
        for value in _pokemon(dex, pokemon, place < len(seat.active), facing.active)
    ]
    layers = {condition.name: condition.layers for condition in seat.conditions}
    return [
        *_padded(values, TEAM_SLOTS * POKEMON_SIZE),
        *(layers.get(name, 0) / 3 for name in SIDE_CONDITIONS),
        *(seat.remaining / TEAM_SLOTS, bool(seat.gimmicks_used)),
    ]


def _pokemon(dex: Dex, pokemon: Pokemon, active: bool, foes: Sequence[Pokemon]) -> list[float]:
    moves = [value for move in pokemon.moves[:MOVE_SLOTS] for value in _move(dex, move, foes)]
    return [
        *(1, active, pokemon.hp_percent / 100, pokemon.fainted, pokemon.level / 100),
        pokemon.terastallized,
        *_flags(TYPES, pokemon.types),
        *(pokemon.base_stats.get(stat, 0) / 255 for stat in STATS),
        *(pokemon.boosts.get(stat, 0) / 6 for stat in BOOSTS),
        *_flags(STATUSES, [pokemon.status]),
        *_padded(moves, MOVE_SLOTS * MOVE_SIZE),
    ]


def _move(dex: Dex, move: Move, foes: Sequence[Pokemon]) -> list[float]:
    return [
        *(1, move.power / 250, (move.accuracy or 100) / 100, move.priority / 7),
        *(move.category == "Physical", move.category == "Special"),
        *_padded([dex.effectiveness(move.type, foe.types) / 4 for foe in foes], 2),
    ]


def _padded(values: list[float], length: int) -> list[float]:
    return values + [0.0] * (length - len(values))
