"""Enters a language model, and swaps it for another."""

from contextlib import suppress

from django.db import transaction

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.agent import Refused
from pokeladder.bots.models.holds import worst_cost
from pokeladder.bots.models.pricing import is_priced
from pokeladder.bots.models.spec import ModelSpec, SettingError, check_key
from pokeladder.bots.remote.address_guard import Guard
from pokeladder.bots.remote.checkup import Checkup, Finding
from pokeladder.ladder.agents.keys import seal, unseal
from pokeladder.ladder.agents.lifecycle import record_checkup, request_check
from pokeladder.ladder.models import Agent, Backend
from pokeladder.ladder.scheduling.reserving import NO_KEY


def check_address(spec: ModelSpec) -> None:
    try:
        Guard.from_environment().check_url(spec.base_url)
    except UserError as error:
        raise SettingError("base_url", str(error)) from None


def check_cap(spec: ModelSpec, dollar_cap: float | None) -> None:
    if dollar_cap is not None and not is_priced(spec):
        raise SettingError(
            "dollar_cap",
            f"No price is known for {spec.model!r} at this provider, so a dollar cap could not be "
            "kept. Give its input and output prices, or use a game cap.",
        )


def choose_key(agent: Agent | None, spec: ModelSpec, typed: str) -> str:
    """The one typed; or else the agent's last for this very base URL, if it has one."""
    if agent and not typed.strip():
        for backend in agent.backends.order_by("-pk"):
            with suppress(Refused):
                typed = typed.strip() or unseal(backend.sealed_key, spec.base_url)
    return check_key(spec, typed)


def holds_key(backend: Backend, key: str) -> bool:
    with suppress(Refused):
        return unseal(backend.sealed_key, backend.spec.base_url) == key
    return False


@transaction.atomic
def remove_keys(agent: Agent) -> None:
    """Of every version. No call is made with one after the decisions under way."""
    if not agent.backend:
        raise UserError("Only a model has a stored key.")
    Agent.objects.select_for_update(no_key=True).get(pk=agent.pk)
    if agent.backends.exclude(sealed_key="").update(sealed_key=""):
        agent.backend.refresh_from_db()
        record_checkup(agent.pk, agent.address, Checkup([Finding("key", "failed", NO_KEY)]))


def adopt_new_harnesses() -> None:
    """After an upgrade that changes a harness, its agents become new entrants."""
    models = Agent.objects.filter(backend__isnull=False).exclude(closed=Agent.Closed.DELETED)
    for agent in models.select_related("backend"):
        if (old := agent.backend) and old.version != old.spec.version:
            with transaction.atomic(), suppress(Refused):
                request_check(agent)
                set_backend(agent, old.spec, unseal(old.sealed_key, old.spec.base_url))


@transaction.atomic
def set_backend(agent: Agent, spec: ModelSpec, key: str) -> Backend:
    """The agent's earlier backends stay, so that each plays out the matches that it has begun."""
    Agent.objects.select_for_update(no_key=True).get(pk=agent.pk)
    backend, _ = Backend.objects.get_or_create(agent=agent, version=spec.version)
    if backend.settings and backend.spec != spec:
        # Its prices have changed.
        backend.dearest_call_usd, backend.worst_call_usd = 0, worst_cost(spec)
    backend.settings = spec.model_dump(exclude_none=True)
    backend.metered &= spec.is_metered
    backend.save()
    same_place = agent.backends.filter(settings__base_url=spec.base_url)
    if not holds_key(backend, key):
        same_place.update(sealed_key=seal(key, spec.base_url))
    backend.refresh_from_db()
    agent.backend = backend
    agent.save(update_fields=["backend"])
    return backend
