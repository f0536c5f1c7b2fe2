"""Two against two, for PettingZoo."""

from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv  # type: ignore[import-untyped]

from pokeladder.battle.base.seats import FOUR_SEATS, TWO_AGAINST_TWO
from pokeladder.battle.play.agent import Player
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.talk import (
    DEFAULT_MESSAGE_CAP,
    DEFAULT_MODE,
    MODES,
    MOST_MESSAGES,
    Mode,
)
from pokeladder.bots.reference import QUICK_BOTS
from pokeladder.bots.training.episode import Environment, Episodes, observation_space
from pokeladder.bots.training.features import Seen
from pokeladder.bots.training.steps import PARTS

DEFAULT_WORDS = 8


class TeamBattleEnv(Environment, AECEnv):  # type: ignore[misc]
    metadata = {"name": "pokeladder_2v2_v0", "render_modes": ["ansi"], "is_parallelizable": False}

    def __init__(
        self,
        talk: Mode = DEFAULT_MODE,
        opponent: str | None = None,
        *,
        words: int = DEFAULT_WORDS,
        message_cap: int = DEFAULT_MESSAGE_CAP,
        hide_choices: bool = False,
        turn_cap: int = Rules().turn_cap,
        render_mode: str | None = None,
    ) -> None:
        super().__init__()
        if talk not in MODES:
            raise ValueError(f"talk must be one of: {', '.join(MODES)}.")
        if opponent not in (None, *QUICK_BOTS):
            raise ValueError(f"opponent must be None or one of: {', '.join(QUICK_BOTS)}.")
        if words < 1 or not 1 <= message_cap <= MOST_MESSAGES:
            raise ValueError(
                f"words must be at least 1, and message_cap from 1 to {MOST_MESSAGES}."
            )
        rules = Rules(TWO_AGAINST_TWO, turn_cap=turn_cap, message_cap=message_cap)
        self._episodes = Episodes(replace(rules, hidden_choices=hide_choices), [], opponent, words)
        self._talk, self._random = talk, np.random.default_rng()
        self._set_render_mode(render_mode)
        self.possible_agents = list(FOUR_SEATS[:: 2 if opponent else 1])
        self.observation_spaces = {a: observation_space(words) for a in self.possible_agents}
        self.action_spaces: dict[str, spaces.Space[Any]] = {
            a: spaces.Discrete(PARTS + words) for a in self.possible_agents
        }

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if seed is not None:
            self._random = np.random.default_rng(seed)
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self._skip_agent_selection = None
        self._episodes.start(self._random, self._seat)
        self._catch_up()

    def step(self, action: Any) -> None:
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        self.infos[agent] = {"autopilot": not self._episodes.step(action)}
        self._catch_up()

    def observe(self, agent: str) -> Seen:
        return self._episodes.seen_by(agent)

    def _seat(self, learner: Player, opponent: Player | None) -> tuple[Player, Player]:
        team = replace(learner, talk=self._talk)
        return team, opponent or team

    def _catch_up(self) -> None:
        """A seat with no Pokémon left stays an agent, since it shares its team's result."""
        episodes = self._episodes
        self.terminations, self.truncations = (dict.fromkeys(self.agents, e) for e in episodes.ends)
        self.rewards = {agent: episodes.reward(agent) for agent in self.agents}
        self._accumulate_rewards()
        self.agent_selection = episodes.side or self.agents[0]
