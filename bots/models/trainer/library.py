"""What to recall in a position: a few rule pages, and entries from the simulator's data."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

from battle.dex import Dex, MoveData, to_id
from battle.observation import Observation
from battle.state import Pokemon

MOST_PAGES = 4
MOST_ENTRIES = 8
SPREAD = ("allAdjacent", "allAdjacentFoes")


@dataclass(frozen=True, slots=True)
class Page:
    title: str
    text: str
    cues: frozenset[str]
    needs: frozenset[str] = frozenset()


@cache
def pages() -> list[Page]:
    written = tomllib.loads(Path(__file__).with_name("rules.toml").read_text(encoding="utf-8"))
    return TypeAdapter(list[Page]).validate_python(written["page"])


def recall(observation: Observation) -> list[str]:
    # The pages would mislead in another generation. The entries are from the format's own data.
    cues = _cues(observation) if "|gen|9" in observation.log else set()
    fitting = [page for page in pages() if page.cues & cues and (page.needs or cues) & cues]
    rules = [f"{page.title}: {page.text}" for page in fitting[:MOST_PAGES]]
    return rules + list(dict.fromkeys(_entries(observation)))[:MOST_ENTRIES]


def _standing(observation: Observation, *relations: str) -> list[Pokemon]:
    seats = [seat for seat in observation.state.seats if seat.relation in relations]
    return [pokemon for seat in seats for pokemon in seat.active if not pokemon.fainted]


def _cues(observation: Observation) -> set[str]:
    state, dex = observation.state, observation.dex
    conditions = [state.weather, state.terrain, *state.field]
    conditions += [condition for seat in state.seats for condition in seat.conditions]
    cues = {f"in-{to_id(condition.name)}" for condition in conditions if condition}
    for pokemon in _standing(observation, "self", "ally", "foe"):
        cues |= {to_id(name or "") for name in (pokemon.ability, pokemon.item, pokemon.status)}
        cues |= {f"has-{to_id(volatile)}" for volatile in pokemon.volatiles}
        cues |= {cue for move in pokemon.moves for cue in _move_cues(dex.moves[move.id])}
        if (last := dex.move(pokemon.last_move or "")) and last.protects:
            cues.add("just-protected")
    parts = {part for action in observation.actions for part in action.parts}
    facts = {
        "in-doubles": "|gametype|singles" not in observation.log,
        "has-reserves": any(part.kind == "switch" for part in parts),
        "can-terastallize": any(part.gimmick == "terastallize" for part in parts),
    }
    return cues | {cue for cue, holds in facts.items() if holds}


def _move_cues(move: MoveData) -> list[str]:
    kinds = {
        move.id: True,
        "priority-attack": move.priority > 0 and move.category != "Status",
        "late-move": move.priority < 0 and move.category != "Status",
        "protecting-move": move.protects,
        "spread-move": move.target in SPREAD,
        "charge-move": "charge" in move.flags,
        "recharge-move": "recharge" in move.flags,
    }
    return [cue for cue, holds in kinds.items() if holds]


def _entries(observation: Observation) -> Iterator[str]:
    """Only what the position's own text leaves out."""
    dex, own = observation.dex, _standing(observation, "self")
    foes = _standing(observation, "foe")
    for foe in foes:
        yield from _matchups(own, foe, dex)
    for foe in foes:
        species = dex.species.get(to_id(foe.species))
        if foe.ability is None and species:
            described = [f"{name} ({_effect(dex, name)})" for name in species.abilities]
            yield f"{foe.species} has one of: {'; '.join(described)}."
    for pokemon in observation.state.own.bench:
        if not pokemon.fainted and pokemon.ability:
            item = dex.items.get(to_id(pokemon.item or ""))
            held = f" {item.name}: {item.description}" if item else ""
            effect = _effect(dex, pokemon.ability)
            yield f"Your {pokemon.species}. {pokemon.ability}: {effect}.{held}"


def _effect(dex: Dex, ability: str) -> str:
    entry = dex.abilities.get(to_id(ability))
    return entry.description.rstrip(".") if entry else "no effect"


def _matchups(own: list[Pokemon], foe: Pokemon, dex: Dex) -> Iterator[str]:
    attacks = {move.name: move for one in own for move in one.moves if move.category != "Status"}
    times = {name: dex.effectiveness(move.type, foe.types) for name, move in attacks.items()}
    notable = [
        f"{name} {f'does {factor:g} times the damage' if factor else 'does nothing'}"
        for name, factor in times.items()
        if factor != 1 and not attacks[name].type_varies
    ]
    if notable:
        yield f"By type alone, against {foe.species} ({'/'.join(foe.types)}): {'; '.join(notable)}."
