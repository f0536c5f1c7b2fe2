"""Puts the situations to an entrant, one at a time, and stores each answer as it comes."""

import asyncio
from functools import partial

from django.db import Error as DatabaseError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from pokeladder.battle.play.agent import Player, Unreachable
from pokeladder.battle.play.asking import Decision, Outcome
from pokeladder.battle.situations.posing import dismiss, observe, pose
from pokeladder.battle.situations.suite import Sheets, Situation, select
from pokeladder.ladder.models import SituationAnswer, SituationRun
from pokeladder.ladder.scheduling.budget import record_unrated
from pokeladder.ladder.unrated import situations
from pokeladder.worker.jobs.context import Tools
from pokeladder.worker.jobs.players import bot_player, open_server, until_stopping
from pokeladder.worker.queue.claims import lease_end
from pokeladder.worker.store.billing import BilledJournal, Tab

FAILURES_TO_STOP = 3
UNANSWERED_TO_STOP = 10


def renew_runs(held: list[SituationRun]) -> None:
    for run in held:
        _held(run).update(held_until=lease_end())


def _held(run: SituationRun) -> QuerySet[SituationRun]:
    return SituationRun.objects.filter(pk=run.pk, attempt=run.attempt)


async def run_situations(tools: Tools, run: SituationRun) -> None:
    try:
        problem = await _ask_the_rest(tools, run)
    except Unreachable:
        problem = "The agent could not be reached."
    await tools.database(_end, run, problem)


async def _ask_the_rest(tools: Tools, run: SituationRun) -> str | None:
    """Gives the reason, if it stops short."""
    if run.failures >= FAILURES_TO_STOP:
        return "The ladder failed, through no fault of the agent."
    entrant, unanswered = run.entrant, list[str]()
    answered = await tools.database(situations.answers_of, run)
    agent, seconds = entrant.agent, entrant.ladder.rules.deadline_seconds
    server = None if agent.bot else await open_server(tools, agent, entrant.backend)
    for situation in (each for each in select() if each.id not in answered):
        if problem := await tools.database(_hindrance, run):
            return problem
        # Its owner may deploy another version meanwhile, whose answers are not this entrant's.
        if (
            server
            and not entrant.backend
            and (await server.hello()).version not in (None, entrant.version)
        ):
            return "The agent now runs another version."
        player = server.player(agent.name, None) if server else bot_player(agent, situation.format)
        decision = await _ask(tools, run, until_stopping(tools, player), situation, seconds)
        unanswered = [] if decision.source == "agent" else [*unanswered, situation.id]
        if len(unanswered) >= UNANSWERED_TO_STOP:
            # That is an outage more than an answer, so they are asked again on resuming.
            await tools.database(run.answers.filter(situation__in=unanswered).delete)
            return f"It gave no usable answer {UNANSWERED_TO_STOP} times in a row."
    return None


async def _ask(
    tools: Tools, run: SituationRun, player: Player, situation: Situation, seconds: float
) -> Decision:
    sheets: Sheets = "shown" if run.sheets == "shown" else "hidden"
    seen = (await observe(tools.simulator, situation, sheets))[situation.side]
    outcome = await pose(player, seen, seconds, _Journal(tools, run, situation))
    await dismiss(player, seen)
    return outcome.decision


def _hindrance(run: SituationRun) -> str | None:
    is_ours = _held(run).filter(state=SituationRun.State.RUNNING).exists()
    return situations.obstacle(run.entrant) if is_ours else "It was stopped."


class _Journal(BilledJournal):
    """Counts one answer's cost call by call, and stores it when it is whole."""

    def __init__(self, tools: Tools, run: SituationRun, situation: Situation) -> None:
        super().__init__()
        self._database, self._run, self._situation = tools.database, run, situation

    async def _write(self, side: str, number: int, outcome: Outcome, tab: Tab) -> None:
        def write() -> None:
            tab.settle(outcome, partial(record_unrated, self._run.entrant.agent_id))
            if not outcome.interrupted:
                _store(self._run, self._situation, outcome.decision)

        # It has been paid for, so it waits for the database.
        while True:
            try:
                return await self._database(write)
            except DatabaseError:
                await asyncio.sleep(1)


@transaction.atomic
def _store(run: SituationRun, situation: Situation, decision: Decision) -> None:
    """Even if another attempt has the run now: this answer was paid for, and the first stands."""
    stored = situations.DECISION.dump_json(decision, exclude_none=True).decode()
    answer = SituationAnswer(run_id=run.pk, situation=situation.id, decision=stored)
    SituationAnswer.objects.bulk_create([answer], ignore_conflicts=True)
    _held(run).update(failures=0)


def _end(run: SituationRun, problem: str | None) -> None:
    if problem:
        situations.stop(_held(run), problem)
    else:
        _held(run).update(state=SituationRun.State.FINISHED, problem="")
    _held(run).update(held_until=timezone.now())
