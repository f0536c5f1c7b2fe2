"""Agents that enter a 2v2 ladder with a partner, or with a way of talking.

A team is its first agent: that one's caps, status and spending cover both seats.
"""

import unicodedata
from collections.abc import Iterable
from zlib import crc32

from django.db.models import Q

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.bots.hosting.baselines import require_playable
from pokeladder.bots.models.pricing import is_priced
from pokeladder.bots.remote.protocol import LONGEST_VERSION
from pokeladder.ladder.models import Agent, Ladder

MARK_LENGTH = 6


def find_partner(name: str, owner_id: int | None) -> Agent | None:
    """Nobody may spend another's money, so it is a bot or has the same owner."""
    if not name.strip():
        return None
    allowed = Agent.objects.filter(Q(owner=owner_id) | Q(is_reference=True), closed="")
    # An agent whose account is gone has no owner either, but is not the operator's.
    allowed = allowed if owner_id else allowed.filter(proof="")
    key = " ".join(unicodedata.normalize("NFKC", name).split()).casefold()
    partner = allowed.filter(name_key=key).first() if key.isprintable() else None
    if partner is None:
        raise UserError(
            f"A partner is a reference bot or one of your own agents: not {name[:50]!r}."
        )
    return partner


def check_team(agent: Agent, ladders: Iterable[Ladder]) -> None:
    formats, partner = {ladder.format for ladder in ladders}, agent.partner
    for member in filter(None, (agent, partner)):
        for format_id in formats:
            require_playable(member.bot, format_id)
    if agent.talk and TWO_AGAINST_TWO not in formats:
        raise UserError("A talk mode is for a 2v2 ladder, and it is entered on none.")
    _check_partners_price(agent)
    if partner is None:
        return
    if formats != {TWO_AGAINST_TWO}:
        raise UserError("An agent with a partner can enter 2v2 ladders only.")
    if agent.talk == "solo":
        raise UserError("In solo one agent chooses for both seats, so it takes no partner.")
    if partner.is_inbound:
        raise UserError(f"{partner} connects to us, so it can have a partner but not be one.")
    if partner.partner_id:
        raise UserError(f"{partner} is itself a team of two.")
    if not partner.entrants.exists():
        raise UserError(f"{partner} has not yet passed its check.")
    # The ladder watches a team as it does its first agent, so that is the one with more to watch.
    if (partner.backend and not agent.backend) or (agent.bot and not partner.bot):
        raise UserError(
            f"Enter it the other way round: {partner}'s own address, with this one as its partner."
        )


def _check_partners_price(agent: Agent) -> None:
    """Of its own partner, and of itself wherever it is the partner."""
    teams = [(agent, agent.partner), *((team, agent) for team in agent.teams.filter(closed=""))]
    for team, partner in teams:
        backend = partner.backend if partner else None
        if backend and team.dollar_cap is not None and not is_priced(backend.spec):
            raise UserError(
                f"No price is known for {partner}'s model, so the dollar cap of {team}, its "
                "partner, could not be kept. Give its prices, or use a game cap."
            )


def entrant_version(own: str, partners: str | None) -> str:
    """With a partner, it changes when either's does."""
    if not partners:
        return own
    mark = f"&{crc32(f'{own} {partners}'.encode()):08x}"[:MARK_LENGTH]
    return own[: LONGEST_VERSION - MARK_LENGTH] + mark
