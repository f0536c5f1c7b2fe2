"""How a built-in scorer narrowed a decision, worked out again for whoever reads the replay."""

from dataclasses import dataclass

from pokeladder.battle.showdown.actions import Action
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.reference import heuristic, max_damage, minimax, seen_by

SCORERS = {
    "max-damage": (max_damage.scores, "the share of the foe's HP that it expects to take"),
    "minimax": (minimax.scores, "the worst outcome against the foe's likeliest replies"),
    "heuristic": (heuristic.scores, "the merit of the first rule that fits"),
}
SHOWN = 4


@dataclass(frozen=True, slots=True)
class Narrowing:
    measure: str
    scored: int
    # The best few, with their scores.
    best: list[tuple[Action, float]]


def narrowing(bot: str, observation: Observation) -> Narrowing | None:
    """None where that bot does not score its options."""
    if bot not in SCORERS or observation.phase == "preview":
        return None
    score, measure = SCORERS[bot]
    scores = score(seen_by(bot, observation))
    best = sorted(scores.items(), key=lambda scored: -scored[1])[:SHOWN]
    return Narrowing(measure, len(scores), best) if scores else None
