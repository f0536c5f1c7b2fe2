"""Where each entrant stands in its schedule: playing, able to play more, or stopped, and why."""

from collections import Counter
from dataclasses import dataclass, replace
from math import hypot, inf
from typing import Literal, NamedTuple

from django.db.models import BooleanField, ExpressionWrapper, F

from pokeladder.battle.play.game import GAMES_IN_A_MATCH
from pokeladder.ladder.models import Agent, Entrant, Ladder, Match, competition_on
from pokeladder.ladder.scheduling.budget import Allowance, allowances, cost_kind, uncapped_matches
from pokeladder.ladder.scheduling.eligibility import fit_to_start, open_waits
from pokeladder.ladder.scheduling.placement import scheduled_matches
from pokeladder.rating.intervals import margin

# After this many, something is wrong on our side, and more matches would only spend more.
VOIDS_TO_STOP = 3

Stop = Literal["precision", "game_cap", "dollar_cap", "agent_game_cap", "no_cap", "voids", "anchor"]
OWNERS_CAPS = ("dollar_cap", "agent_game_cap")


@dataclass(frozen=True, slots=True)
class Progress:
    entrant: Entrant
    # Its unplayed matches: all of them, those of placement, those not yet begun, and those that
    # stand still for someone who is out of reach.
    unplayed: int
    placing: int
    queued: int
    waiting: int
    # Those of the last that wait for this one.
    held: int
    voids: int
    is_fit_to_start: bool
    allowance: Allowance | None
    # If the anchor is an entrant that plays no more, the ±N that it adds to every interval.
    anchor_margin: float
    # Those of its held matches that wait for a higher dollar cap.
    held_by_cap: int = 0

    @property
    def margin(self) -> float:
        low, high = self.entrant.low, self.entrant.high
        return inf if low is None or high is None else margin(low, high)

    @property
    def paid(self) -> bool:
        return cost_kind(self.entrant) != "free"

    @property
    def is_planned(self) -> bool:
        """Otherwise a competition says what it plays, and only its owner's caps can stop it."""
        competition = competition_on(self.entrant.ladder)
        return not competition or (competition.is_qualifying and not competition.is_round_robin)

    @property
    def limits(self) -> dict[Stop, float]:
        """How many more matches each limit lets it begin."""
        entrant, limits = self.entrant, dict[Stop, float]()
        if entrant.agent.is_reference:
            return limits
        if not self.placing and self.is_planned:
            left = (entrant.ladder.game_cap - entrant.games) // GAMES_IN_A_MATCH
            limits["game_cap"] = left - (self.unplayed - self.queued)
        if self.allowance:
            limits["dollar_cap"] = self.allowance.matches_in_dollars(entrant.pk)
            limits["agent_game_cap"] = self.allowance.matches_in_games(entrant.pk)
        if not self.is_planned:
            return limits
        if not self.placing:
            # A void match was paid for too.
            begun = self.unplayed - self.queued + self.voids
            limits["no_cap"] = uncapped_matches(entrant, entrant.ladder.best_of) - begun
        if not self.placing and self.voids >= VOIDS_TO_STOP:
            limits["voids"] = 0
        target = entrant.ladder.target_margin
        out_of_reach = self.anchor_margin > 0.8 * target
        if not self.placing and out_of_reach and self.margin <= hypot(self.anchor_margin, target):
            limits["anchor"] = 0
        return limits

    @property
    def matches_left(self) -> float:
        return min(self.limits.values(), default=inf) if self.is_fit_to_start else 0

    @property
    def can_play_on(self) -> bool:
        """Whether it may be given matches after placement."""
        return self.matches_left >= 1 and (self.entrant.agent.is_reference or not self.placing)

    @property
    def stopped(self) -> Stop | None:
        """Never while a match is moving: the short ones end first, and are no fair sample."""
        entrant = self.entrant
        is_out = entrant.agent.is_reference or entrant.superseded or entrant.retired
        # The allowance is read later, and may know of a match that has been claimed since.
        just_claimed = self.allowance and entrant.pk in self.allowance.playing
        if self.held_by_cap and self.held_by_cap == self.unplayed - self.queued and not is_out:
            return "dollar_cap"
        if self.unplayed > self.queued or just_claimed or is_out:
            return None
        if not self.unplayed and self.margin <= self.entrant.ladder.target_margin:
            return "precision"
        return next((limit for limit, left in self.limits.items() if left < 1), None)


def progress(ladder: Ladder) -> dict[int, Progress]:
    unplayed, placing, queued, waiting = (Counter[int]() for _ in range(4))
    # Read before the totals, so that a match that ends meanwhile counts twice and not never.
    matches = scheduled_matches().filter(ladder=ladder)
    waits = list(open_waits().filter(entrant__ladder=ladder).annotate(state=F("match__state")))
    waited_for = {wait.match_id for wait in waits}
    held = Counter(wait.entrant_id for wait in waits if not wait.rival_is_busy)
    held_by_cap = Counter(
        w.entrant_id for w in waits if w.needs_usd is not None and w.state == Match.State.WAITING
    )
    for pk, *pair, planned, begun, state in matches.values_list(
        "pk", "first", "second", "planned", "begun", "state"
    ):
        unplayed.update(pair)
        placing.update(() if planned else pair)
        queued.update(pair if state == Match.State.QUEUED and not begun else ())
        waiting.update(pair if pk in waited_for else ())
    void = ladder.matches.filter(state=Match.State.VOID).values_list("first", "second")
    voids = Counter(entrant for pair in void for entrant in pair)
    left = allowances(Agent.objects.filter(ladders=ladder))
    entrants = ladder.entrants.select_related(
        "agent__owner", "agent__partner", "backend", "partner_backend"
    )
    found = {
        e.pk: Progress(
            e,
            unplayed[e.pk],
            placing[e.pk],
            queued[e.pk],
            waiting[e.pk],
            held[e.pk],
            voids[e.pk],
            e.is_fit,
            left.get(e.agent_id),
            0,
            held_by_cap[e.pk],
        )
        for e in entrants.annotate(is_fit=ExpressionWrapper(fit_to_start(), BooleanField()))
    }
    anchor = found.get(ladder.anchor_id or 0)
    if not anchor or anchor.can_play_on or anchor.placing:
        return found
    bots = (one.margin for one in found.values() if one.entrant.agent.is_reference)
    shared = min(bots, default=0)
    return {pk: replace(one, anchor_margin=shared) for pk, one in found.items()}


class Due(NamedTuple):
    first: int
    second: int
    planned: bool
    pk: int


def matches_due(ladder: Ladder, entrants: dict[int, Progress]) -> list[Due]:
    """The scheduled matches that owners' caps leave room for."""
    room = {
        pk: 0 if one.stopped in OWNERS_CAPS else one.allowance.matches_in_games(pk)
        for pk, one in entrants.items()
        if one.allowance
    }
    columns = ("planned", "deal", "pk", "first", "second", "begun", "state")
    matches, due = scheduled_matches().filter(ladder=ladder).values_list(*columns), []
    # In about the order in which they are claimed.
    for planned, _, match, first, second, begun, state in sorted(matches):
        if not begun and state == Match.State.QUEUED:
            if any(room.get(pk, inf) < 1 for pk in (first, second)):
                continue
            room |= {pk: room[pk] - 1 for pk in (first, second) if pk in room}
        due.append(Due(first, second, planned, match))
    return due
