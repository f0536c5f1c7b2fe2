"""Checks new agents, and knocks on those that were out of reach."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from pokeladder.battle.play.agent import Unreachable
from pokeladder.battle.timing.stopwatch import Stopwatch
from pokeladder.bots.harnesses.checkup import check_model
from pokeladder.bots.harnesses.ownership import require_a_locked_server
from pokeladder.bots.remote.checkup import Checkup, Finding, check_endpoint
from pokeladder.ladder.agents.lifecycle import (
    record_checkup,
    record_hello,
    record_unreachable,
    try_model_again,
)
from pokeladder.ladder.agents.proof import required_proof
from pokeladder.ladder.models import Agent
from pokeladder.ladder.scheduling.budget import record_unrated
from pokeladder.worker.jobs.context import Tools
from pokeladder.worker.jobs.players import blamed_on, open_endpoint, open_model, open_server
from pokeladder.worker.queue.claims import lease_end


def due_agents() -> QuerySet[Agent]:
    return Agent.objects.filter(contact_at__lte=timezone.now())


def claim_contacts(busy: list[int]) -> list[Agent]:
    """Moving `contact_at` on is the lease: if we die, the agent falls due again."""
    # Mostly none is due, and this is much cheaper to write than the wide query below.
    if not due_agents().exists():
        return []
    due = (
        due_agents()
        .exclude(pk__in=busy)
        .select_related("backend", "partner__backend")
        .order_by("contact_at")
    )
    return [
        agent
        for agent in due[:50]
        if due_agents().filter(pk=agent.pk).update(contact_at=lease_end())
    ]


def renew_contacts(agents: list[int]) -> None:
    checking = Agent.objects.filter(pk__in=agents, status=Agent.Status.CHECKING)
    checking.update(contact_at=lease_end())


async def contact(tools: Tools, agent: Agent) -> None:
    # If we stood still meanwhile, a failure may be ours. Then the agent just falls due again.
    clock = Stopwatch()
    if agent.status == Agent.Status.CHECKING:
        checkup = await _check(tools, agent)
        await tools.database(_record, agent, checkup, checkup.passed or not clock.stalled)
        return
    try:
        if (partner := agent.partner) and not partner.bot:
            with blamed_on(partner):
                await (await open_server(tools, partner, partner.backend)).hello()
        if agent.backend:
            await (await open_model(tools, agent.backend)).hello()
            await tools.database(try_model_again, agent.pk, agent.address)
        else:
            hello = await open_endpoint(tools, agent).hello()
            await tools.database(record_hello, agent.pk, hello.version)
    except Unreachable as error:
        if not clock.stalled:
            await tools.database(record_unreachable, agent.pk, error)


@transaction.atomic
def _record(agent: Agent, checkup: Checkup, is_fair: bool) -> None:
    """Unless another worker has given its verdict first. What it cost counts in any case."""
    status = Agent.objects.select_for_update(no_key=True).get(pk=agent.pk).status
    if is_fair and status == Agent.Status.CHECKING:
        record_checkup(agent.pk, agent.address, checkup)
    else:
        record_unrated(agent.pk, checkup.cost_usd)


async def _check(tools: Tools, agent: Agent) -> Checkup:
    setup = (await tools.database(agent.ladders.earliest, "pk")).setup
    if not agent.backend:
        return await check_endpoint(tools.simulator, open_endpoint(tools, agent), setup)
    try:
        if required_proof(agent) and not agent.backend.spec.is_hosted:
            await require_a_locked_server(tools.session, agent.backend.spec)
        return await check_model(tools.simulator, await open_model(tools, agent.backend), setup)
    except Unreachable as error:
        return Checkup([Finding("call", "failed", str(error))])
