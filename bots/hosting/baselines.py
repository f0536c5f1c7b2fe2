"""Poke-env's own three players, which the operator may enter by name."""

import asyncio
import re
from dataclasses import replace

from pokeladder.battle.base.errors import SimulatorError, UserError
from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.battle.play.agent import Answer, Player
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.hosting.host import Host, hosted_player
from pokeladder.bots.hosting.sharing import SharingEnded
from pokeladder.bots.reference import can_play

BASELINE = re.compile(
    r"poke_env(\.player(\.baselines)?)?:(Random|MaxBasePower|SimpleHeuristics)Player"
)


def baseline_id(agent: str) -> str | None:
    """The one way in which it is stored, if it is one of the three."""
    return f"poke_env:{agent.partition(':')[2]}" if BASELINE.fullmatch(agent) else None


def require_playable(agent: str, format_id: str) -> None:
    if format_id == TWO_AGAINST_TWO and baseline_id(agent):
        raise UserError(f"{agent} cannot play {format_id}: poke-env cannot follow a 2v2 battle.")
    if not can_play(agent, format_id):
        raise UserError(
            f"{agent} cannot play {format_id}: its rollouts are of singles and doubles."
        )


class Baselines:
    """A lane's hosts. As with our bots, no clock runs, so a busy lane costs them no game."""

    def __init__(self) -> None:
        self._hosts: dict[str, Host] = {}

    async def player(self, agent: str, format_id: str) -> Player:
        if not baseline_id(agent):
            raise UserError(f"{agent} is not one of poke-env's baselines.")
        if agent not in self._hosts:
            self._hosts[agent] = Host(agent, format_id, seeded=True, is_ours=True)
        host = self._hosts[agent]
        await host.copies.idlest()

        async def decide(observation: Observation) -> Answer:
            try:
                return await host.decide(observation)
            except SharingEnded:
                raise SimulatorError(f"the process of {agent} has stopped") from None

        return replace(hosted_player(host), agent=decide, get_ready=None, repeatable=True)

    async def aclose(self) -> None:
        await asyncio.gather(*(host.aclose() for host in self._hosts.values()))
