"""What to recall in a position: a few rule pages, and entries from the simulator's data."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

from pokeladder.battle.showdown.dex import MoveData, to_id
from pokeladder.battle.view.observation import Observation
from pokeladder.battle.view.state import Pokemon
from pokeladder.bots.harnesses.entries import (
    ability_entry,
    item_entry,
    matchup_entry,
    move_entry,
    possible_abilities,
    species_entry,
)

MOST_PAGES = 4
MOST_ENTRIES_OF_A_KIND = 6
SPREAD = ("allAdjacent", "allAdjacentFoes")


@dataclass(frozen=True, slots=True)
class Page:
    title: str
    text: str
    cues: frozenset[str]
    needs: frozenset[str] = frozenset()
    generations: frozenset[int] = frozenset({9})


@cache
def pages() -> list[Page]:
    written = tomllib.loads(Path(__file__).with_name("rules.toml").read_text(encoding="utf-8"))
    return TypeAdapter(list[Page]).validate_python(written["page"])


def recall(observation: Observation) -> list[str]:
    cues = _cues(observation)
    true_here = (page for page in pages() if observation.dex.generation in page.generations)
    fitting = [page for page in true_here if page.cues & cues and (page.needs or cues) & cues]
    rules = [f"{page.title}: {page.text}" for page in fitting[:MOST_PAGES]]
    return [*rules, *_entries(observation)]


def _standing(observation: Observation, *relations: str) -> list[Pokemon]:
    seats = [seat for seat in observation.state.seats if seat.relation in relations]
    return [pokemon for seat in seats for pokemon in seat.active if not pokemon.fainted]


def _waiting(observation: Observation, relation: str) -> list[Pokemon]:
    seats = [seat for seat in observation.state.seats if seat.relation == relation]
    return [pokemon for seat in seats for pokemon in seat.bench if not pokemon.fainted]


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
    """A few of each kind, and only what the position's own text leaves out."""
    kinds = (_matchups, _possible_abilities, _foes_to_come, _reserves, _reserves_moves)
    for kind in kinds:
        yield from list(dict.fromkeys(filter(None, kind(observation))))[:MOST_ENTRIES_OF_A_KIND]


def _matchups(observation: Observation) -> Iterator[str]:
    own, foes = _standing(observation, "self"), _standing(observation, "foe")
    for attackers, targets, whose in ((own, foes, "the foe's"), (foes, own, "your")):
        moves = [move for attacker in attackers for move in attacker.moves]
        yield from (matchup_entry(moves, target, whose, observation.dex) for target in targets)


def _possible_abilities(observation: Observation) -> Iterator[str]:
    dex = observation.dex
    for foe in _standing(observation, "foe"):
        possible = possible_abilities(foe, dex, dex.generation)
        if foe.ability is None and possible:
            described = (ability_entry(name, dex) for name in possible)
            yield f"The foe's {foe.species} has one of these. {' '.join(described)}"


def _foes_to_come(observation: Observation) -> Iterator[str]:
    for foe in _waiting(observation, "foe"):
        # With no types, team preview hides its forme.
        if foe.types:
            yield f"The foe's {species_entry(foe, observation.dex, observation.dex.generation)}"


def _reserves(observation: Observation) -> Iterator[str]:
    dex = observation.dex
    for own in _waiting(observation, "self"):
        abilities = possible_abilities(own, dex, dex.generation)
        known = [*(ability_entry(name, dex) for name in abilities), item_entry(own.item or "", dex)]
        if any(known):
            yield f"Your {own.species}. {' '.join(known).strip()}"


def _reserves_moves(observation: Observation) -> Iterator[str]:
    """The foe's first. A plain attack needs no entry."""
    shown = {move.id for one in _standing(observation, "self", "foe") for move in one.moves}
    for pokemon in _waiting(observation, "foe") + _waiting(observation, "self"):
        for move in (observation.dex.moves[m.id] for m in pokemon.moves if m.id not in shown):
            if move.category == "Status" or move.priority or move.power_varies:
                yield move_entry(move)
