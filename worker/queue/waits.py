"""Matches that stand still because an entrant cannot be reached."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Sum
from django.utils import timezone

from pokeladder.battle.play.agent import Busy, Unreachable
from pokeladder.ladder.agents.lifecycle import record_unreachable
from pokeladder.ladder.models import Agent, Entrant, Match, Wait
from pokeladder.worker.queue.leases import MATCHES

LONGEST_WAIT_SECONDS = 24 * 3600
# A longer gap between two counts means that the ladder itself was down, which is nobody's wait.
LONGEST_GAP_SECONDS = 60
UNWATCHED_SECONDS = 120
KNOCK_AFTER = timedelta(seconds=5)


def wait_for(match: Match, entrant: Entrant, game_id: str, error: Unreachable) -> None:
    # A model that has since been swapped out says nothing about the one that replaced it.
    if not _is_swapped_out(entrant):
        record_unreachable(entrant.agent_id, error)
    if not match.begun:
        # Nothing is at stake yet, so it just stays in the queue and no clock runs.
        MATCHES.release(match)
        return
    with MATCHES.holding(match, state=Match.State.WAITING):
        # The broken-off exchange counts too, or an endpoint could stall a lost game for weeks.
        match.waits.create(
            entrant=entrant, game_id=game_id, seconds=error.seconds, excused=isinstance(error, Busy)
        )


def _is_swapped_out(entrant: Entrant) -> bool:
    current = Agent.objects.filter(pk=entrant.agent_id, backend=entrant.backend_id)
    if entrant.partner_backend_id:
        current = current.filter(partner__backend=entrant.partner_backend_id)
    return entrant.backend_id is not None and not current.exists()


def count_waits() -> None:
    """Requeues each waiting match whose entrant is back, or has had all of its time."""
    for pk in list(Wait.objects.filter(counted_at__isnull=False).values_list("pk", flat=True)):
        with transaction.atomic():
            wait = Wait.objects.select_for_update().get(pk=pk)
            if wait.counted_at:
                _count(wait, (timezone.now() - wait.counted_at).total_seconds())


def _count(wait: Wait, gap: float) -> None:
    wait.seconds += gap if 0 < gap <= LONGEST_GAP_SECONDS else 0
    earlier = Wait.objects.filter(match=wait.match_id, entrant=wait.entrant_id).exclude(pk=wait.pk)
    waited = earlier.filter(excused=False).aggregate(total=Sum("seconds", default=0))["total"]
    out_of_time = not wait.excused and waited + wait.seconds >= LONGEST_WAIT_SECONDS
    agent = Agent.objects.filter(pk=wait.entrant.agent_id)
    is_model = wait.entrant.backend_id is not None
    # Nobody knocks on a model that is swapped out or not marked as away, so its game tries again.
    unwatched = is_model and (
        _is_swapped_out(wait.entrant) or not agent.filter(status__in=Agent.AWAY).exists()
    )
    is_due = unwatched and wait.seconds >= UNWATCHED_SECONDS
    if out_of_time or is_due or agent.filter(answered_at__gt=wait.began_at).exists():
        wait.counted_at = None
        Match.objects.filter(pk=wait.match_id, state=Match.State.WAITING).update(
            state=Match.State.QUEUED,
            held_until=timezone.now(),
            given_up_by=wait.entrant_id if out_of_time else None,
        )
    else:
        wait.counted_at = timezone.now()
        # Whatever else has become of the agent, someone must keep knocking.
        if not is_model:
            agent.filter(contact_at=None).update(contact_at=timezone.now() + KNOCK_AFTER)
    wait.save()
