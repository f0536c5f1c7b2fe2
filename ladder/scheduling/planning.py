"""Queues the matches that come after placement, a few at a time, and forecasts the rest."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count, islice
from math import inf

from django.db import transaction
from django.db.models import F, IntegerField, Max, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce

from pokeladder.battle.play.game import GAMES_IN_A_MATCH
from pokeladder.ladder.models import Entrant, Ladder, Match
from pokeladder.ladder.results.fitting import alone, current_fit
from pokeladder.ladder.scheduling.budget import cost_kind
from pokeladder.ladder.scheduling.eligibility import (
    account_of,
    fit_to_start,
    may_begin,
    open_waits,
    unplanned_ladders,
)
from pokeladder.ladder.scheduling.placement import (
    ROUGH_RATING_MATCHES,
    is_costly,
    scheduled_matches,
)
from pokeladder.ladder.scheduling.progress import VOIDS_TO_STOP, Progress, progress
from pokeladder.rating.bradley_terry import Fit
from pokeladder.rating.pairing import Seat, calibrate, entrants_seat, matches_to_target, plan

MOST_MATCHES_IN_A_PLAN = 200
# Matches between two entrants take deals that nobody has seen, far down the ladder's list.
FIRST_FRESH_DEAL = 1_000_000
FEWEST_GAMES_TO_FORECAST = 6
# The most unplayed matches that a costly bot has on a ladder, and that bots have with each other.
COSTLY_BOTS_ROOM = 4
CALIBRATION_ROOM = 32


def plan_ladders() -> None:
    # Upkeep comes twice a second, so a ladder with nothing to do costs no query of its own.
    short = Entrant.objects.filter(
        fit_to_start(),
        agent__is_reference=False,
        high__gt=F("low") + 2 * F("ladder__target_margin"),
        wins__lt=F("ladder__game_cap") - F("losses") - F("draws") - 1,
    )
    planned = Match.objects.filter(state=Match.State.QUEUED, planned=True)
    active = Q(pk__in=short.values("ladder")) | Q(pk__in=planned.values("ladder"))
    for ladder in Ladder.objects.filter(active).exclude(pk__in=unplanned_ladders()).defer("teams"):
        with alone(ladder):
            plan_ladder(ladder)


def plan_ladder(ladder: Ladder) -> None:
    entrants = progress(ladder)
    stuck = [pk for pk, one in entrants.items() if one.queued and one.matches_left < 1]
    if _withdraw(ladder, stuck):
        entrants = progress(ladder)
    seats = {pk: _seat(one) for pk, one in entrants.items() if one.can_play_on}
    target, bots = ladder.target_margin, _references(entrants)
    # One that a cap has stopped still gains when its opponents become better known.
    wanting = {
        pk: one.paid
        for pk, one in entrants.items()
        if pk not in bots and one.is_fit_to_start and one.margin > target
    }
    if not wanting or not (fitted := current_fit(ladder)):
        return
    moving = scheduled_matches().filter(ladder=ladder).exclude(pk__in=open_waits().values("match"))
    # Sorted here: to sort them itself, SQLite would read every match that was ever played.
    rows = sorted(moving.values_list("first", "second", "deal", "planned"))
    unplayed = tuple((first, second) for first, second, *_ in rows)
    early = (pair for *pair, deal, planned in rows if deal < ROUGH_RATING_MATCHES and not planned)
    quick = {pk for pk in bots if pk in seats and not seats[pk].slow}
    if any(map(quick.issuperset, early)):
        # Nobody knows yet which bot is near whom, and paid games would go on foregone conclusions.
        seats = {pk: seat for pk, seat in seats.items() if not seat.paid}
    pairs = _plan(fitted, tuple(seats.items()), unplayed, target, bots, tuple(wanting.items()))
    if any(first in bots for first, _ in pairs) and _keep_going_void(ladder, bots):
        pairs = [pair for pair in pairs if pair[0] not in bots]
    _queue(ladder, [(entrants[one].entrant, entrants[other].entrant) for one, other in pairs])


def _keep_going_void(ladder: Ladder, bots: frozenset[int]) -> bool:
    void = ladder.matches.filter(state=Match.State.VOID).values_list("first", "planned")
    return sum(planned and first in bots for first, planned in void) >= VOIDS_TO_STOP


@lru_cache(8)
def _plan(
    fitted: Fit[int],
    seats: tuple[tuple[int, Seat], ...],
    unplayed: tuple[tuple[int, int], ...],
    target: float,
    unranked: frozenset[int],
    wanting: tuple[tuple[int, bool], ...],
) -> list[tuple[int, int]]:
    """Remembered, since upkeep asks twice a second and mostly nothing has changed."""
    planned = plan(fitted, dict(seats), unplayed, target, unranked)
    pairs = list(islice(planned, MOST_MATCHES_IN_A_PLAN))
    in_hand = [pair for pair in unplayed if unranked.issuperset(pair)]
    busy = {pk for pair in (*unplayed, *pairs) for pk in pair}
    # A costly bot plays other bots a match at a time, and only while no entrant needs it.
    bots = {
        pk: replace(seat, room=pk not in busy) if seat.slow else seat
        for pk, seat in seats
        if pk in unranked
    }
    between_bots = calibrate(fitted, bots, dict(wanting), [*unplayed, *pairs])
    room = max(CALIBRATION_ROOM - len(in_hand), 0)
    # The later entrant is the first, as in their opening matches.
    return pairs + [(max(pair), min(pair)) for pair in islice(between_bots, room)]


def _references(entrants: dict[int, Progress]) -> frozenset[int]:
    return frozenset(pk for pk, one in entrants.items() if one.entrant.agent.is_reference)


def _seat(one: Progress) -> Seat:
    if is_costly(one.entrant):
        return Seat(one.margin, COSTLY_BOTS_ROOM - one.unplayed + one.waiting, 0, slow=True)
    if one.entrant.agent.is_reference:
        return Seat(one.margin, inf, 0)
    seat = entrants_seat(
        one.margin,
        one.entrant.games,
        one.entrant.agent.games_at_once,
        one.unplayed - one.waiting,
        one.matches_left - one.queued,
        one.paid,
    )
    return replace(seat, account=account_of(one.entrant))


def _withdraw(ladder: Ladder, entrants: list[int]) -> bool:
    """Frees the opponents of those who cannot play. Placement waits for them instead."""
    involved = Q(first__in=entrants) | Q(second__in=entrants) | ~may_begin()
    idle = ladder.matches.filter(involved, planned=True, begun=False, state=Match.State.QUEUED)
    if not idle.exists():
        return False
    with transaction.atomic():
        # PostgreSQL cannot lock across the outer join to an agent's partner.
        unclaimed = idle.select_for_update(skip_locked=True, of=["self"])
        Match.objects.filter(pk__in=list(unclaimed.values_list("pk", flat=True))).delete()
    return True


def _queue(ladder: Ladder, pairs: list[tuple[Entrant, Entrant]]) -> None:
    if not pairs:
        return
    with transaction.atomic():
        # If another process has planned since we looked, its plan stands.
        unplanned = Ladder.objects.filter(pk=ladder.pk, plans=ladder.plans)
        if not unplanned.update(plans=F("plans") + 1):
            return
        matches = (
            Match(
                ladder=ladder,
                first=first,
                second=second,
                deal=deal,
                lane=Match.Lane.of(first.agent, second.agent),
                planned=True,
            )
            for (first, second), deal in zip(pairs, _next_deals(ladder, pairs), strict=True)
        )
        # Another process may have just given a costly bot the same deal, for its first rating.
        Match.objects.bulk_create(matches, ignore_conflicts=True)


def _next_deals(ladder: Ladder, pairs: list[tuple[Entrant, Entrant]]) -> list[int]:
    """Against a bot, the pair's next deal; between two entrants, a fresh one."""

    def last_deal(bot: int) -> Coalesce:
        deals = Match.objects.filter(first=OuterRef("pk"), second=bot).order_by("-deal")
        return Coalesce(Subquery(deals.values("deal")[:1]), -1, output_field=IntegerField())

    bots = sorted({second.pk for _, second in pairs if second.agent.is_reference})
    rows = Entrant.objects.filter(pk__in={first.pk for first, _ in pairs}).values_list(
        "pk", *map(last_deal, bots)
    )
    against_bots = {
        (pk, bot): count(last + 1)
        for pk, *lasts in rows
        for bot, last in zip(bots, lasts, strict=True)
    }
    seen = ladder.matches.filter(deal__gte=FIRST_FRESH_DEAL)
    fresh = count(seen.aggregate(last=Max("deal", default=FIRST_FRESH_DEAL - 1))["last"] + 1)
    return [next(against_bots.get((first.pk, second.pk), fresh)) for first, second in pairs]


