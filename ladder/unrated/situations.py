"""An entrant's runs of the situations on the site."""

from math import inf

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from pydantic import TypeAdapter

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.asking import Decision
from pokeladder.battle.showdown import engines
from pokeladder.battle.situations.suite import SUITE_ENGINE, Sheets, edition
from pokeladder.ladder.models import Agent, Entrant, SituationRun
from pokeladder.ladder.scheduling.budget import allowances, cost_kind
from pokeladder.ladder.scheduling.eligibility import fit_to_start

DECISION = TypeAdapter(Decision)
CAP_IS_SPENT = "The agent's dollar cap is spent, or is needed for its games under way."


def runs() -> QuerySet[SituationRun]:
    return SituationRun.objects.filter(edition=edition())


def under_way() -> QuerySet[SituationRun]:
    return runs().filter(state=SituationRun.State.RUNNING)


def due() -> QuerySet[SituationRun]:
    runs = under_way().filter(held_until__lte=timezone.now())
    return runs if SUITE_ENGINE in engines.installed() else runs.none()


def answers_of(run: SituationRun) -> dict[str, Decision]:
    stored = run.answers.values_list("situation", "decision")
    return {situation: DECISION.validate_json(decision) for situation, decision in stored}


def may_start(entrant: Entrant, user_id: int | None) -> bool:
    """A reference bot is free, and has no owner to ask."""
    return user_id is not None and (entrant.agent.is_reference or entrant.agent.owner_id == user_id)


def obstacle(entrant: Entrant) -> str | None:
    """Why it cannot be asked now. Anyone may read this."""
    if entrant.agent.partner_id or entrant.ladder.rules.is_2v2:
        return "The situations are of singles and doubles, and this entrant plays 2v2."
    if entrant.agent.is_inbound:
        return "An agent that connects to us plays only whole games here."
    if not Entrant.objects.filter(fit_to_start(), pk=entrant.pk).exists():
        return "The entrant is paused, retired, out of reach or replaced, or has held matches."
    left = allowances(Agent.objects.filter(pk=entrant.agent_id)).get(entrant.agent_id)
    if left and left.dollars <= 0:
        return CAP_IS_SPENT
    if (not left or left.dollars == inf) and _costs_money(entrant):
        return f"{entrant.agent} costs money. Set a dollar cap for it first."
    if left and left.games < 1 and left.dollars == inf and _may_cost_money(entrant):
        return "The model has no dollar cap, and has reached its game cap."
    return None


def _may_cost_money(entrant: Entrant) -> bool:
    backend = entrant.backend
    return bool(backend and backend.spec.output_price != 0 and cost_kind(entrant) != "free")


def _costs_money(entrant: Entrant) -> bool:
    """Before its first game, only its checks and its situations can show that."""
    kind = cost_kind(entrant)
    paid_unrated = Agent.objects.filter(pk=entrant.agent_id, checks_usd__gt=0)
    return kind == "paid" or (kind == "unknown" and paid_unrated.exists())


@transaction.atomic
def start(entrant: Entrant, sheets: Sheets) -> SituationRun:
    """Or resumes. Each version answers each situation once."""
    agent = Agent.objects.select_for_update(no_key=True).get(pk=entrant.agent_id)
    if problem := obstacle(entrant):
        raise UserError(problem)
    if under_way().filter(entrant__agent=agent).exclude(entrant=entrant, sheets=sheets).exists():
        raise UserError(f"{agent} has another run under way. Wait for that, or stop it.")
    run, _ = SituationRun.objects.get_or_create(entrant=entrant, sheets=sheets, edition=edition())
    stopped = runs().filter(pk=run.pk, state=SituationRun.State.STOPPED)
    stopped.update(state=SituationRun.State.RUNNING, failures=0, problem="")
    return run


def stop(which: QuerySet[SituationRun], problem: str) -> None:
    running = which.filter(state=SituationRun.State.RUNNING)
    running.update(state=SituationRun.State.STOPPED, problem=problem)
