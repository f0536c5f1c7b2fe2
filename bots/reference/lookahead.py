"""Tries each action on the simulator, and gives the more promising ones more rollouts.

Its effort is a count of rollouts, so it plays the same on any machine.
"""

import logging
from collections import defaultdict
from functools import partial
from math import sqrt
from statistics import fmean

from pokeladder.battle.play.agent import Answer
from pokeladder.battle.rollouts.api import Rollouts
from pokeladder.battle.rollouts.engines import RolloutError, in_a_thread
from pokeladder.battle.showdown.actions import MEGAS, Action, Part
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.reference import minimax

logger = logging.getLogger(__name__)

GUESSES = 4
# Each round is (the most actions kept, the rollouts that each has had by its end).
SINGLES_ROUNDS = ((16, 4), (4, 12), (2, 24))
DOUBLES_ROUNDS = ((9, 8), (4, 16), (2, 24))
PREVIEW_ROUNDS = ((24, 4), (8, 12), (3, 24))
# With this few left in all, one rare reply can decide the game, and rollouts are quick.
ENDGAME_POKEMON = 4
ENDGAME_ROUNDS = ((9, 8), (5, 24), (3, 40))
# In doubles each slot's options are first tried beside one choice for the other slot.
SCOUTING_ROLLOUTS = 4
KEPT_A_SLOT = 3
# An action is dropped if it trails the best by this much, divided by the root of its rollouts.
HOPELESS = 1.2
ACTIONS_EXPLAINED = 4


async def agent(observation: Observation) -> Answer:
    action, thought = await in_a_thread(partial(_choose_and_explain, observation.detached()))
    return Answer(action.id, thought)


def choose(observation: Observation) -> Action:
    """Blocks while the rollouts are played."""
    return _choose_and_explain(observation)[0]


def _choose_and_explain(observation: Observation) -> tuple[Action, str]:
    """Its values are too dear to work out again for a replay, so they go into the log."""
    try:
        search = _Search(observation)
        best = search.best()
    except RolloutError:
        logger.exception("lookahead plays as minimax in turn %d", observation.turn)
        return minimax.choose(observation), "The position could not be rebuilt, so minimax chose."
    return best, search.account(best)


