"""The public HTTP API, version 1."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Annotated

from django.db.models import Q
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.urls import reverse
from django.utils.http import content_disposition_header
from ninja import NinjaAPI, Query, Schema
from ninja.errors import HttpError
from ninja.responses import NinjaJSONEncoder
from pydantic import Field

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.log import LoggedPlayer
from pokeladder.battle.rules.rules import Rules
from pokeladder.ladder.accounts.rate_limits import TooOften
from pokeladder.ladder.api import competitions, owner
from pokeladder.ladder.competitions.holding_back import HeldBack, is_held_back, require_shown
from pokeladder.ladder.models import Entrant, Game, Ladder
from pokeladder.ladder.replays.simulator import dex_of
from pokeladder.ladder.reports.bundle import stream_bundle
from pokeladder.ladder.reports.game_lists import (
    finished_games,
    newest_numbers,
    numbered_games,
    seats_of,
)
from pokeladder.ladder.reports.matchups import Matchup
from pokeladder.ladder.reports.profile import profile_of
from pokeladder.ladder.reports.spreadsheet import leaderboard_sheet
from pokeladder.ladder.reports.standings import Standing, standings
from pokeladder.ladder.reports.teams import PlayedTeam, by_team, played_teams
from pokeladder.ladder.scheduling.planning import Forecast
from pokeladder.ladder.web.refusals import mark_too_often

LARGEST_NUMBER = 2**53
# A longer list is a download: written as it is read, and after pages.
GAMES_AT_ONCE = 100
GAMES_A_PIECE = 20

# The bundled viewer would load its scripts from a CDN.
api = NinjaAPI(title="Pokéladder", version="1", urls_namespace="api", docs_url=None)
api.add_router("", owner.router)
api.add_router("", competitions.router)


@api.exception_handler(UserError)
def _refused(request: HttpRequest, error: UserError) -> HttpResponse:
    status = 403 if isinstance(error, HeldBack) else 422
    response = api.create_response(request, {"detail": str(error)}, status=status)
    return mark_too_often(response, error.seconds) if isinstance(error, TooOften) else response


@api.exception_handler(HttpError)
def _failed(request: HttpRequest, error: HttpError) -> HttpResponse:
    detail = str(error)
    # Ninja says only that it cannot parse the body.
    if isinstance(error.__cause__, RecursionError):
        detail = "The body is nested too deeply to read."
    elif isinstance(error.__cause__, ValueError):
        detail = f"The body is not JSON: {error.__cause__}."
    return api.create_response(request, {"detail": detail}, status=error.status_code)


class Leaderboard(Schema):
    ladder: str
    fingerprint: str
    rules: Rules
    target_margin: float
    game_cap: int
    games: int
    entrants: list[Standing]


class EntrantDetail(Schema):
    ladder: str
    entrant: Standing
    description: str | None
    link: str | None
    forecast: Forecast | None
    matchups: list[Matchup]
    teams: list[PlayedTeam]


class GameSummary(Schema):
    id: str
    match_id: str
    players: list[LoggedPlayer]
    winner: str | None
    end: str
    turns: int
    ended_at: datetime
    log_url: str = Field(description="Of a set, its last game's log, which states its result.")
    log_urls: list[str] = Field(description="Of all its games: one, or a set's in order.")


class GamePage(Schema):
    items: list[GameSummary]
    count: int
    next: str | None


class GameFilter(Schema):
    agent: Annotated[str, Field(pattern=r"^[^\x00]*$")] | None = None
    entrant: Annotated[int, Field(ge=0, le=LARGEST_NUMBER)] | None = None
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    offset: Annotated[int, Field(ge=0, le=LARGEST_NUMBER)] = 0
    before: Annotated[int, Field(ge=0, le=LARGEST_NUMBER)] | None = Field(
        None, description="Set by `next`, so that games that end meanwhile shift no page."
    )


@api.get("/ladders/{slug:slug}/leaderboard", response=Leaderboard)
def leaderboard(request: HttpRequest, slug: str) -> Leaderboard:
    ladder = _ladder(slug)
    return Leaderboard(
        ladder=ladder.slug,
        fingerprint=ladder.rules.fingerprint,
        rules=ladder.rules,
        target_margin=ladder.target_margin,
        game_cap=ladder.game_cap,
        games=ladder.games,
        entrants=standings(ladder),
    )


@api.get("/ladders/{slug:slug}/leaderboard.csv", url_name="leaderboard_csv")
def leaderboard_csv(request: HttpRequest, slug: str) -> HttpResponse:
    """The leaderboard's entrants, for a spreadsheet."""
    ladder = _ladder(slug)
    headers = {"Content-Disposition": content_disposition_header(True, f"{ladder.slug}.csv")}
    return HttpResponse(
        leaderboard_sheet(standings(ladder)),
        content_type="text/csv; charset=utf-8",
        headers=headers,
    )


