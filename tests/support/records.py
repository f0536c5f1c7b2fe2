"""Results for a ladder without playing for them: two real games, stored over and over."""

from dataclasses import replace

from django.db import transaction

from pokeladder.battle.base.usage import Usage
from pokeladder.battle.play.log import LoggedPlayer
from pokeladder.ladder.models import Match
from pokeladder.ladder.results.fitting import refit_stale_ladders
from pokeladder.ladder.results.totals import Played, store_games
from pokeladder.ladder.scheduling.budget import record_spending


def record_matches(real_games, entrant, wins, cost=None, latency_ms=1):
    """Finishes some of an entrant's matches. `cost` is a decision's, or a function of its place."""
    queued = Match.objects.filter(first=entrant, state="queued").order_by("pk")
    assert len(wins) <= len(queued), "it has too few matches queued"
    with transaction.atomic():
        for match, won in zip(queued, wins, strict=False):
            for number, seats in enumerate([match.entrants, match.entrants[::-1]], 1):
                game = real_games["p1" if won == (number == 1) else "p2"]
                log = replace(
                    game,
                    game_id=f"{match.key}-{number}",
                    match_id=match.key,
                    players=[
                        LoggedPlayer(side, e.agent.name, e.version or None)
                        for side, e in zip(("p1", "p2"), seats, strict=True)
                    ],
                    decisions=[
                        replace(d, usage=_usage(cost, i), latency_ms=latency_ms)
                        for i, d in enumerate(game.decisions)
                    ],
                )
                store_games([Played(match, number, log)])
                own = [d for d in log.decisions if d.side == f"p{number}" and d.source != "forced"]
                record_spending(entrant.pk, sum(d.usage.cost_usd for d in own if d.usage))
    refit_stale_ladders()
    return entrant


def _usage(cost, place):
    dollars = cost(place) if callable(cost) else cost
    return None if dollars is None else Usage(cost_usd=dollars)
