"""Claims the work that is not a match: a visitor's game, the situations, a checkup, a review."""

from typing import TypeVar

from django.db.models import QuerySet
from django.utils import timezone

from pokeladder.ladder.models import Agent, Exhibition, GameReview, Match, SituationRun
from pokeladder.ladder.unrated import reviews
from pokeladder.worker.queue.claims import matches_running
from pokeladder.worker.queue.leases import CHECKUPS, REVIEWS, Lease

Work = TypeVar("Work", Exhibition, SituationRun)
CHECKUPS_A_CLAIM = 50


def claim_unrated(lease: Lease[Work], due: QuerySet[Work], lane: str) -> list[Work]:
    # Asked several times a second, and most of the cost is in writing the wide query below.
    if not due.exists():
        return []
    related = due.select_related(
        "entrant__agent", "entrant__backend", "entrant__partner_backend", "entrant__ladder"
    )
    running = matches_running()

    def has_room(agent: Agent) -> bool:
        # Its place has been kept since it began, but matches begun before that may still fill it.
        is_free = bool(agent.bot) or running[agent.pk] < agent.games_at_once
        return is_free and Match.Lane.of(agent) == lane

    return lease.take(work for work in related if has_room(work.entrant.agent))


def claim_checkups(lane: str) -> list[Agent]:
    now = timezone.now()
    due = Agent.objects.filter(contact_at__lte=now, held_until__lte=now, closed="")
    if lane != Match.Lane.WAITING or not due.exists():
        return []
    related = due.select_related("backend", "partner__backend").order_by("contact_at")
    return CHECKUPS.take(related[:CHECKUPS_A_CLAIM])


def claim_review(lane: str) -> list[GameReview]:
    """One at a time for the whole site, and never in the lane that times agents."""
    if lane != Match.Lane.COMPUTING or not reviews.due().exists():
        return []
    is_busy = reviews.due().filter(held_until__gt=timezone.now()).exists()
    return [] if is_busy else REVIEWS.take(reviews.due()[:1])
