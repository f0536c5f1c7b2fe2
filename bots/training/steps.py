"""Choices as small numbers: one step picks one part of an action, or one word to say.

Doubles has hundreds of pairs and team preview 720 orders. Taken a part at a time, one space of 167
serves every format, and each mask is still exact.
"""

from dataclasses import dataclass, field

from pokeladder.battle.play.agent import Answer
from pokeladder.battle.showdown.actions import GIMMICK_LABELS, Action, Part
from pokeladder.battle.view.observation import Observation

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


@dataclass
class Choosing:
    """One decision, while its parts are being picked."""

    observation: Observation
    words: int = 0
    picked: list[int] = field(default_factory=list)
    _left: list[Action] = field(init=False)

    def __post_init__(self) -> None:
        self._left = self.observation.actions
        self._skip_what_is_forced()

    @property
    def legal(self) -> list[int]:
        steps = sorted({step_of(action.parts[len(self.picked)]) for action in self._left})
        return steps + [*range(PARTS, PARTS + self.words)] * self.observation.can_say

    def take(self, step: int) -> Answer | None:
        """The answer, once it is whole."""
        if step >= PARTS:
            return Answer("", say=str(step - PARTS))
        self._pick(step)
        self._skip_what_is_forced()
        return Answer(self._left[0].id) if len(self._left) == 1 else None

    def _pick(self, step: int) -> None:
        self._left = [a for a in self._left if step_of(a.parts[len(self.picked)]) == step]
        self.picked.append(step)

    def _skip_what_is_forced(self) -> None:
        while len(self._left) > 1 and len(only := self.legal) == 1:
            self._pick(only[0])
