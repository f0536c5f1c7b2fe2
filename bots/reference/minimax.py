"""A one-turn search, after PokéChamp (Karten, Nguyen and Jin, 2025) without its language model.

Each of our actions is played out against the foe's likeliest replies, and the action whose worst
outcome is best is chosen.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from pokeladder.battle.showdown.actions import MEGAS, Action, Part
from pokeladder.battle.showdown.dex import Dex, MoveData
from pokeladder.battle.view.observation import Observation
from pokeladder.battle.view.state import Pokemon, State
from pokeladder.bots.reference.damage import (
    PRECISION,
    Z_POWER,
    aims_at_partner,
    chosen_move,
    mega_forme,
    moves_of,
)
from pokeladder.bots.reference.forecast import (
    FULL_HP_WORTH,
    Camp,
    Order,
    camp,
    entry_damage,
    in_weather,
    play_out,
    unit,
)
from pokeladder.bots.reference.preview import pick_team
from pokeladder.bots.reference.replies import likely_replies

# In doubles there are hundreds of pairs, so only each slot's best few are tried together.
SHORTLIST = 4


def choose(observation: Observation) -> Action:
    if observation.phase == "preview":
        return pick_team(observation)
    scored = scores(observation)
    return max(scored, key=scored.__getitem__)


def scores(observation: Observation) -> dict[Action, float]:
    """Of the actions worth trying, after team preview. A healthy Pokémon is worth about 2."""
    state, dex, actions = observation.state, observation.dex, observation.actions
    if observation.phase == "switch":
        worth = cache(lambda position, part: _worth_sending_in(dex, state, position, part))
        return {a: sum(worth(*placed) for placed in enumerate(a.parts)) for a in actions}

    moves = [move for p in state.own.active if not p.fainted for move in moves_of(dex, p)]
    ours, mega_slot = camp(dex, state.own), _first_to_mega_evolve(actions)
    if mega_slot is not None and (mega := mega_forme(dex, state.own.active[mega_slot])):
        ours.active[mega_slot] = unit(dex, mega)
    search = _Search(dex, state, ours, moves)
    order = cache(lambda position, part: _order(dex, state, position, part))

    @cache
    def worst_outcome(parts: tuple[Part, ...]) -> float:
        return search.worst_outcome(tuple(order(*placed) for placed in enumerate(parts)))

    actions = _sensible(dex, state, actions, mega_slot)
    if len(state.own.active) > 1:
        actions = _shortlisted(actions, worst_outcome)
    return {action: worst_outcome(action.parts) for action in actions}


class _Search:
    def __init__(self, dex: Dex, state: State, ours: Camp, our_moves: list[MoveData]) -> None:
        self._dex = dex
        self._camps = (ours, camp(dex, state.foe))
        self._replies = likely_replies(dex, state, ours.active, our_moves)
        self._trick_room = any(condition.name == "Trick Room" for condition in state.field)

    def worst_outcome(self, orders: tuple[Order, ...]) -> float:
        outcomes = (
            play_out(self._dex, self._camps, (orders, reply), self._trick_room)
            for reply in self._replies
        )
        return round(min(outcomes), PRECISION)


def _first_to_mega_evolve(actions: list[Action]) -> int | None:
    slots = (
        i for action in actions for i, part in enumerate(action.parts) if part.gimmick in MEGAS
    )
    return min(slots, default=None)


def _sensible(dex: Dex, state: State, actions: list[Action], mega_slot: int | None) -> list[Action]:
    """No aiming at the partner or at an empty place, and Mega Evolution at the first chance."""

    @cache
    def is_sensible(position: int, part: Part) -> bool:
        if part.kind != "move":
            return True
        if part.target and part.target > 0 and state.foe.active[part.target - 1].fainted:
            return False
        return (part.gimmick in MEGAS) == (position == mega_slot) and not aims_at_partner(dex, part)

    return [a for a in actions if all(is_sensible(*p) for p in enumerate(a.parts))] or actions


def _shortlisted(
    actions: list[Action], worst_outcome: Callable[[tuple[Part, ...]], float]
) -> list[Action]:
    """Ranks each slot's options with the other slot idle."""
    idle = Part("pass")
    lefts, rights = (dict.fromkeys(action.parts[slot] for action in actions) for slot in (0, 1))
    best_lefts = sorted(lefts, key=lambda part: -worst_outcome((part, idle)))[:SHORTLIST]
    best_rights = sorted(rights, key=lambda part: -worst_outcome((idle, part)))[:SHORTLIST]
    return [a for a in actions if a.parts[0] in best_lefts and a.parts[1] in best_rights] or actions


def _order(dex: Dex, state: State, position: int, part: Part) -> Order:
    if part.kind == "switch":
        return Order(incoming=unit(dex, _member(state, part)))
    move = chosen_move(dex, state.own.active[position], part)
    move = move and in_weather(move, state.weather)
    if move and part.gimmick == "zmove":
        move = replace(move, power=round(move.power * Z_POWER), accuracy=None)
    tera_type = state.own.active[position].tera_type if part.gimmick == "terastallize" else None
    return Order(move, part.target, tera_type, spends=part.gimmick not in (None, *MEGAS))


def _worth_sending_in(dex: Dex, state: State, position: int, part: Part) -> float:
    """The same search, from the position that the replacement would stand in."""
    if part.kind == "pass":
        return 0.0
    pokemon, ours = _member(state, part), camp(dex, state.own)
    entering = replace(unit(dex, pokemon), alive=1.0, just_entered=True)
    hurt = entry_damage(dex, entering, ours.hazards)
    entering.hp = max(0.01, (entering.hp or 0.5) - hurt)
    ours.active[position] = entering
    moves = moves_of(dex, pokemon)
    search = _Search(dex, state, ours, moves)
    targets = range(1, len(state.foe.active) + 1)
    options = [
        Order(in_weather(move, state.weather), target) for move in moves for target in targets
    ] or [Order()]
    slots = range(len(ours.active))
    plans = (tuple(option if slot == position else Order() for slot in slots) for option in options)
    return max(map(search.worst_outcome, plans)) - FULL_HP_WORTH * hurt


def _member(state: State, part: Part) -> Pokemon:
    return next(p for p in state.own.active + state.own.bench if p.slot == part.slot)
