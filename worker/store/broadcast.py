"""Keeps the spectator's view of games in progress in the database, for the Live page."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice

from django.db import Error as DatabaseError
from django.db import transaction

from pokeladder.ladder.models import Broadcast, Match
from pokeladder.worker.queue.database import Database
from pokeladder.worker.queue.leases import MATCHES

EVERY_SECONDS = 1.0
# Past this many, games take turns.
MOST_A_WRITE = 40


@dataclass(slots=True)
class _Game:
    match: Match
    number: int
    lines: list[str] = field(default_factory=list)
    stored: int = 0
    # A game that is over within one round costs no write at all.
    is_new: bool = True


class Broadcaster:
    def __init__(self, database: Database) -> None:
        self._database = database
        # The longest unwritten first.
        self._games: dict[int, _Game] = {}

    @contextmanager
    def showing(self, match: Match, number: int) -> Iterator[Callable[[list[str]], None]]:
        """Gives a function that takes the game's public lines as they come."""
        game = _Game(match, number)
        self._games[id(game)] = game
        try:
            yield game.lines.extend
        finally:
            del self._games[id(game)]

    async def run(self) -> None:
        while True:
            await asyncio.sleep(EVERY_SECONDS)
            moved = (g for g in self._games.values() if len(g.lines) > g.stored and not g.is_new)
            due = list(islice(moved, MOST_A_WRITE))
            for game in self._games.values():
                game.is_new = False
            for game in due:
                game.stored = len(game.lines)
                self._games[id(game)] = self._games.pop(id(game))
            if due:
                # The games find out about that for themselves.
                with suppress(DatabaseError):
                    await self._database(_write, due)


@transaction.atomic
def _write(games: list[_Game]) -> None:
    is_ours = MATCHES.keep(game.match for game in games)
    Broadcast.objects.bulk_create(
        [_view(game) for game in games if is_ours(game.match)],
        update_conflicts=True,
        unique_fields=["match"],
        update_fields=["number", "turn", "log"],
    )


def _view(game: _Game) -> Broadcast:
    log = "\n".join(game.lines[: game.stored])
    view = Broadcast(match_id=game.match.pk, number=game.number, log=log)
    view.turn = view.present_game.count("\n|turn|")
    # Own teams are secret until the match is over.
    view.log = "" if game.match.ladder.own_teams else log
    return view
