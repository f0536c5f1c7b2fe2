"""Bots that stand between the others, so that every entrant has an opponent of its own strength."""

import logging
from collections.abc import Callable

from pokeladder.battle.rollouts.api import Rollouts
from pokeladder.battle.rollouts.engines import RolloutError
from pokeladder.battle.rules.deal import derive, draw
from pokeladder.battle.showdown.actions import Action
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.reference import heuristic, max_damage, minimax

logger = logging.getLogger(__name__)

Chooser = Callable[[Observation], Action]

# `glance` tries this many of minimax's best actions, against this many guesses at the foe.
GLANCE_ACTIONS, GLANCE_GUESSES = 4, 2
# Each round is (the most actions kept, the rollouts that they get in it).
GLANCE_ROUNDS = ((None, range(2)), (2, range(2, 6)))


def mixture(percent: int, sometimes: Chooser, otherwise: Chooser) -> Chooser:
    def choose(observation: Observation) -> Action:
        # A draw of its own, or the decisions left to chance would favour some of the actions.
        roll = draw(derive(observation.random_seed, "rung"), 100)
        return (sometimes if roll < percent else otherwise)(observation)

    return choose


def blunderer(percent: int) -> Chooser:
    return mixture(percent, Observation.random_action, max_damage.choose)


half_minimax = mixture(50, minimax.choose, max_damage.choose)


def glance(observation: Observation) -> Action:
    """Tries out only what the quick bots propose. Blocks while the rollouts are played."""
    if observation.phase == "preview":
        return minimax.choose(observation)
    scores = minimax.scores(observation)
    best = sorted(scores, key=lambda action: -scores[action])[:GLANCE_ACTIONS]
    second_opinions = heuristic.choose(observation), max_damage.choose(observation)
    totals = dict.fromkeys([*best, *second_opinions], 0.0)
    if len(totals) == 1:
        return best[0]
    rollouts = Rollouts._of(observation, seed=observation.random_seed, guesses=GLANCE_GUESSES)
    turns = 1 if observation.phase == "move" else 0
    try:
        for kept, numbers in GLANCE_ROUNDS:
            actions = sorted(totals, key=lambda action: -totals[action])[:kept]
            played = rollouts._values([action.id for action in actions], numbers, turns)
            totals = {a: totals[a] + sum(values) for a, values in zip(actions, played, strict=True)}
    except RolloutError:
        logger.exception("glance plays as minimax in turn %d", observation.turn)
        return best[0]
    return max(totals, key=totals.__getitem__)
