"""Puts the situations to an entrant, one at a time, and stores each answer as it comes."""

from pokeladder.battle.play.agent import Player, Unreachable
from pokeladder.battle.play.asking import Decision
from pokeladder.battle.situations.posing import dismiss, observe, pose
from pokeladder.battle.situations.suite import Sheets, Situation, select
from pokeladder.bots.models.holds import OverCap
from pokeladder.ladder.agents.rosters import version_with
from pokeladder.ladder.models import SituationRun
from pokeladder.ladder.unrated import situations
from pokeladder.worker.jobs.context import Context
from pokeladder.worker.jobs.players import kind_of, until_stopping
from pokeladder.worker.queue.leases import FAILURES_TO_GIVE_UP, SITUATION_RUNS
from pokeladder.worker.store.answers import save_for_runs
from pokeladder.worker.store.journal import StoredJournal

UNANSWERED_TO_STOP = 10


async def run_situations(context: Context, run: SituationRun) -> None:
    try:
        problem = await _ask_the_rest(context, run)
    except OverCap:
        problem = situations.CAP_IS_SPENT
    except Unreachable:
        problem = "The agent could not be reached."
    await context.database(_end, run, problem)


async def _ask_the_rest(context: Context, run: SituationRun) -> str | None:
    """Gives the reason, if it stops short."""
    if run.failures >= FAILURES_TO_GIVE_UP:
        return "The ladder failed, through no fault of the agent."
    entrant, unanswered = run.entrant, list[str]()
    answered = await context.database(situations.answers_of, run)
    agent, seconds = entrant.agent, entrant.ladder.rules.deadline_seconds
    roster = await context.database(getattr, entrant, "roster")
    kind = kind_of(context, agent, entrant.backend)
    wanted = [situation for situation in select() if situation.id not in answered]
    connections = {f: await kind.connect(context.session, f) for f in {s.format for s in wanted}}
    for situation in wanted:
        if problem := await context.database(_hindrance, run):
            return problem
        connection = connections[situation.format]
        # Its owner may deploy another version meanwhile, whose answers are not this entrant's.
        version = (await connection.hello()).version if kind.names_its_version else None
        if version is not None and version_with(version, roster) != entrant.version:
            return "The agent now runs another version."
        player = connection.player(agent.name, None)
        decision = await _ask(context, run, until_stopping(context, player), situation, seconds)
        unanswered = [] if decision.source == "agent" else [*unanswered, situation.id]
        if len(unanswered) >= UNANSWERED_TO_STOP:
            # That is an outage more than an answer, so they are asked again on resuming.
            await context.database(run.answers.filter(situation__in=unanswered).delete)
            return f"It gave no usable answer {UNANSWERED_TO_STOP} times in a row."
    return None


async def _ask(
    context: Context, run: SituationRun, player: Player, situation: Situation, seconds: float
) -> Decision:
    sheets: Sheets = "shown" if run.sheets == "shown" else "hidden"
    seen = (await observe(context.simulator, situation, sheets))[situation.side]
    seats = {situation.side: run.entrant}
    journal = StoredJournal(context.answers, save_for_runs, run, situation.id, seats)
    outcome = await pose(player, seen, seconds, journal)
    await dismiss(player, seen)
    return outcome.decision


def _hindrance(run: SituationRun) -> str | None:
    is_ours = SITUATION_RUNS.held(run).filter(state=SituationRun.State.RUNNING).exists()
    return situations.obstacle(run.entrant) if is_ours else "It was stopped."


def _end(run: SituationRun, problem: str | None) -> None:
    if problem:
        situations.stop(SITUATION_RUNS.held(run), problem)
    else:
        SITUATION_RUNS.held(run).update(state=SituationRun.State.FINISHED, problem="")
    SITUATION_RUNS.release(run)
