"""A turning point in sentences, for the command and the pages alike."""

from collections.abc import Mapping

from pokeladder.battle.view.narration import narrate
from pokeladder.bots.review.advice import Advice
from pokeladder.bots.review.turning_points import TurningPoint

VERDICTS = {
    "same": "From its view, lookahead would have chosen the same.",
    "unclear": "From its view, lookahead finds nothing better beyond the rollouts' noise.",
    "forced": "It had no choice to make in this turn.",
    "unjudged": "The rollouts cannot rebuild this position, so its choice is not graded.",
    None: "",
}


def swing(point: TurningPoint, names: Mapping[str, str]) -> str:
    before, after = (p if point.side == "p1" else 1 - p for p in (point.before, point.after))
    return f"{names[point.side]} fell from {before:.0%} to {after:.0%}."


def reason(point: TurningPoint, names: Mapping[str, str]) -> str:
    if point.cause == "dice":
        owners = {side: f"{name}'s" for side, name in names.items()}
        told = narrate([*point.luck], owners)
        return " ".join(told) or "It came down to damage rolls, or to who moved first."
    return advised(point.advice) if point.advice else VERDICTS[point.verdict]


def advised(advice: Advice) -> str:
    return (
        f"{'The autopilot' if advice.autopilot else 'It'} chose “{advice.played_label}”. "
        f"From its view, lookahead would have chosen “{advice.better_label}”, "
        f"which is better by {advice.gain:.2f} ± {advice.margin:.2f} healthy Pokémon."
    )
