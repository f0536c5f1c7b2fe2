"""What `lookahead` would have done in a player's place, and whether that is clearly better."""

from dataclasses import dataclass
from math import sqrt
from statistics import fmean, stdev
from typing import Literal

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.asking import Decision
from pokeladder.battle.rollouts.api import Rollouts
from pokeladder.battle.rollouts.engines import RolloutError
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.reference import lookahead, seen_by

GUESSES = 16
ROLLOUTS_A_GUESS = 3
# Student's t for that many guesses, two-sided: 95% for the margin, and 99% to be shown at all.
T_95, T_99 = 2.131, 2.947
# In healthy Pokémon. A smaller gain can be sure, and still be only the rough fight's taste.
LEAST_GAIN = 0.1


@dataclass(frozen=True, slots=True)
class Advice:
    """`gain` is in healthy Pokémon of lead, as a rollout's value is, give or take `margin`."""

    played: str
    played_label: str
    # Whether the autopilot played it, and not the agent.
    autopilot: bool
    better: str
    better_label: str
    gain: float
    margin: float


def grade(seen: Observation, decision: Decision) -> Advice | Literal["same", "unclear", "unjudged"]:
    """Blocks. It reads that player's own view, and nothing of the real battle."""
    seen = seen_by("lookahead", seen)
    try:
        # Not `choose`, which would pass minimax's choice off as its own if the rollouts failed.
        best = lookahead._Search(seen).best()
        if best.id == decision.action:
            return "same"
        # On fresh rollouts: those that made it the best would flatter it.
        rollouts = Rollouts._of(seen, seed="review", guesses=GUESSES)
        numbers, turns = range(GUESSES * ROLLOUTS_A_GUESS), int(seen.phase == "move")
        theirs, ours = rollouts._values([decision.action, best.id], numbers, turns)
    except (RolloutError, UserError):
        return "unjudged"
    # Rollouts of one guess are alike, so each guess counts once.
    gains = [fmean(ours[n::GUESSES]) - fmean(theirs[n::GUESSES]) for n in range(GUESSES)]
    gain, error = fmean(gains), stdev(gains) / sqrt(GUESSES)
    if gain < max(LEAST_GAIN, T_99 * error):
        return "unclear"
    played = next(action for action in seen.actions if action.id == decision.action)
    return Advice(
        played.id,
        played.label,
        decision.source == "autopilot",
        best.id,
        best.label,
        round(gain, 2),
        round(T_95 * error, 2),
    )
