"""Goes through a recorded game again, to see each decision as its player saw it."""

import json
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from battle.agent import AgentFault, Answer, Player
from battle.asking import Decision
from battle.deal import SIDES, Deal
from battle.errors import UserError
from battle.game import Fixture, play_game
from battle.log import GameLog
from battle.observation import Observation
from battle.simulator import Simulator


class _Over(Exception):
    """A forfeit ended the recorded game here."""


def recorded_deal(log: GameLog) -> Deal:
    """Of a log that has been verified."""
    start, *players = (json.loads(line[line.index("{") :]) for line in log.input_log[:3])
    return Deal(tuple(player["team"] for player in players), start["seed"])


async def review(
    simulator: Simulator, log: GameLog, see: Callable[[Observation, Decision], None]
) -> None:
    """Shows `see` every decision but the forced ones. `log` must have been verified."""
    left = {
        side: deque(d for d in log.decisions if d.side == side and d.source != "forced")
        for side in SIDES
    }

    async def repeat(observation: Observation) -> Answer:
        if not any(left.values()):
            raise _Over
        if not left[observation.side]:
            return Answer(observation.actions[0].id)
        decision = left[observation.side].popleft()
        see(observation, decision)
        return Answer(decision.action)

    players = tuple(Player(p.name, p.version, repeat, builtin=True) for p in log.players)
    fixture = Fixture(log.match_id, log.game_id, log.rules, recorded_deal(log), "", players)
    try:
        with suppress(_Over):
            await play_game(simulator, fixture)
    except AgentFault as fault:
        raise UserError(f"The decisions of {log.game_id} do not fit its game: {fault}") from None
