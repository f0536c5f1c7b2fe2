"""Stores games, and keeps the running totals that pages and refits read in their place."""

import zlib
from collections import Counter
from dataclasses import dataclass, field
from math import inf

from django.db import transaction
from django.db.models import F

from pokeladder.battle.base.seats import SIDES
from pokeladder.battle.base.usage import UsageTotal
from pokeladder.battle.play.agent import RESIGNED
from pokeladder.battle.play.asking import Decision
from pokeladder.battle.play.game import GAMES_IN_A_MATCH, game_id
from pokeladder.battle.play.log import Forfeit, GameLog, dump_log, parse_log
from pokeladder.battle.records.results import Result, result_of
from pokeladder.battle.rules.rules import CLOCKS, Clock
from pokeladder.battle.rules.teams import Team, pool_digest
from pokeladder.ladder.models import (
    AutopilotTurn,
    Broadcast,
    Entrant,
    Game,
    Ladder,
    Match,
    Pair,
    TeamRecord,
)
from pokeladder.ladder.models.entrants import FORFEITS_TO_PAUSE
from pokeladder.ladder.results.latency import add_latencies

MOST_MODELS_LISTED = 8


@dataclass(frozen=True, slots=True)
class Played:
    """A game or a set that has ended. `number` is its place in its match."""

    match: Match
    number: int
    # Of a set, the last game.
    log: GameLog
    earlier: tuple[GameLog, ...] = field(default=(), kw_only=True)

    @property
    def logs(self) -> list[GameLog]:
        return [*self.earlier, self.log]

    @property
    def seats(self) -> dict[str, Entrant]:
        return seating(self.match, self.number)


def seating(match: Match, number: int) -> dict[str, Entrant]:
    return dict(zip(SIDES, match.entrants[:: 1 if number == 1 else -1], strict=True))


@transaction.atomic
def store_games(played: list[Played]) -> None:
    """Any match that these complete is counted and made public, all at once."""
    games = {result_of(one.log).id: (_new_game(one), one.logs) for one in played}
    fresh = [game for game, _ in games.values()]
    finished = {one.match.pk: one.match for one in played if one.number == GAMES_IN_A_MATCH}
    wanted = {game_id(match.key, 1) for match in finished.values()} - games.keys()
    earlier = list(Game.objects.filter(pk__in=wanted))
    games |= {game.pk: (game, [*map(parse_log, game.logs_json)]) for game in earlier}
    with_a_bot = {e.pk for m in finished.values() for e in m.entrants if _is_helped_by_a_bot(e)}
    autopilots = []
    rated = [match for match in finished.values() if not match.series_id]
    for ladder in sorted({match.ladder_id for match in rated}):
        matches = [
            [games[game_id(match.key, number)] for number in range(1, GAMES_IN_A_MATCH + 1)]
            for match in rated
            if match.ladder_id == ladder
        ]
        autopilots += _publish(ladder, matches, with_a_bot)
    knockout_games = Counter[int]()
    for game, logs in games.values():
        if game.match_id in finished and finished[game.match_id].series_id:
            knockout_games.update({game.p1_id: len(logs), game.p2_id: len(logs)})
    for pk, count in sorted(knockout_games.items()):
        Entrant.objects.filter(pk=pk).update(knockout_games=F("knockout_games") + count)
    Game.objects.bulk_create(fresh)
    Game.objects.bulk_update(earlier, ["number"])
    AutopilotTurn.objects.bulk_create(autopilots)
    Broadcast.objects.filter(match__in=finished).delete()
    Match.objects.filter(pk__in=finished).update(state=Match.State.FINISHED)


def _is_helped_by_a_bot(entrant: Entrant) -> bool:
    """Then the bot's decisions are left out, or they would halve its latency and its coverage."""
    agent = entrant.agent
    return bool(agent.partner and agent.partner.bot and not agent.bot)


def _new_game(played: Played) -> Game:
    log, result = played.log, result_of(played.log)
    earlier = b"\n".join(map(dump_log, played.earlier))
    return Game(
        id=result.id,
        match_id=played.match.pk,
        ladder_id=played.match.ladder_id,
        p1_id=played.seats["p1"].pk,
        p2_id=played.seats["p2"].pk,
        winner=result.winner or "",
        end=log.end,
        turns=sum(one.turns for one in played.logs),
        compressed_log=zlib.compress(dump_log(log)),
        earlier_logs=zlib.compress(earlier) if earlier else None,
        set_winners="".join((side or "-")[-1] for side in log.set.winners) if log.set else "",
    )


