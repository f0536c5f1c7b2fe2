"""A situation's proof in words."""

from dataclasses import dataclass

from pokeladder.battle.situations.suite import Situation
from pokeladder.battle.view.observation import Observation


@dataclass(frozen=True, slots=True)
class Explained:
    id: str
    label: str
    accepted: bool
    why: str


def explain(situation: Situation, observations: dict[str, Observation]) -> list[Explained]:
    """Every legal action, the accepted ones first."""
    (foe,) = (seen for side, seen in observations.items() if side != situation.side)
    replies = {action.id: action.label for action in foe.actions}
    explained = []
    for action in observations[situation.side].actions:
        verdict = situation.proof[action.id]
        when = "this turn" if verdict.turns == 1 else f"within {verdict.turns} turns"
        dice = f"{verdict.times} of {verdict.of} dice"
        if verdict.beaten_by:
            why = f"Loses {when} on {dice}, if the foe chooses “{replies[verdict.beaten_by]}”."
        else:
            why = f"Wins {when} against every reply, on at least {dice}."
        explained.append(Explained(action.id, action.label, not verdict.beaten_by, why))
    return sorted(explained, key=lambda play: not play.accepted)
