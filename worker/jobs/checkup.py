"""Checks new agents, and knocks on those that were out of reach."""

from django.db import transaction

from pokeladder.battle.base.errors import Shortage
from pokeladder.battle.play.agent import Unreachable
from pokeladder.battle.timing.stopwatch import Stopwatch
from pokeladder.bots.remote.checkup import Checkup, Finding
from pokeladder.ladder.agents import lifecycle
from pokeladder.ladder.models import Agent
from pokeladder.ladder.scheduling.budget import record_unrated
from pokeladder.worker.jobs.context import Context
from pokeladder.worker.jobs.players import blamed_on, kind_of
from pokeladder.worker.queue.leases import CHECKUPS

SECONDS_AFTER_A_STALL = 15


async def contact(context: Context, agent: Agent) -> None:
    # If we stood still meanwhile, a failure may be ours. Then the agent just falls due again.
    clock, database = Stopwatch(), context.database
    setup = (await database(agent.ladders.earliest, "pk")).setup
    if agent.status == Agent.Status.CHECKING:
        try:
            kind = kind_of(context, agent, agent.backend)
            checkup = await kind.check(context.session, context.simulator, setup)
        except Unreachable as error:
            checkup = Checkup([Finding("call", "failed", str(error))])
        except Shortage as shortage:
            await database(record_unrated, agent.pk, shortage.cost_usd)
            raise
        await database(_record, agent, checkup, checkup.passed or not clock.stalled)
    else:
        try:
            await _knock(context, agent, setup.rules.format)
        except Unreachable as error:
            if not clock.stalled:
                await database(lifecycle.record_unreachable, agent.pk, error)
    await database(CHECKUPS.release, agent, seconds=SECONDS_AFTER_A_STALL * bool(clock.stalled))


async def _knock(context: Context, agent: Agent, format_id: str) -> None:
    if partner := agent.partner:
        with blamed_on(partner):
            kind = kind_of(context, partner, partner.backend)
            await (await kind.connect(context.session, format_id)).hello()
    kind = kind_of(context, agent, agent.backend)
    hello = await (await kind.connect(context.session, format_id)).hello()
    if kind.hello_is_enough:
        await context.database(lifecycle.record_hello, agent.pk, hello.version)
    else:
        await context.database(lifecycle.try_model_again, agent.pk, agent.address)


@transaction.atomic
def _record(agent: Agent, checkup: Checkup, is_fair: bool) -> None:
    """Unless somebody else has given a verdict first. What it cost counts in any case."""
    status = Agent.objects.select_for_update(no_key=True).get(pk=agent.pk).status
    if is_fair and status == Agent.Status.CHECKING:
        lifecycle.record_checkup(agent.pk, agent.address, checkup)
    else:
        record_unrated(agent.pk, checkup.cost_usd)
