"""A one-turn search, after PokéChamp (Karten, Nguyen and Jin, 2025) without its language model.

Each of our actions is played out against the foe's likeliest replies, and the action whose worst
outcome is best is chosen.
"""

from dataclasses import replace

from battle.actions import Action, Part
from battle.dex import Dex, MoveData
from battle.observation import Observation
from battle.state import Pokemon, State
from bots.reference.forecast import (
    FULL_HP_WORTH,
    Camp,
    Order,
    camp,
    entry_damage,
    play_out,
    unit,
)
from bots.reference.replies import likely_replies


def choose(observation: Observation) -> Action:
    state, dex, actions = observation.state, observation.dex, observation.actions
    if observation.phase == "switch":
        return max(actions, key=lambda action: _worth_sending_in(dex, state, action.parts[0]))
    if any(action.parts[0].gimmick == "mega" for action in actions):
        actions = [a for a in actions if a.parts[0].gimmick == "mega" or a.parts[0].kind != "move"]
    orders = [_order(dex, state, action.parts[0]) for action in actions]
    worst = _worst_outcomes(dex, state, camp(state.own), orders)
    return actions[worst.index(max(worst))]


def _worst_outcomes(dex: Dex, state: State, ours: Camp, orders: list[Order]) -> list[float]:
    camps = (ours, camp(state.foe))
    moves = [order.move for order in orders if order.move]
    replies = likely_replies(dex, state.foe, ours.active, moves)
    trick_room = any(condition.name == "Trick Room" for condition in state.field)
    return [
        min(play_out(dex, camps, (order, reply), trick_room) for reply in replies)
        for order in orders
    ]


def _order(dex: Dex, state: State, part: Part) -> Order:
    if part.kind == "switch":
        return Order(incoming=unit(_reserve(state, part)))
    tera_type = state.own.active[0].tera_type if part.gimmick == "terastallize" else None
    return Order(dex.move(part.move or ""), tera_type)


def _worth_sending_in(dex: Dex, state: State, part: Part) -> float:
    """The same search, from the position that the replacement would stand in."""
    pokemon, ours = _reserve(state, part), camp(state.own)
    entering = replace(unit(pokemon), alive=1.0, just_entered=True)
    if pokemon.fainted:
        entering.hp = 0.5
    hurt = entry_damage(dex, entering, ours.hazards)
    entering.hp = max(0.01, entering.hp - hurt)
    orders = [Order(move) for move in _moves(dex, pokemon)] or [Order()]
    worst = _worst_outcomes(dex, state, replace(ours, active=entering), orders)
    return max(worst) - FULL_HP_WORTH * hurt


def _reserve(state: State, part: Part) -> Pokemon:
    return next(pokemon for pokemon in state.own.bench if pokemon.slot == part.slot)


def _moves(dex: Dex, pokemon: Pokemon) -> list[MoveData]:
    return [dex.moves[move.id] for move in pokemon.moves]
