"""The reference bots. They see what any endpoint sees, and they keep no memory."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise

from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.battle.play.agent import Answer, Player
from pokeladder.battle.rollouts.engines import in_a_thread
from pokeladder.battle.showdown.actions import Action
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.reference import heuristic, lookahead, max_damage, minimax, rungs
from pokeladder.bots.reference.as_doubles import as_doubles

BLUNDERERS = {f"blunder-{percent}": rungs.blunderer(percent) for percent in (90, 80, 65, 50, 25)}
# They fill the gaps between the others, and the board keeps them folded away.
RUNGS = BLUNDERERS | {"half-minimax": rungs.half_minimax, "glance": rungs.glance}
REFERENCE_BOTS: dict[str, Callable[[Observation], Action]] = {
    "random": Observation.random_action,
    "max-damage": max_damage.choose,
    "minimax": minimax.choose,
    "heuristic": heuristic.choose,
    "lookahead": lookahead.choose,
    **RUNGS,
}
# These think by rollouts, in another process.
COSTLY_BOTS = ("glance", "lookahead")
# The rest answer in a moment, and play every format. Weakest first.
QUICK_BOTS = ("random", *BLUNDERERS, "max-damage", "half-minimax", "minimax", "heuristic")
# Each with the two above it.
NEIGHBOURS = (*pairwise(QUICK_BOTS), *zip(QUICK_BOTS, QUICK_BOTS[2:], strict=False))
BASELINES = ("random", "max-damage", "minimax")
DEFAULT_ANCHOR = "max-damage"
# Follows a bot's name on a site where an agent had that name first. Nobody can register brackets.
NAMESAKE_SUFFIX = " [bot]"


def can_play(bot: str, format_id: str) -> bool:
    return not (bot in COSTLY_BOTS and format_id == TWO_AGAINST_TWO)


def seen_by(bot: str, observation: Observation) -> Observation:
    """The position as it was shown when the bots were frozen."""
    if not observation.tracker.is_frozen:
        observation = replace(observation, tracker=observation.tracker.frozen)
    # The others score each slot by itself, so a partner's choice would change nothing.
    return as_doubles(observation, heeds_partner=bot in ("minimax", "half-minimax"))


def reference_player(bot: str, name: str | None = None) -> Player:
    choose = REFERENCE_BOTS[bot]

    async def agent(observation: Observation) -> Answer:
        return Answer(choose(observation if bot == "random" else seen_by(bot, observation)).id)

    async def costly_agent(observation: Observation) -> Answer:
        seen = seen_by(bot, observation)
        if bot == "lookahead":
            return await lookahead.agent(seen)
        return Answer((await in_a_thread(partial(choose, seen.detached()))).id)

    decide = costly_agent if bot in COSTLY_BOTS else agent
    return Player(name or bot, None, decide, builtin=True, talk="silent")
