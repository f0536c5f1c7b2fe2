"""Stores the games that a lane has ended, under their matches' leases."""

from collections import defaultdict
from dataclasses import dataclass, replace

from django.db import transaction

from pokeladder.battle.play.log import Wait as LoggedWait
from pokeladder.battle.records.results import result_of
from pokeladder.ladder.models import Entrant, JournalEntry, Match, Wait
from pokeladder.ladder.results.totals import Played, store_games
from pokeladder.worker.queue.leases import MATCHES


@dataclass(frozen=True, slots=True)
class Ended(Played):
    # By side, what was last wrong with an answer.
    faults: dict[str, str]

    @property
    def work(self) -> Match:
        return self.match


@transaction.atomic
def write_games(ended: list[Ended]) -> list[Ended]:
    is_ours = MATCHES.keep((game.match for game in ended), failures_in_a_row=0)
    kept = [game for game in ended if is_ours(game.match)]
    outside = [game.match.pk for game in kept if game.match.lane == Match.Lane.WAITING]
    waits = defaultdict[str, list[Wait]](list)
    for wait in Wait.objects.filter(match__in=outside).order_by("pk"):
        waits[wait.game_id].append(wait)
    store_games([_with_waits(game, waits[result_of(game.log).id]) for game in kept])
    JournalEntry.objects.filter(match__in=outside).delete()
    faults = {game.seats[side].pk: fault for game in kept for side, fault in game.faults.items()}
    mended = {
        entrant.pk: ""
        for game in kept
        for side, entrant in game.seats.items()
        if game.match.pk in outside
        and not (entrant.agent.bot or any(log.has_forfeited(side) for log in game.logs))
    }
    for pk, fault in sorted((mended | faults).items()):
        Entrant.objects.filter(pk=pk).exclude(last_fault=fault).update(last_fault=fault)
    return kept


def _with_waits(game: Played, waits: list[Wait]) -> Played:
    sides = {entrant.pk: side for side, entrant in game.seats.items()}
    logged = [LoggedWait(sides[wait.entrant_id], round(wait.seconds, 1)) for wait in waits]
    return Played(game.match, game.number, replace(game.log, waits=logged), earlier=game.earlier)
