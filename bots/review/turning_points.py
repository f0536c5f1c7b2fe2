"""The few turns in which the chance moved most, and whether the dice moved it."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median
from typing import Literal

from pokeladder.battle.play.log import GameLog
from pokeladder.battle.showdown.channels import ALL_SEEING, channel
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.bots.review.advice import Advice
from pokeladder.bots.review.chances import Turn, chance, fitted, kind_of

MOST_POINTS = 3
LEAST_SWING = 0.15
# A game that slid away still has its steepest turn marked, if that is this steep.
LEAST_SWING_ALONE = 0.05
REROLLS = 16
# Kinds of line that luck can bring, by whether they are bad for the Pokémon that they name.
HARMS = ("-crit", "-miss", "cant", "-status", "-unboost", "-fail", "-hitcount", "faint")
HELPS = ("-boost", "-curestatus", "-singleturn")
MOST_LUCK_LINES = 3


@dataclass(frozen=True, slots=True)
class TurningPoint:
    turn: int
    # The side that lost ground.
    side: str
    # p1's chance as the turn began, and as the next did or the game ended.
    before: float
    after: float
    cause: Literal["dice", "choice"]
    # The part of `after - before` that is gone when the turn is played again on other dice.
    dice: float
    # If it was the dice: the protocol lines that went against `side`, and on most dice do not.
    luck: tuple[str, ...]
    # If it was a choice, once that has been graded.
    verdict: Literal["better", "same", "unclear", "forced", "unjudged"] | None = None
    # Only with the verdict `better`.
    advice: Advice | None = None


def swings_of(line: list[float], turns: list[Turn], weights: dict[str, float]) -> dict[int, float]:
    """By turn, as much of the chance's move as the position bears out.

    The rest is what the choices told of the players, which turns no game. `line` is the chances,
    and then the result if the game was played out.
    """
    whole, swings = {}, {}
    for n, (before, after) in enumerate(pairwise(line), 1):
        held = chance(weights, turns[n].measures, turns[n - 1].care) if n < len(turns) else after
        whole[n], swings[n] = after - before, median((0, after - before, held - before))
    # A game that was lost by carelessness alone still shows where that came to light.
    return swings if steepest(swings) else whole


def steepest(swings: dict[int, float]) -> list[int]:
    swings = {turn: abs(swing) for turn, swing in swings.items()}
    ranked = sorted(swings, key=lambda turn: -swings[turn])[:MOST_POINTS]
    large = [turn for turn in ranked if swings[turn] >= LEAST_SWING]
    return sorted(large or [turn for turn in ranked[:1] if swings[turn] >= LEAST_SWING_ALONE])


async def turning_point(
    simulator: Simulator, log: GameLog, care: float, turn: int, line: list[float], swing: float
) -> TurningPoint:
    before, after = line[turn - 1], line[turn]
    real, *others = plays = await simulator.call(
        "review", format=log.format, task="reroll", lines=log.input_log, turn=turn, count=REROLLS
    )
    weights = fitted(kind_of(log))["weights"]
    ends = [
        chance(weights, play["measures"], care) if play["measures"] else play["result"]
        for play in plays
    ]
    side, dice = "p1" if after < before else "p2", round(ends[0] - fmean(ends[1:]), 3)
    if dice / swing < 0.5:
        return TurningPoint(turn, side, before, after, "choice", dice, ())
    luck = _bad_luck(side, real["log"], [play["log"] for play in others])
    return TurningPoint(turn, side, before, after, "dice", dice, luck)


def _bad_luck(side: str, real: list[str], others: list[list[str]]) -> tuple[str, ...]:
    usual = Counter(line for lines in others for line in set(lines))
    rare = [
        line
        for line in dict.fromkeys(channel(real, ALL_SEEING))
        if 2 * usual[line] < len(others) and _goes_against(side, line)
    ]
    return tuple(rare[:MOST_LUCK_LINES])


def _goes_against(side: str, line: str) -> bool:
    _, kind, who, *_ = f"{line}||".split("|")
    if kind == "-damage":
        return who.startswith(side) and line.endswith("[from] confusion")
    return kind in (HARMS if who.startswith(side) else HELPS)
