"""Choices as small numbers: one step picks one part of an action, or one word to say.

Doubles has hundreds of pairs and team preview 720 orders. Taken a part at a time, one space of 167
serves every format, and each mask is still exact.
"""

import operator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from pokeladder.battle.play.agent import Answer
from pokeladder.battle.rules.talk import Talk
from pokeladder.battle.showdown.actions import GIMMICK_LABELS, Action, Part, Phase
from pokeladder.battle.view.observation import Observation, TypeChart
from pokeladder.battle.view.state import State
from pokeladder.bots.reference.as_doubles import as_doubles

TEAM_SLOTS, MOVE_SLOTS = 6, 4
TARGETS = (None, 1, 2, -1, -2)
# Their order is public, so a new one goes last.
GIMMICKS = (None, "terastallize", "mega", "megax", "megay", "ultra", "dynamax", "zmove")
FIRST_MOVE = 1 + TEAM_SLOTS
PARTS = FIRST_MOVE + len(GIMMICKS) * MOVE_SLOTS * len(TARGETS)

assert set(GIMMICKS) == {None, *GIMMICK_LABELS}


def step_of(part: Part) -> int:
    if part.kind != "move":
        return part.slot or 0
    move = GIMMICKS.index(part.gimmick) * MOVE_SLOTS + (part.slot or 1) - 1
    return FIRST_MOVE + move * len(TARGETS) + TARGETS.index(part.target)


def as_step(action: Any, words: int = 0) -> int:
    """From a number of any kind, or an array or tensor that holds one."""
    try:
        step = operator.index(
            action.item() if hasattr(action, "item") else np.asarray(action).item()
        )
    except (TypeError, ValueError, RuntimeError):
        step = -1
    if not 0 <= step < PARTS + words:
        raise ValueError(f"An action is a whole number below {PARTS + words}: not {action!r}.")
    return step


@dataclass(frozen=True, slots=True)
class Question:
    """All that a policy is shown of one decision."""

    side: str
    phase: Phase
    actions: list[Action]
    state: State
    type_chart: TypeChart
    talk: Talk | None = None

    @classmethod
    def of(cls, seen: Observation) -> Self:
        state = as_doubles(seen).state
        return cls(seen.side, seen.phase, seen.actions, state, seen.type_chart, seen.talk)


@dataclass
class Choosing:
    """One decision, while its parts are being picked."""

    question: Question
    words: int = 0
    picked: list[int] = field(default_factory=list)
    legal: list[int] = field(init=False)
    _left: list[Action] = field(init=False)

    def __post_init__(self) -> None:
        self._left = self.question.actions
        self._skip_what_is_forced()

    @property
    def answer(self) -> Answer | None:
        """Once one action is left."""
        return Answer(self._left[0].id) if len(self._left) == 1 else None

    def take(self, step: int) -> Answer | None:
        """The answer, once it is whole."""
        if step >= PARTS:
            return Answer("", say=str(step - PARTS))
        self._pick(step)
        self._skip_what_is_forced()
        return self.answer

    def _pick(self, step: int) -> None:
        place = len(self.picked)
        self._left = [action for action in self._left if step_of(action.parts[place]) == step]
        self.picked.append(step)

    def _skip_what_is_forced(self) -> None:
        talk = self.question.talk
        words = [*range(PARTS, PARTS + self.words)] if talk and talk.can_say else []
        while len(self._left) > 1:
            place = len(self.picked)
            self.legal = sorted({step_of(action.parts[place]) for action in self._left}) + words
            if len(self.legal) > 1:
                return
            self._pick(self.legal[0])