class _Search:
    def __init__(self, observation: Observation) -> None:
        self._observation = observation
        self._rollouts = Rollouts._of(observation, seed=observation.random_seed, guesses=GUESSES)
        self._values: defaultdict[Action, list[float]] = defaultdict(list)
        # A pick or a replacement is judged as it stands, once it is on the field.
        self._turns = 1 if observation.phase == "move" else 0

    def best(self) -> Action:
        observation = self._observation
        places = 2 if "|gametype|doubles" in observation.log else 1
        if observation.phase == "preview":
            actions, rounds = self._best_picks(places), PREVIEW_ROUNDS
        elif observation.phase == "switch":
            actions, rounds = observation.actions, SINGLES_ROUNDS
        elif places == 1:
            actions, rounds = self._best_singles(), SINGLES_ROUNDS
        else:
            actions, rounds = self._best_pairs(), DOUBLES_ROUNDS
        if observation.state.own.remaining + observation.state.foe.remaining <= ENDGAME_POKEMON:
            rounds = ENDGAME_ROUNDS
        for kept, count in rounds:
            if len(actions) > 1:
                actions = self._hopeful(self._ranked(actions[:kept], count), count)
        return actions[0]

    def account(self, best: Action) -> str:
        """Its choice first, and then those that stayed longest in the running."""
        tried = {action: values for action, values in self._values.items() if values}
        if not tried:
            return "No other action was worth trying."
        ranked = sorted(tried, key=lambda a: (a != best, -len(tried[a]), -fmean(tried[a])))
        lines = [
            f"{fmean(tried[action]):+.2f} in {len(tried[action])} rollouts: {action.label}"
            for action in ranked[:ACTIONS_EXPLAINED]
        ]
        count = f"{len(tried)} of {len(self._observation.actions)}"
        return "\n".join([f"Tried {count} actions. Its mean lead, in healthy Pokémon:", *lines])

    def _mean(self, action: Action, count: int) -> float:
        return fmean(self._values[action][:count])

    def _ranked(self, actions: list[Action], count: int) -> list[Action]:
        by_progress = defaultdict(list)
        for action in actions:
            if (done := len(self._values[action])) < count:
                by_progress[done].append(action)
        for done, group in by_progress.items():
            played = self._rollouts._values([a.id for a in group], range(done, count), self._turns)
            for action, values in zip(group, played, strict=True):
                self._values[action] += values
        return sorted(actions, key=lambda action: -self._mean(action, count))

    def _hopeful(self, ranked: list[Action], count: int) -> list[Action]:
        least = self._mean(ranked[0], count) - HOPELESS / sqrt(count)
        return [action for action in ranked if self._mean(action, count) >= least]

    def _best_singles(self) -> list[Action]:
        """Terastallizing is tried with the two best moves alone."""
        actions = _worth_trying(self._observation)
        plain = [a for a in actions if a.parts[0].gimmick != "terastallize"]
        moves = [a for a in self._ranked(plain, SCOUTING_ROLLOUTS) if a.parts[0].kind == "move"]
        slots = [action.parts[0].slot for action in moves[:2]]
        changed = [a for a in actions if a not in plain and _is_promising(a.parts[0], slots)]
        return self._ranked(plain + changed, SCOUTING_ROLLOUTS)

    def _best_pairs(self) -> list[Action]:
        actions = _worth_trying(self._observation)
        start = minimax.choose(self._observation).parts
        kept = []
        for slot, other in ((0, 1), (1, 0)):
            pairs: dict[Part, Action] = {}
            for action in sorted(actions, key=lambda a: -_likeness(a.parts[other], start[other])):
                pairs.setdefault(action.parts[slot], action)
            ranked = self._ranked(list(pairs.values()), SCOUTING_ROLLOUTS)
            kept.append([action.parts[slot] for action in ranked[:KEPT_A_SLOT]])
            start = ranked[0].parts
        # The best of each slot may not go together, as when both would Terastallize.
        crossed = [a for a in actions if a.parts[0] in kept[0] and a.parts[1] in kept[1]]
        return list(dict.fromkeys([ranked[0], *crossed]))

    def _best_picks(self, places: int) -> list[Action]:
        """Each choice of leads is tried with minimax's reserves, and the best with any."""
        favourites = minimax.choose(self._observation).parts
        by_leads: defaultdict[frozenset[Part], dict[frozenset[Part], Action]] = defaultdict(dict)
        for action in sorted(self._observation.actions, key=lambda a: len({*a.parts, *favourites})):
            by_leads[frozenset(action.parts[:places])].setdefault(frozenset(action.parts), action)
        teams = {next(iter(each.values())): list(each.values()) for each in by_leads.values()}
        ranked = self._ranked(list(teams), 2 * SCOUTING_ROLLOUTS)
        return [action for first in ranked[:KEPT_A_SLOT] for action in teams[first]]


def _is_promising(part: Part, slots: list[int | None]) -> bool:
    return part.slot in slots or part.move == "terablast"


def _likeness(one: Part, other: Part) -> int:
    is_same_move = (one.kind, one.slot, one.target) == (other.kind, other.slot, other.target)
    return is_same_move + (one == other)


def _worth_trying(observation: Observation) -> list[Action]:
    """No attack on the partner or an empty place, and no passing up a Mega Evolution."""
    foes, moves, actions = observation.state.foe.active, observation.dex.moves, observation.actions

    def is_aimed_well(part: Part) -> bool:
        if part.target and part.target > 0:
            return not foes[part.target - 1].fainted
        move = moves.get(part.move or "")
        return not part.target or move is None or move.category == "Status"

    can_mega = {i for a in actions for i, part in enumerate(a.parts) if part.gimmick in MEGAS}

    def passes_up_mega(action: Action) -> bool:
        moving = [action.parts[slot] for slot in can_mega if action.parts[slot].kind == "move"]
        return bool(moving) and not any(part.gimmick in MEGAS for part in moving)

    return [
        a for a in actions if all(map(is_aimed_well, a.parts)) and not passes_up_mega(a)
    ] or actions
