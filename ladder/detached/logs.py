"""What the pages need of a log that no ladder of ours has stored."""

import re
from functools import lru_cache

from pokeladder.battle.base.errors import SimulatorError, UserError
from pokeladder.battle.base.seats import partner_of
from pokeladder.battle.play.log import GameLog, parse_log
from pokeladder.battle.records.verify import verify_log
from pokeladder.battle.rules.rules import Rules
from pokeladder.bots.hosting.baselines import baseline_id
from pokeladder.bots.reference import NAMESAKE_SUFFIX, REFERENCE_BOTS
from pokeladder.ladder.models import Agent, Entrant, Ladder
from pokeladder.ladder.models.ladders import STORED_RULES
from pokeladder.ladder.replays.simulator import with_simulator

# A game's id becomes a part of an address, and a file's name.
PLAIN_ID = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
# What a log that has the right shape, and figures that no game gives, can raise.
ABSURDITIES = (ArithmeticError, LookupError, TypeError, ValueError, SimulatorError)


@lru_cache(16)
def require_replayable(log_json: bytes) -> None:
    """The simulator runs code that an input log names, so this comes before any replay."""
    log = parse_log(log_json)
    if problem := with_simulator(log.engine, lambda sim: verify_log(sim, log, in_full=True)):
        raise UserError(problem)


def ladder_under(rules: Rules, **fields: object) -> Ladder:
    """Not saved."""
    return Ladder(**{name: getattr(rules, name) for name in STORED_RULES}, **fields)


def entrant_in(log: GameLog, side: str, ladder: Ladder) -> Entrant:
    """As far as a log tells of it. Nothing is saved."""
    players = {player.side: player for player in log.players}
    own, partner = players[side], players.get(partner_of(side))
    agent = _agent(own.name, own.version)
    agent.talk = log.modes.get(side, "")
    if partner and partner.name != own.name:
        agent.partner = _agent(partner.name, partner.version)
    return Entrant(agent=agent, ladder=ladder, version=own.version or "")


def _agent(name: str, version: str | None) -> Agent:
    # No bot has a version. An agent that does may have had a bot's name before the bot did.
    plain = name.removesuffix(NAMESAKE_SUFFIX)
    is_reference = plain in REFERENCE_BOTS and not version
    bot = plain if is_reference else baseline_id(name) or ""
    return Agent(name=name, bot=bot, is_reference=is_reference, status=Agent.Status.READY)
