"""The reference bots. They see what any endpoint sees, and they keep no memory."""

from collections.abc import Callable

from battle.actions import Action
from battle.agent import Answer, Player
from battle.observation import Observation
from bots.reference import heuristic, max_damage, minimax
from bots.reference.as_doubles import as_doubles

REFERENCE_BOTS: dict[str, Callable[[Observation], Action]] = {
    "random": Observation.random_action,
    "max-damage": max_damage.choose,
    "minimax": minimax.choose,
    "heuristic": heuristic.choose,
}
DEFAULT_ANCHOR = "max-damage"


def seen_by(bot: str, observation: Observation) -> Observation:
    # The others score each slot by itself, so a partner's choice would change nothing.
    return as_doubles(observation, heeds_partner=bot == "minimax")


def reference_player(bot: str, name: str | None = None) -> Player:
    choose = REFERENCE_BOTS[bot]

    async def agent(observation: Observation) -> Answer:
        return Answer(choose(observation if bot == "random" else seen_by(bot, observation)).id)

    return Player(name or bot, None, agent, builtin=True, talk="silent")
