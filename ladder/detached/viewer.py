"""A site of two pages, with no database: a list of logs, and each one's replay."""

import os
import threading
import zlib
from dataclasses import dataclass, replace
from tempfile import TemporaryFile

from django.core.handlers.wsgi import WSGIHandler
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import path, reverse
from django.utils.http import content_disposition_header

from pokeladder.battle.base.errors import MissingEngine, UserError
from pokeladder.battle.base.seats import SIDES, team_of
from pokeladder.battle.play.log import GameLog, dump_log, parse_log
from pokeladder.battle.records.bundle import entrant_label
from pokeladder.battle.rules.sets import game_in_set
from pokeladder.bots.remote.protocol import clean_text
from pokeladder.ladder.detached.logs import (
    ABSURDITIES,
    PLAIN_ID,
    entrant_in,
    ladder_under,
    require_replayable,
)
from pokeladder.ladder.replays.graph import review_of
from pokeladder.ladder.views import files
from pokeladder.ladder.views.replays import replay_context, showdown_response
from pokeladder.ladder.web.detached import VIEWER
from pokeladder.ladder.web.refusals import refuse

GAMES_A_PAGE = 100
MOST_PROBLEMS_SHOWN = 20
LONGEST_TEXT = 300
UNPROCESSABLE = 422


@dataclass(frozen=True, slots=True)
class Listed:
    """Named like a stored game, so that one table lists either."""

    id: str
    p1: str
    p2: str
    winner: str
    end: str
    turns: int
    format: str
    source: str
    # Where its compressed log lies in the shelf's file.
    start: int
    size: int

    def mentions(self, words: list[str]) -> bool:
        text = f"{self.id} {self.p1} {self.p2} {self.format} {self.source}".casefold()
        return all(word in text for word in words)


class Shelf:
    """One thread adds logs while others read them. They wait in a file, since they may be many."""

    def __init__(self) -> None:
        self.games: dict[str, Listed] = {}
        self.problems: list[str] = []
        self.is_complete = threading.Event()
        self._file = TemporaryFile(buffering=0)  # noqa: SIM115

    def add(self, source: str, log: GameLog) -> None:
        if tuple(p.side for p in log.players) != log.rules.seats or log.winner not in (
            *SIDES,
            None,
        ):
            raise ValueError("its players or its winner do not fit its format")
        compressed, id = zlib.compress(dump_log(log), 1), log.game_id
        if id in self.games and self.compressed_log(id) == compressed:
            return
        # Two runs on one seed give their games the same ids.
        if id in self.games or not PLAIN_ID.fullmatch(id):
            id = f"_{len(self.games) + 1}"
        start = self._file.tell()
        self._file.write(compressed)
        self.games[id] = Listed(
            *(id, _team(log, "p1"), _team(log, "p2"), log.winner or "", log.end, log.turns),
            *(_text(log.format), _text(source), start, len(compressed)),
        )

    def skip(self, source: str, problem: str) -> str:
        self.problems.append(_text(source) + ": " + _text(problem))
        return self.problems[-1]

    def compressed_log(self, id: str) -> bytes:
        if not (game := self.games.get(id)):
            raise Http404
        return os.pread(self._file.fileno(), game.size, game.start)


def _text(text: str) -> str:
    return clean_text(text, LONGEST_TEXT)


def _team(log: GameLog, side: str) -> str:
    seated = (entrant_label(p.name, p.version) for p in log.players if team_of(p.side) == side)
    return _text(" & ".join(dict.fromkeys(seated)))


class Viewer(WSGIHandler):
    def __init__(self, shelf: Shelf) -> None:
        super().__init__()
        self._shelf = shelf

    def get_response(self, request: HttpRequest) -> HttpResponseBase:
        request.urlconf, request.META[VIEWER] = __name__, self._shelf
        # A browser also sends the cookies of a ladder on another port.
        request.COOKIES = {}
        return super().get_response(request)


def listing(request: HttpRequest) -> HttpResponse:
    shelf: Shelf = request.META[VIEWER]
    is_complete, query = shelf.is_complete.is_set(), request.GET.get("q", "")
    words = query.casefold().split()
    games = [game for game in [*shelf.games.values()] if game.mentions(words)]
    context = {
        "page": Paginator(games, GAMES_A_PAGE).get_page(request.GET.get("page")),
        "query": query,
        "is_complete": is_complete,
        "problems": shelf.problems[:MOST_PROBLEMS_SHOWN],
    }
    return render(request, "ladder/viewer.html", context)


def game(request: HttpRequest, id: str) -> HttpResponse:
    shelf: Shelf = request.META[VIEWER]
    compressed = shelf.compressed_log(id)
    try:
        require_replayable(log_json := zlib.decompress(compressed))
        log = parse_log(log_json)
        p1, p2 = (entrant_in(log, side, ladder_under(log.rules)) for side in SIDES)
        context = replay_context(request, compressed, p1, p2, review_of(compressed))
    except (UserError, MissingEngine, *ABSURDITIES) as error:
        problem = f"{shelf.games[id].source} cannot be replayed: {_text(str(error))}"
        return refuse(request, UNPROCESSABLE, problem)
    context["log_url"] = request.build_absolute_uri(reverse("log_file", args=[id]))
    context |= {"listed": shelf.games[id], "set_games": _set_games(shelf, id, log)}
    return render(request, "ladder/replay.html", context)


def _set_games(shelf: Shelf, id: str, log: GameLog) -> list[tuple[str, str | None]]:
    """Those of its set that are here, each with its winner."""
    if not (log.set and log.rules.best_of) or id != log.game_id:
        return []
    found = (shelf.games.get(game_in_set(log.set.id, n + 1)) for n in range(log.rules.best_of))
    return [(one.id, {"p1": one.p1, "p2": one.p2}.get(one.winner)) for one in found if one]


def log_file(request: HttpRequest, id: str) -> HttpResponse:
    content = zlib.decompress(request.META[VIEWER].compressed_log(id))
    headers = {"Content-Disposition": content_disposition_header(True, f"{id}.json")}
    return HttpResponse(content, content_type="application/json", headers=headers)


def showdown_file(request: HttpRequest, id: str) -> HttpResponse:
    # Showdown's viewer would show any HTML in a log that is not the simulator's own.
    if (replay := game(request, id)).status_code == UNPROCESSABLE:
        return replay
    log = parse_log(zlib.decompress(request.META[VIEWER].compressed_log(id)))
    return showdown_response(request, replace(log, game_id=id))


urlpatterns = [
    path("", listing, name="home"),
    path("games/<slug:id>/", game, name="game"),
    path("games/<slug:id>/log.json", log_file, name="log_file"),
    path("games/<slug:id>/showdown.html", showdown_file, name="showdown_file"),
    path("libraries/<str:name>", files.library, name="library"),
]
