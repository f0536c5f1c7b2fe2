"""Enters an agent and changes it: for an owner within quotas and rates, for the operator freely."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError
from django.utils import timezone

from pokeladder.battle.base.errors import UserError
from pokeladder.bots.models.spec import ModelSpec
from pokeladder.bots.reference import REFERENCE_BOTS
from pokeladder.ladder.accounts.quotas import within_quotas
from pokeladder.ladder.accounts.rate_limits import spend
from pokeladder.ladder.agents.backends import check_cap, set_backend
from pokeladder.ladder.agents.lifecycle import request_check
from pokeladder.ladder.agents.partners import check_team, find_partner
from pokeladder.ladder.agents.proof import keep_proof_out_of, proof_token
from pokeladder.ladder.models import LONGEST_NAME, Agent, Ladder

# A model's settings, and the key for their base URL.
KeyedModel = tuple[ModelSpec, str]
# `draw` is a result in results tables; the rest are kept for built-in agents.
RESERVED_NAMES = frozenset({"draw", *REFERENCE_BOTS})
# Begins with a letter or a digit, so that no spreadsheet takes it for a formula.
NAME = re.compile(r"[^\W_][\w .+()-]*")


def clean_name(typed: str) -> str:
    name = " ".join(unicodedata.normalize("NFKC", typed).split())
    if not NAME.fullmatch(name) or len(name) > LONGEST_NAME:
        raise UserError(
            f"A name is up to {LONGEST_NAME} letters, digits, spaces and _ . + - ( ), "
            "and begins with a letter or a digit."
        )
    if name.casefold() in RESERVED_NAMES:
        raise UserError(f"The name {name!r} is reserved. Choose another.")
    return name


def register(
    name: str,
    ladders: Iterable[Ladder],
    *,
    owner: User | None = None,
    model: KeyedModel | None = None,
    partner: str = "",
    **fields: Any,
) -> Agent:
    """It becomes an entrant once it has passed a check, which a worker will make."""
    agent = Agent(name=clean_name(name), owner=owner, contact_at=timezone.now(), **fields)
    agent.name_key, agent.proof = agent.name.casefold(), proof_token(owner) if owner else ""
    with within_quotas(owner):
        if owner:
            spend("registrations", str(owner.pk))
        agent.partner = find_partner(partner, agent.owner_id)
        try:
            agent.save()
        except IntegrityError:
            raise UserError(f"An agent called {agent.name!r} is already registered.") from None
        _complete(agent, ladders, model)
    return agent


def change(
    registered: Agent,
    fields: Mapping[str, Any],
    *,
    ladders: Iterable[Ladder] = (),
    model: KeyedModel | None = None,
    check: bool = False,
    by_operator: bool = False,
) -> Agent:
    """A new URL, model or key is checked whether or not `check` asks for it."""
    owner = None if by_operator else registered.owner
    with within_quotas(owner):
        agent = Agent.objects.select_for_update(no_key=True).get(pk=registered.pk)
        checked = agent.address
        for name, value in fields.items():
            setattr(agent, name, value)
        agent.save(update_fields=list(fields))
        _complete(agent, ladders, model)
        if check or agent.address != checked:
            if owner:
                spend("checks", str(owner.pk))
            request_check(agent)
    return agent


def _complete(agent: Agent, ladders: Iterable[Ladder], model: KeyedModel | None) -> None:
    """Adds these, and refuses an agent whose parts do not go together."""
    agent.ladders.add(*ladders)
    keep_proof_out_of(agent.url, agent.proof)
    if model:
        set_backend(agent, *model)
    if agent.backend:
        check_cap(agent.backend.spec, agent.dollar_cap)
    check_team(agent, agent.ladders.all())
