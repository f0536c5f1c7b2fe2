"""What an operator watches over. Nothing here reads a finished match or a game."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from pokeladder.ladder.models import Agent, Competition, Entrant, Ladder, Match
from pokeladder.ladder.reports.activity import Activity, agent_activity, pause_activity
from pokeladder.ladder.scheduling.eligibility import may_begin
from pokeladder.ladder.scheduling.placement import scheduled_matches
from pokeladder.ladder.scheduling.progress import matches_due, progress

STANDING_STILL = (*Agent.AWAY, Agent.Status.FAILED_CHECK, Agent.Status.TOO_MANY_VERSIONS)


@dataclass(frozen=True, slots=True)
class Queue:
    """One ladder's matches."""

    ladder: Ladder
    running: int
    queued: int
    # Not begun, and not to begin until an entrant is resumed, answers again or gets a higher cap.
    held: int
    waiting: int
    void: int


def queues() -> list[Queue]:
    unplayed = scheduled_matches()
    ladders = list(Ladder.objects.defer("teams"))
    queued = unplayed.filter(state=Match.State.QUEUED)
    due = [match.pk for ladder in ladders for match in matches_due(ladder, progress(ladder))]
    can_start = Q(begun=True) | (may_begin() & Q(pk__in=due))
    columns = [
        _by_ladder(matches)
        for matches in (
            unplayed.filter(state=Match.State.RUNNING),
            queued.filter(can_start),
            queued.exclude(can_start),
            unplayed.filter(state=Match.State.WAITING),
            void_matches(),
        )
    ]
    return [Queue(ladder, *(column[ladder.pk] for column in columns)) for ladder in ladders]


def _by_ladder(matches: QuerySet[Match]) -> Counter[int]:
    # Grouped by lane first, so that the queue's index is the one that helps.
    counts = Counter[int]()
    for _, ladder, count in matches.order_by().values_list("lane", "ladder").annotate(Count("pk")):
        counts[ladder] += count
    return counts


def void_matches() -> QuerySet[Match]:
    """Less those that a competition has gone on without."""
    past = Competition.objects.exclude(pk__in=Competition.objects.qualifying()).values("ladder")
    return Match.objects.filter(state=Match.State.VOID).exclude(ladder__in=past)


def requeue(matches: QuerySet[Match]) -> int:
    """Gives the void ones among them three more attempts, from where they stopped."""
    return matches.filter(pk__in=void_matches()).update(
        state=Match.State.QUEUED, failures_in_a_row=0, held_until=timezone.now()
    )


def stalled_entrants() -> QuerySet[Entrant]:
    stalled = Q(paused=True) | ~Q(operator_pause="") | Q(agent__status__in=STANDING_STILL)
    entrants = Entrant.objects.filter(stalled, superseded=False, retired=False)
    related = entrants.select_related("agent__owner", "agent__backend", "ladder")
    return related.defer("latencies", "ladder__teams").order_by("-agent__status_since", "pk")


def why_stalled(entrant: Entrant) -> Activity:
    if entrant.paused_by == "site":
        return Activity("bad", "Paused", f"It forfeited twice in a row. {entrant.last_fault}")
    if entrant.paused_by:
        return pause_activity(entrant)
    activity = agent_activity(entrant.agent)
    return Activity(activity.tone, activity.label, entrant.agent.problem or activity.detail)
