"""What an agent has spent, and how many more matches its owner's caps allow.

The caps are the agent's, across its versions and ladders. Spending is counted answer by answer, so
it includes games under way and matches that went void.
"""

from collections import Counter
from dataclasses import dataclass, field
from math import floor, inf
from typing import Literal

from django.db.models import F, Q, QuerySet, Sum

from pokeladder.battle.play.game import GAMES_IN_A_MATCH
from pokeladder.bots.models.holds import CRUMB_USD
from pokeladder.ladder.models import Agent, Entrant, Exhibition, Match

# An entrant that may cost money plays this many before its owner has to set a cap.
GAMES_WITHOUT_A_CAP = 40
# An agent is free if at least this share of its answers said that they cost nothing.
FREE_SHARE = 0.95
# By harness: how many calls' worst cost is set aside for a decision. Prompts grow, and calls fail.
CALLS_SET_ASIDE = {"plain": 3, "hybrid": 3, "trainer": 8}
# What a model's first match is expected to take.
CALLS_A_DECISION = {"plain": 1, "hybrid": 1, "trainer": 3}
DECISIONS_A_GAME = 32
# A model that runs out of money in a match may forfeit it, so there must be room for a long one.
LONG_MATCH = 2


def cost_kind(entrant: Entrant) -> Literal["free", "paid", "unknown"]:
    if entrant.agent.bot:
        return "free"
    if entrant.spent_usd:
        return "paid"
    answered = entrant.decisions - entrant.autopilots
    return "free" if entrant.priced_decisions >= max(1, FREE_SHARE * answered) else "unknown"


def lacks_a_cap(entrant: Entrant) -> bool:
    """Whether playing past its first games could spend money that its owner has not agreed to."""
    agent, kind = entrant.agent, cost_kind(entrant)
    capped = agent.game_cap is not None or (kind == "paid" and agent.dollar_cap is not None)
    return kind != "free" and not capped


def longest_match(best_of: int | None) -> int:
    """In games."""
    return GAMES_IN_A_MATCH * (best_of or 1)


def uncapped_matches(entrant: Entrant, best_of: int | None) -> float:
    """How many more it may finish before it needs a cap."""
    left = (GAMES_WITHOUT_A_CAP - entrant.games - entrant.later_games) // longest_match(best_of)
    return left if lacks_a_cap(entrant) else inf


def record_spending(entrant_id: int, dollars: float) -> None:
    Entrant.objects.filter(pk=entrant_id).update(spent_usd=F("spent_usd") + dollars)


def record_unrated(agent_id: int, dollars: float) -> None:
    Agent.objects.filter(pk=agent_id).update(checks_usd=F("checks_usd") + dollars)


def visitors_games(exhibitions: QuerySet[Exhibition]) -> QuerySet[Exhibition]:
    """Those that count against a game cap: the visitor did more than leave at once."""
    return exhibitions.filter(ended=True, answered__gt=1)


def spent(agent: Agent) -> float:
    total: float = agent.entrants.aggregate(total=Sum("spent_usd", default=0))["total"]
    return total + agent.checks_usd


def dollars_left(agent: Agent) -> float:
    """What a call could still spend."""
    return inf if agent.dollar_cap is None else agent.dollar_cap - spent(agent) - agent.reserved_usd


