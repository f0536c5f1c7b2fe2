"""From the measures of a position to p1's chance to win: a logistic model for each kind of game."""

import json
from dataclasses import dataclass
from functools import cache
from math import tanh
from pathlib import Path
from typing import Any

import numpy as np

from pokeladder.battle.play.log import GameLog
from pokeladder.battle.showdown.simulator import Simulator

# Written by benchmarks/fit_review.py.
FITTED = Path(__file__).with_name("fitted.json")
# As engine/review/measures.js gives them.
Measures = dict[str, float]
# No position that is still being played is certain.
LEAST_CHANCE = 0.01
# The shares of its choices that a player may make as if at random, and how likely each is at first.
CARELESS, PRIOR = np.array([0, 0.5, 1]), (0.6, 0.2, 0.2)


@cache
def fitted(kind: str) -> dict[str, Any]:
    """The `format` that this kind was fitted on, its `weights`, and lookahead's `habits` there."""
    found: dict[str, Any] = json.loads(FITTED.read_text())[kind]
    return found


def kind_of(log: GameLog) -> str:
    return "doubles" if "|gametype|doubles" in log.log else "singles"


@dataclass(frozen=True, slots=True)
class Turn:
    measures: Measures
    # How much more carefully p1 had played than p2, before this turn.
    care: float


async def survey(simulator: Simulator, log: GameLog) -> list[Turn]:
    found = await simulator.call("review", format=log.format, task="survey", lines=log.input_log)
    # For each side, how likely each share of careless choices is: Bayes' rule, choice by choice.
    beliefs, turns = np.array([PRIOR, PRIOR]), []
    for turn in found:
        first, second = beliefs @ CARELESS
        turns.append(Turn(turn["measures"], float(second - first)))
        for belief, senses in zip(beliefs, turn["senses"], strict=True):
            for sense in senses:
                belief *= CARELESS + (1 - CARELESS) * sense
                belief /= belief.sum()
    return turns


def features(measures: Measures, care: float) -> dict[str, float]:
    """Each changes sign with the seats, so neither is favoured. None tells of a later turn."""
    left = measures["left"]
    # Care counts for more when much is left to play, and a lead when little is.
    leads = {name: lead for name, lead in measures.items() if name != "left"} | {
        "care": care * left
    }
    return leads | {f"{name}_late": lead / (left + 1) for name, lead in leads.items()}


def chance(weights: dict[str, float], measures: Measures, care: float) -> float:
    logit = sum(weights[name] * value for name, value in features(measures, care).items())
    return min(max((1 + tanh(logit / 2)) / 2, LEAST_CHANCE), 1 - LEAST_CHANCE)


def estimate(weights: dict[str, float], turns: list[Turn]) -> list[float]:
    return [round(chance(weights, turn.measures, turn.care), 3) for turn in turns]
