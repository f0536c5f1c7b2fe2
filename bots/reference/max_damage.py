"""The move with the highest expected damage, and nothing more: it anchors the rating scale."""

from functools import cache

from pokeladder.battle.showdown.actions import MEGAS, Action, Part
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.reference.damage import (
    PRECISION,
    accuracy,
    aims_at_partner,
    chosen_move,
    damage,
    fighter,
    struck,
)


def choose(observation: Observation) -> Action:
    # Actions are listed in slot order, and max() keeps the first of equals.
    scored = scores(observation)
    return max(scored, key=scored.__getitem__, default=observation.actions[0])


def scores(observation: Observation) -> dict[Action, float]:
    """The expected damage of the actions that it would consider, which are moves."""
    if observation.phase != "move":
        return {}
    state, dex = observation.state, observation.dex
    sides = [[fighter(dex, pokemon) for pokemon in seat.active] for seat in (state.own, state.foe)]

    @cache
    def expected_damage(position: int, part: Part) -> float:
        """To foes, less any to the partner."""
        move = chosen_move(dex, state.own.active[position], part)
        if move is None:
            return 0.0
        hits = struck(move, part.target, position, *sides)
        shares = (w * damage(dex, move, sides[0][position], victim) for victim, w in hits)
        return round(sum(shares) * accuracy(move), PRECISION)

    def standing(action: Action) -> tuple[bool, list[bool], bool]:
        parts = action.parts
        return (
            all(part.kind != "switch" and part.gimmick in (None, *MEGAS) for part in parts),
            [part.gimmick in MEGAS for part in parts],
            not any(aims_at_partner(dex, part) for part in parts),
        )

    standings = {action: standing(action) for action in observation.actions}
    best = max(standings.values())
    return {
        action: sum(expected_damage(position, part) for position, part in enumerate(action.parts))
        for action in standings
        if standings[action] == best
    }