@dataclass
class Allowance:
    """What is left of one agent's caps once its matches under way have been played."""

    dollars: float
    games: float
    # By entrant; None until it has finished a match.
    match_costs: dict[int, float | None]
    # By a model's entrant that has finished none: what its calls so far suggest.
    guesses: dict[int, float] = field(default_factory=dict)
    under_way: int = 0
    # Whether a match is under way whose cost cannot be foreseen.
    blind: bool = False
    # The entrants that had a match under way when this was read.
    playing: set[int] = field(default_factory=set)
    # By entrant: the most games that a match may take. With sets, that is more than two.
    match_games: dict[int, int] = field(default_factory=dict)

    def matches_left(self, entrant_id: int) -> float:
        return min(self.matches_in_dollars(entrant_id), self.matches_in_games(entrant_id))

    def matches_in_games(self, entrant_id: int) -> float:
        return inf if self.games == inf else max(self.games // self._longest(entrant_id), 0)

    def _longest(self, entrant_id: int) -> int:
        return self.match_games.get(entrant_id, GAMES_IN_A_MATCH)

    def matches_in_dollars(self, entrant_id: int) -> float:
        if self.dollars == inf:
            return inf
        cost = self.match_costs.get(entrant_id)
        if self.dollars <= 0 or self.blind:
            return 0
        if cost is None:
            # Without a guess, its other versions and ladders are the only guide.
            dearest = max(filter(None, self.match_costs.values()), default=0)
            return (
                0 if self.under_way or self.guesses.get(entrant_id, dearest) > self.dollars else 1
            )
        return floor((self.dollars + CRUMB_USD) / max(cost, CRUMB_USD))

    def booked(self, entrant_id: int) -> float:
        """What each of its matches under way takes from `dollars`."""
        return self.match_costs.get(entrant_id) or self.guesses.get(entrant_id, 0)

    def take(self, entrant_id: int) -> None:
        self.dollars -= self.booked(entrant_id)
        self.games -= self._longest(entrant_id)
        self.under_way += 1
        self.blind |= self.match_costs.get(entrant_id) is None


def allowances(agents: QuerySet[Agent]) -> dict[int, Allowance]:
    """By agent, for those that have a cap."""
    capped = agents.filter(Q(dollar_cap__isnull=False) | Q(game_cap__isnull=False))
    found = {
        pk: Allowance(
            inf if dollars is None else dollars - unrated, inf if games is None else games, {}
        )
        for pk, dollars, games, unrated in capped.values_list(
            "pk", "dollar_cap", "game_cap", F("checks_usd") + F("reserved_usd")
        )
    }
    if not found:
        return {}
    # Read before the totals, so that a match that ends meanwhile counts twice and not never.
    under_way = matches_under_way()
    playing = set(under_way)
    visitors = Exhibition.objects.filter(entrant__agent__in=found)
    # A visitor's game is allowed for as a whole match until it has ended.
    under_way.update(visitors.filter(ended=False).values_list("entrant", flat=True))
    visited = Counter(visitors_games(visitors).values_list("entrant", flat=True))
    entrants = Entrant.objects.filter(agent__in=found).select_related("backend", "partner_backend")
    entrants = entrants.annotate(turn_cap=F("ladder__turn_cap"), best_of=F("ladder__best_of"))
    for entrant in entrants.defer("latencies"):
        allowance = found[entrant.agent_id]
        allowance.dollars -= entrant.spent_usd
        allowance.games -= entrant.all_games + visited[entrant.pk]
        longest = allowance.match_games[entrant.pk] = longest_match(entrant.best_of)
        # What the unfinished have spent counts too: the first to finish are the short, cheap ones.
        # Any set may go the distance, however short its earlier ones were.
        finished = entrant.all_games / longest
        allowance.match_costs[entrant.pk] = entrant.spent_usd / finished if finished else None
        if entrant.backend:
            _allow_for_a_model(allowance, entrant, entrant.turn_cap)
        if entrant.pk in playing:
            allowance.playing.add(entrant.pk)
        for _ in range(under_way[entrant.pk]):
            allowance.take(entrant.pk)
    return found


def _allow_for_a_model(allowance: Allowance, entrant: Entrant, turn_cap: int) -> None:
    models = [(b, b.settings["harness"]) for b in (entrant.backend, entrant.partner_backend) if b]
    set_aside = sum(CALLS_SET_ASIDE[harness] * b.worst_call_usd for b, harness in models)
    if (mean := allowance.match_costs[entrant.pk]) is not None:
        allowance.match_costs[entrant.pk] = LONG_MATCH * mean + set_aside
    elif set_aside:
        decision = sum(CALLS_A_DECISION[harness] * b.dearest_call_usd for b, harness in models)
        decisions = allowance.match_games[entrant.pk] * min(DECISIONS_A_GAME, turn_cap - 1)
        allowance.guesses[entrant.pk] = LONG_MATCH * decisions * decision + set_aside


def matches_under_way() -> Counter[int]:
    """By entrant."""
    started = Q(begun=True) | Q(state=Match.State.RUNNING)
    matches = Match.objects.filter(started, state__in=Match.UNPLAYED)
    return Counter(entrant for pair in matches.values_list("first", "second") for entrant in pair)
