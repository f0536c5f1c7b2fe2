"""Stores games, and keeps the running totals that pages and refits read in their place."""

import zlib
from math import inf

from django.db import transaction
from django.db.models import F, Q, QuerySet

from battle.asking import Decision
from battle.log import GameLog, dump_log, parse_log
from battle.rules import CLOCKS, Clock
from ladder.latency import add_latencies
from ladder.models import AutopilotTurn, Broadcast, Entrant, Game, Ladder, Match, Pair

FORFEITS_TO_PAUSE = 2
MOST_MODELS_LISTED = 8


def store_game(match: Match, log: GameLog, p1: Entrant, p2: Entrant) -> None:
    Game.objects.create(
        id=log.game_id,
        match=match,
        ladder_id=match.ladder_id,
        p1=p1,
        p2=p2,
        winner=log.winner or "",
        end=log.end,
        turns=log.turns,
        compressed_log=zlib.compress(dump_log(log), 9),
    )


@transaction.atomic
def publish_match(match: Match) -> None:
    """Counts a match's games and makes them public, all at once."""
    # The ladder's lock guards its totals: they have no other writer.
    ladder = Ladder.objects.select_for_update(no_key=True).only("games").get(pk=match.ladder_id)
    entrants = Entrant.objects.select_for_update(no_key=True).order_by("pk")
    older, newer = entrants.filter(pk__in=[match.first_id, match.second_id])
    pair, _ = Pair.objects.get_or_create(ladder=ladder, entrant=older, opponent=newer)
    score_product = 1.0
    for game in match.games.order_by("id"):
        log = parse_log(game.log_json)
        sides = {game.p1_id: "p1", game.p2_id: "p2"}
        _count_result(pair, log, sides[older.pk])
        score_product *= log.points_for(sides[older.pk])
        for entrant in (older, newer):
            _count_result(entrant, log, sides[entrant.pk])
            _count_decisions(entrant, log, sides[entrant.pk])
            _count_forfeit(entrant, log, sides[entrant.pk])
        AutopilotTurn.objects.bulk_create(
            AutopilotTurn(entrant_id=entrant, game=game, turn=d.turn, cause=d.cause or "")
            for entrant, side in sides.items()
            for d in log.decisions
            if d.side == side and d.source == "autopilot"
        )
        ladder.games += 1
        game.number = ladder.games
        game.save(update_fields=["number"])
    Broadcast.objects.filter(match=match).delete()
    pair.score_products += score_product
    for row in (pair, older, newer):
        row.save()
    Ladder.objects.filter(pk=ladder.pk).update(games=ladder.games, revision=F("revision") + 1)


def _count_result(totals: Entrant | Pair, log: GameLog, side: str) -> None:
    result = log.result_for(side)
    totals.wins += result == "win"
    totals.losses += result == "loss"
    totals.draws += result == "draw"


def _count_decisions(entrant: Entrant, log: GameLog, side: str) -> None:
    asked = [d for d in log.decisions if d.side == side and d.source != "forced"]
    usages = [decision.usage for decision in asked if decision.usage]
    costs = [usage.cost_usd for usage in usages if usage.cost_usd is not None]
    tokens = [usage.tokens for usage in usages if usage.tokens is not None]
    entrant.decisions += len(asked)
    entrant.autopilots += sum(decision.source == "autopilot" for decision in asked)
    entrant.cost_usd += sum(costs)
    entrant.priced_decisions += sum(u.cost_usd is not None and not u.unreported_usd for u in usages)
    entrant.tokens += sum(tokens)
    entrant.counted_decisions += len(tokens)
    entrant.model_decisions += sum(bool(usage.calls) for usage in usages)
    models = dict.fromkeys([*entrant.answering_models, *(u.model for u in usages if u.model)])
    entrant.answering_models = list(models)[:MOST_MODELS_LISTED]
    entrant.timely_decisions += _would_fit(CLOCKS["tournament"], asked)
    add_latencies(entrant.latencies, (decision.latency_ms for decision in asked))


def _would_fit(clock: Clock, decisions: list[Decision]) -> int:
    """How many of one player's decisions came inside this clock's deadline and its bank."""
    fitting, bank = 0, clock.bank_seconds or inf
    for decision in decisions:
        seconds, allowed = decision.latency_ms / 1000, min(clock.deadline_at(decision.turn), bank)
        # How long an answer that never came would have taken is not known.
        fitting += seconds <= allowed and decision.cause != "timeout"
        bank -= min(seconds, allowed)
    return fitting


def _count_forfeit(entrant: Entrant, log: GameLog, side: str) -> None:
    forfeited = any(forfeit.side == side for forfeit in log.forfeits)
    # Once the count has paused it, it stays, to say why.
    if entrant.forfeits_in_a_row < FORFEITS_TO_PAUSE:
        entrant.forfeits_in_a_row = entrant.forfeits_in_a_row + 1 if forfeited else 0
    entrant.paused |= entrant.forfeits_in_a_row >= FORFEITS_TO_PAUSE


def published_games(ladder: Ladder, entrants: list[Entrant] | None = None) -> QuerySet[Game]:
    """Newest first, without their logs."""
    games = Game.objects.filter(ladder=ladder, number__isnull=False)
    if entrants is not None:
        games = games.filter(Q(p1__in=entrants) | Q(p2__in=entrants))
    games = games.select_related("p1__agent", "p2__agent", "match")
    return games.defer("compressed_log", "p1__latencies", "p2__latencies").order_by("-number")
