"""The reference bots. They see what any endpoint sees, and they keep no memory."""

from collections.abc import Callable
from dataclasses import replace

from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.battle.play.agent import Answer, Player
from pokeladder.battle.showdown.actions import Action
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.reference import heuristic, lookahead, max_damage, minimax
from pokeladder.bots.reference.as_doubles import as_doubles

REFERENCE_BOTS: dict[str, Callable[[Observation], Action]] = {
    "random": Observation.random_action,
    "max-damage": max_damage.choose,
    "minimax": minimax.choose,
    "heuristic": heuristic.choose,
    "lookahead": lookahead.choose,
}
COSTLY_BOT = "lookahead"
# These answer in a moment, play every format, and make up placement.
QUICK_BOTS = tuple(bot for bot in REFERENCE_BOTS if bot != COSTLY_BOT)
DEFAULT_ANCHOR = "max-damage"


def can_play(bot: str, format_id: str) -> bool:
    return not (bot == COSTLY_BOT and format_id == TWO_AGAINST_TWO)


def seen_by(bot: str, observation: Observation) -> Observation:
    """The position as it was shown when the bots were frozen."""
    if not observation.tracker.is_frozen:
        observation = replace(observation, tracker=observation.tracker.frozen)
    # The others score each slot by itself, so a partner's choice would change nothing.
    return as_doubles(observation, heeds_partner=bot == "minimax")


def reference_player(bot: str, name: str | None = None) -> Player:
    choose = REFERENCE_BOTS[bot]

    async def agent(observation: Observation) -> Answer:
        return Answer(choose(observation if bot == "random" else seen_by(bot, observation)).id)

    async def costly_agent(observation: Observation) -> Answer:
        return await lookahead.agent(seen_by(bot, observation))

    decide = costly_agent if bot == COSTLY_BOT else agent
    return Player(name or bot, None, decide, builtin=True, talk="silent")