@api.get("/entrants/{int:id}", response=EntrantDetail, url_name="entrant")
def entrant(request: HttpRequest, id: int) -> EntrantDetail:
    """One entrant, with its forecast, and its matchup with each other entrant of its ladder."""
    found = Entrant.objects.filter(pk=id).first()
    if found is None:
        raise HttpError(404, "There is no entrant with this id.")
    profile, ladder = profile_of(found), found.ladder
    totals, has_teams = (
        by_team(found.team_records.all()),
        ladder.own_teams and not is_held_back(ladder),
    )
    return EntrantDetail(
        ladder=found.ladder.slug,
        entrant=profile.row,
        description=found.agent.description or None,
        link=found.agent.link or None,
        forecast=profile.forecast,
        matchups=list(profile.matchups.values()),
        teams=played_teams(totals, ladder, dex_of(ladder.rules)) if has_teams else [],
    )


@api.get("/ladders/{slug:slug}/games", response=GamePage)
def games(
    request: HttpRequest, slug: str, wanted: Query[GameFilter]
) -> GamePage | StreamingHttpResponse:
    """The games of finished matches, newest first. In a best-of format, each is a whole set."""
    ladder, entrants = _ladder(slug), None
    if wanted.agent is not None or wanted.entrant is not None:
        found = ladder.entrants.all()
        if wanted.agent is not None:
            key = wanted.agent.casefold()
            found = found.filter(
                Q(agent__name_key=key) | Q(agent__former_names__name_key=key)
            ).distinct()
        if wanted.entrant is not None:
            found = found.filter(pk=wanted.entrant)
        if not (entrants := list(found)):
            raise HttpError(404, "This ladder has no such agent or entrant.")
    seats = [seat for entrant in entrants for seat in seats_of(entrant.pk)] if entrants else None
    numbers = newest_numbers(ladder, seats, wanted.offset, wanted.limit + 1, wanted.before)
    following = None
    if len(numbers) > wanted.limit:
        numbers = numbers[:-1]
        query = request.GET.copy()
        query.pop("offset", None)
        query["before"] = str(numbers[-1])
        following = request.build_absolute_uri(f"?{query.urlencode()}")
    count = sum(entrant.games for entrant in entrants) if entrants else ladder.games
    page = GamePage(items=[], count=count, next=following)
    if len(numbers) > GAMES_AT_ONCE:
        pieces = _stream_page(request, ladder, numbers, page)
        return StreamingHttpResponse(pieces, content_type=api.get_content_type())
    page.items = [_summary(request, game) for game in numbered_games(ladder, numbers)]
    return page


def _stream_page(
    request: HttpRequest, ladder: Ladder, numbers: Sequence[int], empty: GamePage
) -> Iterator[str]:
    def items(start: int) -> str:
        games = numbered_games(ladder, numbers[start : start + GAMES_A_PIECE])
        summaries = [_summary(request, game).model_dump() for game in games]
        return (", " if start else "") + json.dumps(summaries, cls=NinjaJSONEncoder)[1:-1]

    opening, _, closing = json.dumps(empty.model_dump()).partition("[]")
    yield opening + "["
    yield from map(items, range(0, len(numbers), GAMES_A_PIECE))
    yield "]" + closing


@api.get("/games/{slug:id}/log", url_name="game_log")
def game_log(request: HttpRequest, id: str) -> HttpResponse:
    """The game log, schema 1. It exists once both games of its match have ended."""
    game = Game.find(finished_games(), id)
    if game is None:
        raise HttpError(404, "No finished match has a game with this id.")
    require_shown(game.ladder)
    headers = {"Content-Disposition": content_disposition_header(True, f"{game.id}.json")}
    return HttpResponse(game.log_json, content_type="application/json", headers=headers)


@api.get("/ladders/{slug:slug}/bundle", url_name="bundle")
def bundle(request: HttpRequest, slug: str) -> StreamingHttpResponse:
    """A zip of the rules, the ratings, the games of finished matches and the results table."""
    ladder = _ladder(slug)
    headers = {"Content-Disposition": content_disposition_header(True, f"{ladder.slug}.zip")}
    return StreamingHttpResponse(
        stream_bundle(ladder), content_type="application/zip", headers=headers
    )


def _ladder(slug: str) -> Ladder:
    ladder = Ladder.objects.filter(slug=slug).first()
    if ladder is None:
        raise HttpError(404, f"There is no ladder called {slug!r}.")
    return ladder


def _summary(request: HttpRequest, game: Game) -> GameSummary:
    seats = (("p1", game.p1), ("p2", game.p2))
    return GameSummary(
        id=game.id,
        match_id=game.match.key,
        players=[LoggedPlayer(side, e.agent.name, e.version or None) for side, e in seats],
        winner=game.winner or None,
        end=game.end,
        turns=game.turns,
        ended_at=game.ended_at,
        log_url=request.build_absolute_uri(reverse("api:game_log", args=[game.id])),
        log_urls=[
            request.build_absolute_uri(reverse("api:game_log", args=[id])) for id in game.game_ids
        ],
    )
