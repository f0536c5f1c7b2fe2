"""Chooses the matches that a lane plays next, within each agent's limits."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from functools import reduce
from itertools import islice
from operator import or_

from django.db import transaction
from django.db.models import Case, F, Prefetch, Q, QuerySet, When
from django.utils import timezone

from pokeladder.battle.showdown import engines
from pokeladder.ladder.models import (
    Agent,
    Competition,
    Entrant,
    Exhibition,
    Ladder,
    Match,
    competition_on,
)
from pokeladder.ladder.scheduling.budget import (
    Allowance,
    allowances,
    matches_under_way,
    uncapped_matches,
)
from pokeladder.ladder.scheduling.eligibility import at_hand, is_a_fixture, may_begin, open_waits
from pokeladder.ladder.scheduling.placement import ROUGH_RATING_MATCHES
from pokeladder.ladder.unrated import situations
from pokeladder.worker.queue.leases import FAILURES_TO_GIVE_UP, MATCHES

SECONDS_AFTER_A_FAILURE = 2
CANDIDATES = 200
# A void match changes a competition's result, so it takes more than a few restarts to make one.
FAILURES_IN_A_COMPETITION = 10
SEATS = ("first__agent", "second__agent", "first__agent__partner", "second__agent__partner")
# Once the bots have a rough rating, their matches with each other give way to any entrant's.
CAN_WAIT = Case(
    When(first__agent__is_reference=True, deal__gte=ROUGH_RATING_MATCHES, then=1), default=0
)
VISITOR_PLACE_KEPT = timedelta(minutes=2)


def claimable(lane: str) -> QuerySet[Match]:
    queued = Match.objects.filter(
        Q(begun=True)
        | (may_begin() & at_hand("first__", is_free=True) & at_hand("second__", is_free=True)),
        state=Match.State.QUEUED,
        lane=lane,
        held_until__lte=timezone.now(),
        ladder__engine__in=engines.installed(),
    )
    queued = _within_caps(queued)
    if not Competition.objects.filter(stage__in=Competition.UNDER_WAY).exists():
        return queued
    # Or two agents that are busy elsewhere might never both be free.
    fixtures = Match.objects.filter(is_a_fixture(), may_begin(), state=Match.State.QUEUED)
    seated = _within_caps(fixtures.filter(lane=lane)).values_list(*SEATS).distinct()
    agents = Agent.objects.filter(pk__in={pk for seats in seated for pk in seats}, bot="")
    wanted = list(agents.values_list("pk", flat=True))
    return queued.filter(Q(begun=True) | is_a_fixture() | ~_seats_any(wanted))


def _within_caps(queued: QuerySet[Match]) -> QuerySet[Match]:
    agents = Q(pk__in=queued.values("first__agent")) | Q(pk__in=queued.values("second__agent"))
    capped = [
        entrant
        for allowance in allowances(Agent.objects.filter(agents)).values()
        for entrant in allowance.match_costs
        if allowance.matches_left(entrant) < 1
    ]
    return queued.exclude(Q(first__in=capped) | Q(second__in=capped), begun=False)


def claim(lane: str, most: int) -> list[Match]:
    """Placement first, by early deals so that a newcomer waits behind nobody; then the oldest."""
    if most < 1 or not Match.objects.filter(state=Match.State.QUEUED, lane=lane).exists():
        return []
    running, rated = _games_running(), matches_running()
    full = [agent.pk for agent, games in running.items() if games >= agent.games_at_once]
    full_of_matches = [agent.pk for agent in running if rated[agent.pk] >= agent.games_at_once]
    seated = Entrant.objects.select_related(
        "agent__partner", "backend", "partner_backend", "roster"
    ).defer("latencies")
    candidates = list(
        claimable(lane)
        # Or matches that cannot run could take the place of every candidate that can.
        .exclude(_seats_any(full) & ~is_a_fixture(), begun=False)
        .exclude(_seats_any(full_of_matches), given_up_by=None)
        # A few entrants fill most seats, and so each is read once.
        .prefetch_related(Prefetch("ladder", Ladder.objects.select_related("competition")))
        .prefetch_related(Prefetch("first", seated), Prefetch("second", seated))
        .order_by("-begun", CAN_WAIT, "planned", Case(When(planned=False, then="deal")), "pk")[
            : most if lane == Match.Lane.COMPUTING else CANDIDATES
        ]
    )
    if not any(_with_room(candidates, running, {})):
        return []
    with transaction.atomic():
        # Workers take turns at an agent, or together they could pass its limits.
        playing = {entrant.agent_id for match in candidates for entrant in match.entrants}
        agents = Agent.objects.filter(pk__in=playing, is_reference=False)
        list(agents.order_by("pk").select_for_update(no_key=True))
        chosen = islice(_with_room(candidates, _games_running(), allowances(agents)), most)
        # Bots need no greeting, so theirs begin here.
        return MATCHES.take(chosen, **({"begun": True} if lane == Match.Lane.COMPUTING else {}))


def _seats_any(agents: list[int]) -> Q:
    return reduce(or_, (Q(**{f"{seat}__in": agents}) for seat in SEATS))


def _with_room(
    candidates: list[Match], running: Counter[Agent], left: dict[int, Allowance]
) -> Iterator[Match]:
    """A match that cannot run takes no place from its other agent."""
    rated = matches_running()
    under_way = matches_under_way() if any(match.planned for match in candidates) else Counter()
    for match in candidates:
        agents = [a for e in match.entrants if e.pk != match.given_up_by_id for a in outsiders(e)]
        caps = [(left[e.agent_id], e.pk) for e in match.entrants if e.agent_id in left]
        if match.begun or (competition_on(match.ladder) and not match.planned):
            # No place is kept from it for unrated work, which its owner could make last for ever.
            may_run = all(rated[agent.pk] < agent.games_at_once for agent in agents)
        else:
            may_run = all(running[agent] < agent.games_at_once for agent in agents)
        if may_run and not match.begun:
            may_run = all(cap.matches_left(entrant) >= 1 for cap, entrant in caps)
            may_run &= not (match.planned and _is_out_of_date(match, under_way))
        if may_run:
            running.update(agents)
            rated.update(agent.pk for agent in agents)
            under_way.update(() if match.begun else (match.first_id, match.second_id))
            for cap, entrant in () if match.begun else caps:
                cap.take(entrant)
            yield match


def _is_out_of_date(match: Match, under_way: Counter[int]) -> bool:
    """Whether a cap has changed since it was planned. Upkeep will withdraw it."""
    entrants = [entrant for entrant in match.entrants if not entrant.agent.is_reference]
    return any(
        uncapped_matches(e, match.ladder.best_of) <= under_way[e.pk]
        or e.games >= match.ladder.game_cap
        for e in entrants
    )


def outsiders(entrant: Entrant) -> list[Agent]:
    """Those of its seats that have a limit on games at once."""
    return [agent for agent in (entrant.agent, entrant.agent.partner) if agent and not agent.bot]


def matches_running() -> Counter[int]:
    """By agent, in the waiting lane."""
    running = Match.objects.filter(state=Match.State.RUNNING, lane=Match.Lane.WAITING)
    return Counter(agent for seated in running.values_list(*SEATS) for agent in seated if agent)


def _games_running() -> Counter[Agent]:
    """With the places kept for resuming, the situations, and visitors who are not slow to move."""
    seats, lately = matches_running(), timezone.now() - VISITOR_PLACE_KEPT
    playing = Q(asked=F("answered")) | Q(touched_at__gt=lately)
    seats.update(
        Exhibition.objects.filter(playing, ended=False).values_list("entrant__agent", flat=True)
    )
    seats.update(situations.under_way().values_list("entrant__agent", flat=True))
    resuming = open_waits().filter(rival_is_busy=True, match__state=Match.State.QUEUED)
    seats.update(resuming.values_list("entrant__agent", flat=True))
    endpoints = Agent.objects.filter(pk__in=seats, bot="").only("games_at_once")
    return Counter({agent: seats[agent.pk] for agent in endpoints})


def not_taken_over(matches: list[Match]) -> list[Match]:
    """Of these, locked by `keep`: those whose leases have run out, but that nobody has claimed."""
    queued = Match.objects.filter(pk__in=[match.pk for match in matches], state=Match.State.QUEUED)
    attempts = dict(queued.values_list("pk", "attempt"))
    return [match for match in matches if attempts.get(match.pk) == match.attempt]


def fail(match: Match, reason: str) -> None:
    _fail(MATCHES.held(match), reason)


def recover_expired_leases() -> None:
    expired = Match.objects.filter(state=Match.State.RUNNING, held_until__lt=timezone.now())
    if expired.exists():
        _fail(expired, "Its worker stopped renewing the lease.")


@transaction.atomic
def _fail(matches: QuerySet[Match], reason: str) -> None:
    changes = {"failures_in_a_row": F("failures_in_a_row") + 1, "last_failure": reason}
    last_chances = matches.filter(failures_in_a_row__gte=FAILURES_TO_GIVE_UP - 1).exclude(
        ladder__in=Competition.objects.values("ladder"),
        failures_in_a_row__lt=FAILURES_IN_A_COMPETITION - 1,
    )
    last_chances.update(state=Match.State.VOID, **changes)
    retry_at = timezone.now() + timedelta(seconds=SECONDS_AFTER_A_FAILURE)
    matches.update(state=Match.State.QUEUED, held_until=retry_at, **changes)
