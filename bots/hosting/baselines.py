"""Poke-env's own three players, which run inside the referee's process, as our bots do.

They keep no notes, never block and cost nothing, so they need neither copies nor a journal.
"""

import random
import re
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.battle.play.agent import AgentFault, Answer, Player
from pokeladder.battle.view.observation import Observation
from pokeladder.battle.view.tracker import Tracker
from pokeladder.bots.hosting.orders import action_id
from pokeladder.bots.reference import can_play

if TYPE_CHECKING:
    from poke_env.battle import AbstractBattle

BASELINE = re.compile(
    r"poke_env(\.player(\.baselines)?)?:(Random|MaxBasePower|SimpleHeuristics)Player"
)


@dataclass(slots=True)
class _Followed:
    battle: "AbstractBattle"
    seed: int
    lines_read: int = 0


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


@cache
def _instance(class_name: str, format_id: str) -> Any:
    # Late, since it is slow and starts a thread that a fork would lose.
    import poke_env
    from poke_env.data import GenData

    GenData.from_format(format_id)
    return getattr(poke_env, class_name)(battle_format=format_id, start_listening=False)


def baseline_player(agent: str, format_id: str) -> Player:
    from pokeladder.bots.hosting.battles import events_for, follow, new_battle, read_request

    require_playable(agent, format_id)
    player = _instance(agent.partition(":")[2], format_id)
    # A seat's tracker lasts as long as its game does.
    games = WeakKeyDictionary[Tracker, _Followed]()

    def choose(observation: Observation) -> str:
        log, game = observation.log, games.get(observation.tracker)
        if game is None:
            tag = f"battle-{format_id}-{observation.game_id}"
            battle = new_battle(player, tag, format_id, log)
            game = games[observation.tracker] = _Followed(battle, int(observation.random_seed, 16))
        for event in events_for(player, observation.side, log[game.lines_read :]):
            follow(game.battle, event)
        game.lines_read = len(log)
        read_request(game.battle, observation.request)
        # They draw on the global generator.
        random.seed(game.seed + 2 * observation.number + bool(observation.error))
        if observation.phase == "preview":
            return str(player.teampreview(game.battle))
        return str(player.choose_move(game.battle).message)

    async def decide(observation: Observation) -> Answer:
        try:
            order = choose(observation)
        except Exception as error:
            message = f"The agent failed. {type(error).__name__}: {error}"
            raise AgentFault("http_error", message[:1000]) from None
        return Answer(action_id(order, observation.actions, observation.request))

    return Player(agent, None, decide, repeatable=True)