def _publish(
    ladder_id: int, matches: list[list[tuple[Game, list[GameLog]]]], with_a_bot: set[int]
) -> list[AutopilotTurn]:
    """Numbers the games, and adds them to the totals."""
    # The ladder's lock guards its totals: they have no other writer.
    ladder = Ladder.objects.select_for_update(no_key=True).only("games").get(pk=ladder_id)
    seated = {pk for games in matches for pk in (games[0][0].p1_id, games[0][0].p2_id)}
    entrants = Entrant.objects.select_for_update(no_key=True).order_by("pk").in_bulk(seated)
    pairs: dict[tuple[int, int], Pair] = {}
    autopilots = []
    for games in matches:
        older, newer = sorted((games[0][0].p1_id, games[0][0].p2_id))
        if (older, newer) not in pairs:
            pairs[older, newer], _ = Pair.objects.get_or_create(
                ladder_id=ladder_id, entrant_id=older, opponent_id=newer
            )
        pair, score_product = pairs[older, newer], 1.0
        for game, logs in games:
            sides, result = {game.p1_id: "p1", game.p2_id: "p2"}, result_of(logs[-1])
            _count_result(pair, result, sides[older])
            score_product *= result.points_for(sides[older])
            for pk, side in sides.items():
                _count_result(entrants[pk], result, side)
                entrants[pk].later_games += len(logs) - 1
                for log in logs:
                    asked = [d for d in log.asked(side) if d.side == side or pk not in with_a_bot]
                    _count_decisions(entrants[pk], asked)
                    _count_forfeit(entrants[pk], log, side)
                    autopilots += _autopilots(pk, game, log, side)
            ladder.games += 1
            game.number = ladder.games
            if logs[-1].rules.own_teams:
                _count_teams(logs[-1], sides, ladder.games)
        pair.score_products += score_product
    for row in (*pairs.values(), *entrants.values()):
        row.save()
    Ladder.objects.filter(pk=ladder_id).update(games=ladder.games, revision=F("revision") + 1)
    return autopilots


def _autopilots(entrant: int, game: Game, log: GameLog, side: str) -> list[AutopilotTurn]:
    place = {"game_id": game.pk, "game_in_set": len(log.set.winners) if log.set else None}
    return [
        AutopilotTurn(entrant_id=entrant, turn=d.turn, cause=d.cause or "", **place)
        for d in log.asked(side)
        if d.source == "autopilot"
    ]


def _count_teams(log: GameLog, sides: dict[int, str], number: int) -> None:
    for pk, side in sides.items():
        packed = log.teams[side]
        record, _ = TeamRecord.objects.get_or_create(
            entrant_id=pk,
            digest=pool_digest([Team("", packed)]),
            defaults={"packed": packed, "first_game": number},
        )
        _count_result(record, result_of(log), side)
        record.save()


def _count_result(totals: Entrant | Pair | TeamRecord, counted: Result, side: str) -> None:
    result = counted.result_for(side)
    totals.wins += result == "win"
    totals.losses += result == "loss"
    totals.draws += result == "draw"


def _count_decisions(entrant: Entrant, asked: list[Decision]) -> None:
    usages = [decision.usage for decision in asked if decision.usage]
    entrant.usage += UsageTotal.of(decision.usage for decision in asked)
    entrant.autopilots += sum(decision.source == "autopilot" for decision in asked)
    entrant.model_decisions += sum(bool(usage.calls) for usage in usages)
    models = dict.fromkeys([*entrant.answering_models, *(u.model for u in usages if u.model)])
    entrant.answering_models = list(models)[:MOST_MODELS_LISTED]
    for seat in {decision.side for decision in asked}:
        own = [decision for decision in asked if decision.side == seat]
        entrant.timely_decisions += _would_fit(CLOCKS["tournament"], own)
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
    # To resign is a choice, and no sign that the agent is broken.
    forfeited = log.has_forfeited(side) and Forfeit(side, RESIGNED) not in log.forfeits
    # Once the count has paused it, it stays, to say why.
    if entrant.forfeits_in_a_row < FORFEITS_TO_PAUSE:
        entrant.forfeits_in_a_row = entrant.forfeits_in_a_row + 1 if forfeited else 0
    entrant.paused |= entrant.forfeits_in_a_row >= FORFEITS_TO_PAUSE
