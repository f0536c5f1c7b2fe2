"""Checks new agents, and knocks on those that were out of reach."""

from contextlib import aclosing
from dataclasses import replace

from django.db import transaction

from pokeladder.battle.base.errors import Shortage
from pokeladder.battle.play.agent import Refused, Unreachable
from pokeladder.battle.showdown import engines
from pokeladder.battle.timing.stopwatch import Stopwatch
from pokeladder.bots.inbound.seat import GatewayLost
from pokeladder.bots.remote.checkup import Checkup, Finding
from pokeladder.ladder.agents import lifecycle
from pokeladder.ladder.models import Agent, Ladder, Match
from pokeladder.ladder.scheduling.budget import record_unrated
from pokeladder.ladder.scheduling.eligibility import open_waits
from pokeladder.worker.jobs.context import Context
from pokeladder.worker.jobs.players import blamed_on, kind_of
from pokeladder.worker.queue.leases import CHECKUPS
from pokeladder.worker.store.reserving import within_its_cap

SECONDS_AFTER_A_STALL = 15
SECONDS_WITHOUT_AN_ENGINE = 15


async def contact(context: Context, agent: Agent) -> None:
    # If we stood still meanwhile, a failure may be ours. Then the agent just falls due again.
    clock, database = Stopwatch(), context.database
    ladders = await database(lifecycle.ladders_to_check, agent)
    if agent.needs_a_check:
        if not await _can_be_sampled(context, ladders[0]):
            # Another machine may have its engine, or this one may be given it.
            return await database(CHECKUPS.release, agent, seconds=SECONDS_WITHOUT_AN_ENGINE)
        checkups: dict[Ladder, Checkup] = {}
        for ladder in ladders:
            checkups[ladder] = await _check(context, agent, ladder)
            if not checkups[ladder].passed:
                break
        checkup = _joined(checkups) if len(ladders) > 1 else checkups[ladders[0]]
        if checkup.passed or not clock.stalled:
            await database(_record, agent, ladders, replace(checkup, cost_usd=0))
    else:
        try:
            await _knock(context, agent, await database(_format_awaited, agent, ladders))
        except GatewayLost:
            pass
        except Unreachable as error:
            if not clock.stalled:
                await database(lifecycle.record_unreachable, agent.pk, error)
    await database(CHECKUPS.release, agent, seconds=SECONDS_AFTER_A_STALL * bool(clock.stalled))


async def _can_be_sampled(context: Context, ladder: Ladder) -> bool:
    is_here = ladder.engine in engines.installed()
    return is_here or bool(await context.simulator.lookup("format", ladder.format))


async def _check(context: Context, agent: Agent, ladder: Ladder) -> Checkup:
    """Counts what it cost, whatever becomes of its verdict."""
    # With none of its ladders' engines here, a sample game on our pin still tries the agent.
    is_here = ladder.engine in engines.installed()
    simulator = await context.simulators.get(ladder.engine) if is_here else context.simulator
    setup = replace(ladder.setup, rules=replace(ladder.rules, engine=simulator.engine))
    async with within_its_cap(context.database, agent.pk, agent.backend):
        try:
            kind = kind_of(context, agent, agent.backend)
            checkup = await kind.check(context.session, simulator, setup)
        except Unreachable as error:
            failed = [Finding("call", "failed", str(error))]
            checkup = Checkup(failed, was_away=not isinstance(error, Refused))
        except Shortage as shortage:
            await context.database(record_unrated, agent.pk, shortage.cost_usd)
            raise
        await context.database(record_unrated, agent.pk, checkup.cost_usd)
    return checkup


def _joined(checkups: dict[Ladder, Checkup]) -> Checkup:
    """The last one's verdict. A finding names its ladder, unless it is the same on each."""
    everywhere = set.intersection(*(set(checkup.findings) for checkup in checkups.values()))
    findings = [
        finding
        if finding in everywhere and finding.step in ("hello", "usage")
        else replace(finding, message=f"{ladder.name}: {finding.message}")
        for ladder, checkup in checkups.items()
        for finding in checkup.findings
    ]
    return replace([*checkups.values()][-1], findings=list(dict.fromkeys(findings)))


def _format_awaited(agent: Agent, ladders: list[Ladder]) -> str:
    """A client may have come for one format, while its held match is in another."""
    held = open_waits().filter(entrant__agent=agent, match__state=Match.State.WAITING)
    awaited = list(held.values_list("match__ladder__format", flat=True))
    offered = list(agent.presences.values_list("format", flat=True))
    return [*(each for each in awaited if each in offered), *awaited, *offered, ladders[0].format][
        0
    ]


async def _knock(context: Context, agent: Agent, format_id: str) -> None:
    if partner := agent.partner:
        with blamed_on(partner):
            kind = kind_of(context, partner, partner.backend)
            await (await kind.connect(context.session, format_id)).hello()
    async with aclosing(kind_of(context, agent, agent.backend)) as kind:
        hello = await (await kind.connect(context.session, format_id)).hello()
    if kind.hello_is_enough:
        await context.database(lifecycle.record_hello, agent.pk, hello.version)
    else:
        await context.database(lifecycle.try_model_again, agent.pk, agent.address)


@transaction.atomic
def _record(agent: Agent, ladders: list[Ladder], checkup: Checkup) -> None:
    """Unless somebody else has given a verdict first, or it has entered another ladder since."""
    now = Agent.objects.select_for_update(no_key=True).get(pk=agent.pk)
    if now.needs_a_check and not now.closed and lifecycle.ladders_to_check(now) == ladders:
        lifecycle.record_checkup(agent.pk, agent.address, checkup)
