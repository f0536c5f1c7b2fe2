"""Singles and doubles against a reference bot, for Gymnasium."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.seats import SIDES, TWO_AGAINST_TWO
from pokeladder.battle.rules.rules import DEFAULT_FORMAT, Rules
from pokeladder.battle.rules.teams import read_team_files
from pokeladder.battle.showdown.dex import to_id
from pokeladder.bots.reference import DEFAULT_ANCHOR, REFERENCE_BOTS, reference_player
from pokeladder.bots.training.episode import Environment, Episodes, Seen, observation_space
from pokeladder.bots.training.steps import PARTS


class BattleEnv(Environment, gymnasium.Env[Seen, Any]):
    metadata = {"render_modes": ["ansi"], "render_fps": 1}

    def __init__(
        self,
        format: str = DEFAULT_FORMAT,
        opponent: str = DEFAULT_ANCHOR,
        *,
        teams: str | Path | None = None,
        open_sheets: bool = False,
        turn_cap: int = Rules().turn_cap,
        render_mode: str | None = None,
    ) -> None:
        if opponent not in REFERENCE_BOTS:
            raise ValueError(f"opponent must be one of: {', '.join(REFERENCE_BOTS)}.")
        if to_id(format) == TWO_AGAINST_TWO:
            raise ValueError(f"For {TWO_AGAINST_TWO}, use TeamBattleEnv.")
        try:
            team_files = read_team_files([Path(teams)] if teams else [])
        except UserError as error:
            raise ValueError(str(error)) from None
        self._episodes = Episodes(
            Rules(format, turn_cap=turn_cap, open_sheets=open_sheets), team_files
        )
        self._opponent, self._side = opponent, SIDES[0]
        self._set_render_mode(render_mode)
        self.observation_space = observation_space(0)
        self.action_space = gymnasium.spaces.Discrete(PARTS)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Seen, dict[str, Any]]:
        super().reset(seed=seed)
        bot, seat = reference_player(self._opponent), int(self.np_random.integers(len(SIDES)))
        self._side = SIDES[seat]
        self._episodes.choosing = None
        # A game can end with nothing ever asked of the learner.
        while self._episodes.choosing is None:
            self._episodes.start(self.np_random, lambda own: (bot, own) if seat else (own, bot))
        return self._episodes.seen_by(self._side), {}

    def step(self, action: Any) -> tuple[Seen, float, bool, bool, dict[str, Any]]:
        episodes = self._episodes
        info = {"autopilot": not episodes.step(action)}
        return episodes.seen_by(self._side), episodes.reward(self._side), *episodes.ends, info

    def action_masks(self) -> NDArray[np.bool_]:
        """By the name that maskable learners look for."""
        return np.array(self._episodes.seen_by(self._side)["action_mask"], bool)
