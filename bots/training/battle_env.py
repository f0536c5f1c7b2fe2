"""Singles and doubles against any agent or policy, for Gymnasium."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.seats import SIDES, TWO_AGAINST_TWO
from pokeladder.battle.play.agent import Player
from pokeladder.battle.rules.rules import DEFAULT_FORMAT, Rules
from pokeladder.battle.rules.teams import read_team_files
from pokeladder.battle.showdown.dex import to_id
from pokeladder.bots.arguments import kind_of
from pokeladder.bots.reference import DEFAULT_ANCHOR
from pokeladder.bots.training.episode import Environment, Episodes, observation_space
from pokeladder.bots.training.features import Seen
from pokeladder.bots.training.policy import Policy, unwrapped
from pokeladder.bots.training.steps import PARTS

MOST_EMPTY_GAMES = 100


class BattleEnv(Environment, gymnasium.Env[Seen, Any]):
    metadata = {"render_modes": ["ansi"], "render_fps": 1}

    def __init__(
        self,
        format: str = DEFAULT_FORMAT,
        opponent: str | Policy = DEFAULT_ANCHOR,
        *,
        teams: str | Path | None = None,
        open_sheets: bool = False,
        turn_cap: int = Rules().turn_cap,
        render_mode: str | None = None,
    ) -> None:
        if not isinstance(opponent, str) and not callable(opponent):
            raise ValueError(f"opponent must be an AGENT, as text, or a policy: not {opponent!r}.")
        agent = opponent if isinstance(opponent, str) else None
        if to_id(format) == TWO_AGAINST_TWO:
            raise ValueError(f"For {TWO_AGAINST_TWO}, use TeamBattleEnv.")
        try:
            if agent is not None:
                kind_of(agent)
            team_files = read_team_files([Path(teams)] if teams else [])
        except UserError as error:
            raise ValueError(str(error)) from None
        rules = Rules(format, turn_cap=turn_cap, open_sheets=open_sheets)
        self._episodes, self._side = Episodes(rules, team_files, agent), SIDES[0]
        self._policy = None if isinstance(opponent, str) else unwrapped(opponent)
        self._set_render_mode(render_mode)
        self.observation_space = observation_space(0)
        self.action_space = gymnasium.spaces.Discrete(PARTS)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Seen, dict[str, Any]]:
        super().reset(seed=seed)
        episodes, seat = self._episodes, int(self.np_random.integers(len(SIDES)))
        self._side = SIDES[seat]

        def seating(own: Player, opponent: Player | None) -> tuple[Player, Player]:
            other = opponent or replace(own, name="policy")
            return (other, own) if seat else (own, other)

        # A game can end with nothing ever asked of the learner.
        for _ in range(MOST_EMPTY_GAMES):
            episodes.start(self.np_random, seating)
            self._play_the_policy()
            if episodes.side:
                return episodes.seen_by(self._side), {}
        raise ValueError(f"{MOST_EMPTY_GAMES} games in a row gave the learner no choice to make.")

    def step(self, action: Any) -> tuple[Seen, float, bool, bool, dict[str, Any]]:
        episodes = self._episodes
        if episodes.side != self._side:
            raise ResetNeeded("No game is under way. Call reset() first.")
        info = {"autopilot": not episodes.step(action)}
        self._play_the_policy()
        return episodes.seen_by(self._side), episodes.reward(self._side), *episodes.ends, info

    def _play_the_policy(self) -> None:
        """On the caller's own thread, so that its errors and its libraries' settings carry over."""
        while self._policy is not None and (side := self._episodes.side) and side != self._side:
            if not self._episodes.step(self._policy(self._episodes.seen_by(side))):
                why = "The opponent chose a masked action, and a random legal one was taken."
                warnings.warn(why, RuntimeWarning, 1)

    def action_masks(self) -> NDArray[np.bool_]:
        """By the name that maskable learners look for."""
        return np.array(self._episodes.seen_by(self._side)["action_mask"], bool)
