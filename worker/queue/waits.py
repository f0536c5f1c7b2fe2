"""Matches that stand still for an entrant. Its wait lasts until the match moves again."""

from collections import Counter
from datetime import timedelta
from math import inf

from django.db import transaction
from django.db.models import F, QuerySet, Sum
from django.utils import timezone

from pokeladder.battle.play.agent import Busy, Unreachable
from pokeladder.bots.models.holds import OverCap
from pokeladder.ladder.agents.lifecycle import record_unreachable
from pokeladder.ladder.competitions.attendance import LONGEST_OUTAGE, uncalled
from pokeladder.ladder.models import Agent, Entrant, Gateway, Match, Wait, competition_on
from pokeladder.ladder.scheduling.budget import dollars_left
from pokeladder.ladder.scheduling.eligibility import open_waits
from pokeladder.worker.queue.claims import matches_running, outsiders
from pokeladder.worker.queue.leases import MATCHES

LONGEST_WAIT_SECONDS = 24 * 3600
# A longer gap between two counts means that the ladder itself was down, which is nobody's wait.
LONGEST_GAP_SECONDS = 60
UNWATCHED_SECONDS = 120
SECONDS_SKIPPED = 3
KNOCK_AFTER = timedelta(seconds=5)


def wait_for(match: Match, entrant: Entrant, game_id: str, error: Unreachable) -> None:
    needs_usd = error.needed if isinstance(error, OverCap) else None
    # A model that has since been swapped out says nothing about the one that replaced it.
    if needs_usd is None and not _is_swapped_out(entrant):
        record_unreachable(entrant.agent_id, error)
    if not match.begun:
        # Nothing is at stake yet, so it just stays in the queue and no clock runs.
        put_back(match, [entrant])
        return
    with MATCHES.holding(match, state=Match.State.WAITING):
        _open(match).update(counted_at=None)
        # The broken-off exchange counts too, or an endpoint could stall a lost game for weeks.
        match.waits.create(
            entrant=entrant,
            game_id=game_id,
            seconds=error.seconds,
            excused=isinstance(error, Busy),
            needs_usd=needs_usd,
        )


def put_back(match: Match, at_fault: list[Entrant], seconds: float = 0) -> None:
    """A match that could not begin. In a competition, those at fault count as absent meanwhile."""
    if at_fault and competition_on(match.ladder):
        seconds = seconds or SECONDS_SKIPPED
        until = timezone.now() + timedelta(seconds=seconds)
        for entrant in at_fault:
            Entrant.objects.filter(pk=entrant.pk).update(skipped_until=until)
    MATCHES.release(match, seconds=seconds)


def count_greetings(match: Match, greetings: dict[Entrant, float]) -> None:
    """Adds the seconds that each took to answer hello. Only a decision ends its wait."""
    for entrant, seconds in greetings.items():
        _open(match).filter(entrant=entrant).update(
            seconds=F("seconds") + seconds, rival_is_busy=False
        )


def end_waits(moved: set[tuple[int, int]]) -> None:
    """Is given the match and the entrant of each decision that has been made."""
    waits = open_waits().filter(match__in={match for match, _ in moved})
    ended = [wait.pk for wait in waits if (wait.match_id, wait.entrant_id) in moved]
    Wait.objects.filter(pk__in=ended).update(counted_at=None)


def seconds_waited(game_id: str, match: Match, seats: dict[str, Entrant]) -> dict[str, float]:
    waits = list(match.waits.filter(game_id=game_id))
    return {
        side: sum(w.seconds for w in waits if w.entrant_id == e.pk) for side, e in seats.items()
    }


def _open(match: Match) -> QuerySet[Wait]:
    return open_waits().filter(match=match)


def _is_swapped_out(entrant: Entrant) -> bool:
    current = Agent.objects.filter(pk=entrant.agent_id, backend=entrant.backend_id)
    if entrant.partner_backend_id:
        current = current.filter(partner__backend=entrant.partner_backend_id)
    return entrant.backend_id is not None and not current.exists()


def count_waits() -> None:
    """Requeues each waiting match whose entrant is back, or has had all of its time."""
    under_way = list(open_waits().values_list("pk", "match"))
    running = matches_running() if under_way else Counter()
    for pk, match_id in under_way:
        with transaction.atomic():
            # The match first, as a worker locks them.
            match = Match.objects.select_for_update(no_key=True).get(pk=match_id)
            wait = Wait.objects.select_for_update().get(pk=pk)
            if wait.counted_at:
                _count(wait, match, (timezone.now() - wait.counted_at).total_seconds(), running)


def _count(wait: Wait, match: Match, gap: float, running: Counter[int]) -> None:
    agent, now = wait.entrant.agent, timezone.now()
    is_away = match.state == Match.State.WAITING
    # Once it is back, the match may still wait for it to have a place, but not for us or its rival.
    full = {
        entrant.pk
        for entrant in (match.entrants if match.state == Match.State.QUEUED else ())
        if any(running[member.pk] >= member.games_at_once for member in outsiders(entrant))
    }
    is_full = wait.entrant_id in full
    wait.rival_is_busy = bool(full) and not is_full
    # With no web process up, it has nowhere to come back to.
    is_shut_out = agent.is_inbound and not Gateway.objects.exists()
    # A competition's patience is short enough to run out while the lanes are down.
    if is_away and competition_on(match.ladder):
        is_shut_out |= Entrant.objects.filter(uncalled(now), pk=wait.entrant_id).exists()
    wait.seconds += (
        gap if (is_away or is_full) and not is_shut_out and 0 < gap <= LONGEST_GAP_SECONDS else 0
    )
    earlier = match.waits.filter(entrant=wait.entrant_id, excused=wait.excused).exclude(pk=wait.pk)
    waited = earlier.aggregate(total=Sum("seconds", default=0))["total"] + wait.seconds
    out_of_time = (is_away or is_full) and waited >= _longest(wait, match)
    wait.counted_at = now if match.state in Match.UNPLAYED and not out_of_time else None
    wait.save()
    if out_of_time or (is_away and _may_be_back(wait, agent)):
        Match.objects.filter(pk=match.pk).update(
            state=Match.State.QUEUED,
            held_until=now,
            given_up_by=wait.entrant_id if out_of_time else None,
        )
    elif is_away and wait.entrant.backend_id is None:
        # Whatever else has become of the agent, someone must keep knocking.
        Agent.objects.filter(pk=agent.pk, contact_at=None).update(contact_at=now + KNOCK_AFTER)


def _longest(wait: Wait, match: Match) -> float:
    """A provider's outage is nobody's fault, but a competition has to end."""
    if competition := competition_on(match.ladder):
        return LONGEST_OUTAGE.total_seconds() if wait.excused else competition.patience_seconds
    return inf if wait.excused else LONGEST_WAIT_SECONDS


def _may_be_back(wait: Wait, agent: Agent) -> bool:
    if agent.closed == Agent.Closed.DELETED:
        # It never will be, and its match has only to be forfeited.
        return True
    if wait.needs_usd is not None:
        return dollars_left(agent) >= wait.needs_usd
    if agent.answered_at and agent.answered_at > wait.began_at:
        return True
    # Nobody knocks on a model that is swapped out or not marked as away, so its game tries again.
    is_model = wait.entrant.backend_id is not None
    unwatched = is_model and (agent.status not in Agent.AWAY or _is_swapped_out(wait.entrant))
    return unwatched and wait.seconds >= UNWATCHED_SECONDS
