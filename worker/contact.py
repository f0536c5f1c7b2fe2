"""Checks new endpoints, and knocks on those that were out of reach."""

from django.db.models import QuerySet
from django.utils import timezone

from battle.agent import Unreachable
from bots.checkup import check_endpoint
from bots.endpoint import Endpoint
from ladder.agents import record_checkup, record_hello, record_unreachable
from ladder.models import Agent
from worker.claims import lease_end
from worker.match import Tools


def due_agents() -> QuerySet[Agent]:
    return Agent.objects.filter(contact_at__lte=timezone.now())


def claim_contacts(busy: list[int]) -> list[Agent]:
    """Moving `contact_at` on is the lease: if we die, the agent falls due again."""
    return [
        agent
        for agent in due_agents().exclude(pk__in=busy).order_by("contact_at")[:50]
        if due_agents().filter(pk=agent.pk).update(contact_at=lease_end())
    ]


def renew_contacts(agents: list[int]) -> None:
    checking = Agent.objects.filter(pk__in=agents, status=Agent.Status.CHECKING)
    checking.update(contact_at=lease_end())


async def contact(tools: Tools, agent: Agent) -> None:
    endpoint = Endpoint(tools.session, agent.url, agent.signing_secret)
    if agent.status == Agent.Status.CHECKING:
        ladder = await tools.database(agent.ladders.earliest, "pk")
        checkup = await check_endpoint(tools.simulator, endpoint, ladder.setup)
        await tools.database(record_checkup, agent.pk, agent.url, checkup)
        return
    try:
        hello = await endpoint.hello()
    except Unreachable as error:
        await tools.database(record_unreachable, agent.pk, str(error))
    else:
        await tools.database(record_hello, agent.pk, hello.version)
