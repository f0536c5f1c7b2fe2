"""What the two environments share: one game, a step at a time."""

import json
from collections import defaultdict
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from pokeladder.battle.base.errors import BrokenInstall, UserError
from pokeladder.battle.play.log import GameLog, dump_log
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.teams import TeamFile
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.reference import QUICK_BOTS
from pokeladder.bots.remote.protocol import decide_message
from pokeladder.bots.training.direct import DirectStepper
from pokeladder.bots.training.features import Encoder, Seen, size
from pokeladder.bots.training.stepper import Seating, Stepper
from pokeladder.bots.training.steps import PARTS, Choosing, Question, as_step


def observation_space(words: int) -> spaces.Dict:
    return spaces.Dict(
        observation=spaces.Box(-1, 1, (size(words),), np.float32),
        action_mask=spaces.Box(0, 1, (PARTS + words,), np.int8),
    )


class Episodes:
    """The simulator starts with the first game, so that an environment can be copied until then."""

    def __init__(
        self, rules: Rules, team_files: list[TeamFile], opponent: str | None, words: int = 0
    ) -> None:
        if not 2 <= rules.turn_cap <= 1000:
            raise ValueError("turn_cap must be from 2 to 1000.")
        self._arguments, self._words = (rules, team_files, opponent), words
        self._stepper_class = DirectStepper if opponent in (None, *QUICK_BOTS) else Stepper
        self._stepper: Stepper | None = None
        self._asked: tuple[Observation, Choosing] | None = None
        self.log: GameLog | None = None
        self._encoders = defaultdict[str, Encoder](Encoder)
        self._last_seen: dict[str, Seen] = {}

    def start(self, random: np.random.Generator, seating: Seating) -> None:
        self._random, self._last_seen, self._asked, self.log = random, {}, None, None
        if self._stepper and not self._stepper.alive:
            self.close()
        try:
            self._stepper = self._stepper or self._stepper_class(*self._arguments)
            self._arrive(self._stepper.start(random.bytes(32).hex(), seating))
        except (UserError, BrokenInstall) as error:
            raise ValueError(str(error)) from None

    @property
    def side(self) -> str | None:
        """The one that is asked, if a game is under way."""
        return self._asked[0].side if self._asked else None

    def step(self, action: Any) -> bool:
        """Whether it was legal. If not, a random legal one is taken, as the autopilot would."""
        observation, choosing = self.asked()
        step = as_step(action, self._words)
        is_legal = step in choosing.legal
        if answer := choosing.take(step if is_legal else int(self._random.choice(choosing.legal))):
            assert self._stepper
            # If this fails or is interrupted, only a reset goes on from it.
            self._asked = None
            self._arrive(self._stepper.answer(answer))
        else:
            self._show(observation, choosing)
        return is_legal

    def seen_by(self, side: str) -> Seen:
        """As it stood when that seat was last asked. Its mask is empty unless it is asked now."""
        last = self._last_seen.get(side)
        vector = last["observation"].copy() if last else np.zeros(size(self._words), np.float32)
        if last and side == self.side:
            return {"observation": vector, "action_mask": last["action_mask"].copy()}
        return {"observation": vector, "action_mask": np.zeros(PARTS + self._words, np.int8)}

    def reward(self, side: str) -> float:
        return 2 * self.log.points_for(side) - 1 if self.log else 0.0

    @property
    def ends(self) -> tuple[bool, bool]:
        """Whether it has terminated, and whether it was truncated."""
        capped = self.log is not None and self.log.end == "turn_cap"
        return self.log is not None and not capped, capped

    def close(self) -> None:
        if self._stepper:
            self._stepper.close()
        self._stepper = self._asked = None

    def asked(self) -> tuple[Observation, Choosing]:
        if self._asked is None:
            raise ResetNeeded("No game is under way. Call reset() first.")
        return self._asked

    def _arrive(self, at: Observation | GameLog) -> None:
        if isinstance(at, GameLog):
            self.log = at
        else:
            self._show(at, Choosing(Question.of(at), self._words))

    def _show(self, observation: Observation, choosing: Choosing) -> None:
        self._asked = observation, choosing
        self._last_seen[observation.side] = self._encoders[observation.side].seen(choosing)


class NoSuchRenderMode(ValueError, TypeError):
    """Stable-Baselines3 asks for pictures first, and does without them after a TypeError."""


class Environment:
    """The methods that both environments have, beside those of their libraries."""

    render_mode: str | None
    _episodes: Episodes

    def _set_render_mode(self, mode: str | None) -> None:
        if mode not in (None, "ansi"):
            raise NoSuchRenderMode('render_mode must be None or "ansi".')
        self.render_mode = mode

    def request(self) -> dict[str, Any]:
        """The `decide` request that an endpoint would get now, in the seat that is asked."""
        message = decide_message(self._episodes.asked()[0])
        request: dict[str, Any] = json.loads(json.dumps(message))
        return request

    def game_log(self) -> dict[str, Any] | None:
        """Once the game has ended."""
        log = self._episodes.log
        return json.loads(dump_log(log)) if log else None

    def render(self) -> Any:
        if self.render_mode != "ansi":
            return None
        return self._episodes.asked()[0].text if self._episodes.side else "No game is under way."

    def close(self) -> None:
        self._episodes.close()
