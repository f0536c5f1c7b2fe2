"""The move with the highest expected damage, and nothing more: it anchors the rating scale."""

from battle.actions import Action
from battle.observation import Observation
from bots.reference.damage import accuracy, damage, fighter


def choose(observation: Observation) -> Action:
    # Actions are listed in slot order, and max() keeps the first of equals.
    actions = observation.actions
    if observation.phase != "move":
        return actions[0]
    megas = [action for action in actions if action.parts[0].gimmick == "mega"]
    plain = [a for a in actions if a.parts[0].kind == "move" and a.parts[0].gimmick is None]
    state, dex = observation.state, observation.dex
    attacker, defender = fighter(state.own.active[0]), fighter(state.foe.active[0])

    def expected_damage(action: Action) -> float:
        move = dex.move(action.parts[0].move or "")
        return damage(dex, move, attacker, defender) * accuracy(move) if move else 0.0

    return max(megas or plain, key=expected_damage, default=actions[0])