@dataclass(frozen=True, slots=True)
class Forecast:
    """What it would take to reach the ladder's target, whatever the caps."""

    games: int
    # None is unknown.
    dollars: float | None
    beyond_game_cap: bool


def forecast(entrant: Entrant, entrants: dict[int, Progress]) -> Forecast | None:
    """None if it is too early to say, or if there is nothing left to reach."""
    ladder, own = entrant.ladder, entrants[entrant.pk]
    wanted = not (entrant.agent.is_reference or entrant.superseded or entrant.retired)
    if not wanted or not own.is_planned or entrant.games < FEWEST_GAMES_TO_FORECAST:
        return None
    fitted = current_fit(ladder) if ladder.target_margin < own.margin < inf else None
    if not fitted or entrant.pk not in fitted.index:
        return None
    account = account_of(entrant)
    opponents = {
        pk: other.paid
        for pk, other in entrants.items()
        if other.can_play_on and (account is None or account_of(other.entrant) != account)
    }
    placement = scheduled_matches().filter(ladder=ladder, planned=False)
    matches = matches_to_target(
        fitted,
        entrant.pk,
        own.margin,
        opponents,
        ladder.target_margin,
        _references(entrants),
        [bot for first, bot in placement.values_list("first", "second") if first == entrant.pk],
        own.paid,
        [pk for pk, other in entrants.items() if is_costly(other.entrant)],
    )
    if matches is None:
        return None
    games = GAMES_IN_A_MATCH * matches
    # Calls that reported no cost count against a cap, and tell nothing of what a game costs.
    is_unknown = cost_kind(entrant) == "unknown" or (entrant.spent_usd and not entrant.cost_usd)
    dollars = None if is_unknown else games * entrant.cost_usd / entrant.games
    return Forecast(games, dollars, entrant.games + games > ladder.game_cap)
