"""What the two environments share: one game, a step at a time."""

import json
import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from pokeladder.battle.base.errors import BrokenInstall, UserError
from pokeladder.battle.play.agent import Player
from pokeladder.battle.play.log import GameLog, dump_log
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.teams import TeamFile
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.remote.protocol import decide_message
from pokeladder.bots.training.features import features, size
from pokeladder.bots.training.stepper import Stepper
from pokeladder.bots.training.steps import PARTS, Choosing

Seen = dict[str, Any]


def observation_space(words: int) -> spaces.Dict:
    return spaces.Dict(
        observation=spaces.Box(-1, 1, (size(words),), np.float32),
        action_mask=spaces.Box(0, 1, (PARTS + words,), np.int8),
    )


class Episodes:
    """The simulator starts with the first game, so that an environment can be copied until then."""

    def __init__(self, rules: Rules, team_files: list[TeamFile], words: int = 0) -> None:
        if not 2 <= rules.turn_cap <= 1000:
            raise ValueError("turn_cap must be from 2 to 1000.")
        self._arguments, self._words = (rules, team_files), words
        self._stepper: Stepper | None = None
        self.choosing: Choosing | None = None
        self.log: GameLog | None = None
        self._last_seen: dict[str, Any] = {}

    def start(
        self, random: np.random.Generator, seat: Callable[[Player], tuple[Player, Player]]
    ) -> None:
        try:
            self._stepper = self._stepper or Stepper(*self._arguments)
        except (UserError, BrokenInstall) as error:
            raise ValueError(str(error)) from None
        self._random, self._last_seen = random, {}
        self._arrive(self._stepper.start(random.bytes(32).hex(), seat))

    def step(self, action: Any) -> bool:
        """Whether it was legal. If not, a random legal one is taken, as the autopilot would."""
        choosing = self.asked()
        with suppress(TypeError, ValueError):
            action = operator.index(np.asarray(action).item())
        if not isinstance(action, int) or not 0 <= action < PARTS + self._words:
            raise ValueError(
                f"An action is a whole number below {PARTS + self._words}: not {action!r}."
            )
        legal = choosing.legal
        is_legal = int(action) in legal
        answer = choosing.take(int(action if is_legal else self._random.choice(legal)))
        assert self._stepper
        if answer:
            self._arrive(self._stepper.answer(answer))
        else:
            self._last_seen[choosing.observation.side] = features(choosing)
        return is_legal

    def seen_by(self, side: str) -> Seen:
        """As it stood when that seat was last asked. Its mask is empty unless it is asked now."""
        mask = np.zeros(PARTS + self._words, np.int8)
        if self.choosing and self.choosing.observation.side == side:
            mask[self.choosing.legal] = 1
        vector = self._last_seen.get(side, np.zeros(size(self._words), np.float32))
        return {"observation": vector.copy(), "action_mask": mask}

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
        self._stepper = self.choosing = None

    def asked(self) -> Choosing:
        if self.choosing is None:
            raise ResetNeeded("No game is under way. Call reset() first.")
        return self.choosing

    def _arrive(self, at: Observation | GameLog) -> None:
        if isinstance(at, GameLog):
            self.choosing, self.log = None, at
        else:
            self.choosing, self.log = Choosing(at, self._words), None
            self._last_seen[at.side] = features(self.choosing)


class Environment:
    """The methods that both environments have, beside those of their libraries."""

    render_mode: str | None
    _episodes: Episodes

    def _set_render_mode(self, mode: str | None) -> None:
        if mode not in (None, "ansi"):
            raise ValueError('render_mode must be None or "ansi".')
        self.render_mode = mode

    def request(self) -> dict[str, Any]:
        """The `decide` request that an endpoint would get now, in the seat that is asked."""
        message = decide_message(self._episodes.asked().observation)
        request: dict[str, Any] = json.loads(json.dumps(message))
        return request

    def game_log(self) -> dict[str, Any] | None:
        """Once the game has ended."""
        log = self._episodes.log
        return json.loads(dump_log(log)) if log else None

    def render(self) -> Any:
        if self.render_mode != "ansi":
            return None
        choosing = self._episodes.choosing
        return choosing.observation.text if choosing else "No game is under way."

    def close(self) -> None:
        self._episodes.close()
