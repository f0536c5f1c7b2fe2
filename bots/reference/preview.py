"""Minimax's team preview: bring the best against the foe's six, and lead with the best."""

from dataclasses import replace

from pokeladder.battle.showdown.actions import Action
from pokeladder.battle.showdown.dex import Dex, to_id
from pokeladder.battle.view.observation import Observation
from pokeladder.battle.view.state import Pokemon
from pokeladder.bots.reference.damage import PRECISION, accuracy, damage, fighter, mega_forme
from pokeladder.bots.reference.replies import known_or_guessed_moves

MEGA_STONE_BONUS = 0.05


def pick_team(observation: Observation) -> Action:
    state, dex = observation.state, observation.dex
    foes = [_unmasked(dex, foe) for foe in state.foe.bench]
    # Only one can Mega Evolve, so only the best holder of a stone is scored as its Mega.
    scores = {ours.slot: _score(dex, ours, foes) for ours in state.own.bench}
    megas = filter(None, (mega_forme(dex, ours) for ours in state.own.bench))
    if mega := max(megas, key=lambda forme: _score(dex, forme, foes), default=None):
        scores[mega.slot] = _score(dex, mega, foes) + MEGA_STONE_BONUS
    return with_order(observation, sorted(state.own.bench, key=lambda ours: -scores[ours.slot]))


def with_order(observation: Observation, ranked: list[Pokemon]) -> Action:
    slots = "team " + "".join(str(pokemon.slot) for pokemon in ranked)
    return next(action for action in observation.actions if slots.startswith(action.id))


def _score(dex: Dex, ours: Pokemon, foes: list[Pokemon]) -> float:
    """Damage dealt less damage taken, on average, with each side's best move."""
    balance = sum(_best_hit(dex, ours, foe) - _best_hit(dex, foe, ours) for foe in foes)
    return round(balance / max(1, len(foes)), PRECISION)


def _best_hit(dex: Dex, attacker: Pokemon, defender: Pokemon) -> float:
    fighters = fighter(dex, attacker), fighter(dex, defender)
    moves = known_or_guessed_moves(dex, attacker)
    return max(min(1.0, damage(dex, move, *fighters)) * accuracy(move) for move in moves)


def _unmasked(dex: Dex, foe: Pokemon) -> Pokemon:
    """A hidden forme is taken for the base one."""
    base = dex.species.get(to_id(foe.species))
    if foe.base_stats or base is None:
        return foe
    return replace(foe, types=base.types, original_types=base.types, base_stats=base.base_stats)
