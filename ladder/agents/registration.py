"""What an owner does to an agent, on the site or through the API: within quotas and rates."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.contrib.auth.models import User

from pokeladder.bots.models.spec import ModelSpec
from pokeladder.ladder.accounts.quotas import within_quotas
from pokeladder.ladder.accounts.rate_limits import spend
from pokeladder.ladder.agents.backends import check_cap, set_backend
from pokeladder.ladder.agents.lifecycle import register, request_check
from pokeladder.ladder.agents.partners import check_partners_price, check_team, find_partner
from pokeladder.ladder.agents.proof import keep_proof_out_of
from pokeladder.ladder.models import Agent, Ladder

# A model's settings, and the key for their base URL.
KeyedModel = tuple[ModelSpec, str]


def enter(
    owner: User,
    name: str,
    ladders: Iterable[Ladder],
    *,
    model: KeyedModel | None = None,
    partner: str = "",
    **fields: Any,
) -> Agent:
    with within_quotas(owner):
        spend("registrations", str(owner.pk))
        agent = register(
            name, ladders, owner=owner, partner=find_partner(partner, owner.pk), **fields
        )
        keep_proof_out_of(agent.url, agent.proof)
        if model:
            check_cap(model[0], agent.dollar_cap)
            set_backend(agent, *model)
        check_team(agent, agent.ladders.all())
    return agent


def change(
    owned: Agent, fields: Mapping[str, Any], *, model: KeyedModel | None = None, check: bool = False
) -> None:
    """A new URL, model or key is checked whether or not `check` asks for it."""
    assert owned.owner
    with within_quotas(owned.owner):
        agent = Agent.objects.select_for_update(no_key=True).get(pk=owned.pk)
        checked = agent.address
        for name, value in fields.items():
            setattr(agent, name, value)
        agent.save(update_fields=list(fields))
        keep_proof_out_of(agent.url, agent.proof)
        if model:
            set_backend(agent, *model)
        if agent.backend:
            check_cap(agent.backend.spec, agent.dollar_cap)
        check_partners_price(agent)
        if check or agent.address != checked:
            spend("checks", str(owned.owner.pk))
            request_check(agent)
