"""The public pages."""

from dataclasses import dataclass

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from ladder.activity import STOP_LABELS
from ladder.matchups import matchups
from ladder.models import Entrant, Game, Ladder
from ladder.results import published_games
from ladder.schedule import scheduled_matches
from ladder.standings import Standing, standings
from ladder.views.summary import summarise

GAMES_A_PAGE = 30
ENTRANTS_IN_A_GRID = 20


@dataclass(frozen=True, slots=True)
class Bar:
    """An interval's place in its column, in percent."""

    low: float
    rating: float
    high: float


def home(request: HttpRequest) -> HttpResponse:
    first = Ladder.objects.first()
    if first is None:
        raise Http404
    return leaderboard(request, first.slug)


def leaderboard(request: HttpRequest, slug: str) -> HttpResponse:
    ladder = get_object_or_404(Ladder, slug=slug)
    rows = standings(ladder)
    bars = _bars(rows)
    context = {
        "ladder": ladder,
        "ladders": Ladder.objects.only("slug", "name"),
        "rows": [(row, bars.get(row.id), row.stopped and STOP_LABELS[row.stopped]) for row in rows],
        "reference_bars": [bars[row.id] for row in rows if row.reference and row.id in bars],
        "has_models": any(row.model for row in rows),
        "has_entrants": any(not row.reference for row in rows),
        "unplayed": scheduled_matches().filter(ladder=ladder).count(),
    }
    return render(request, "ladder/leaderboard.html", context)


def _bars(rows: list[Standing]) -> dict[int, Bar]:
    spans = {
        row.id: (row.low, row.rating, row.high)
        for row in rows
        if row.low is not None and row.rating is not None and row.high is not None
    }
    lowest = min((span[0] for span in spans.values()), default=0) - 30
    highest = max((span[2] for span in spans.values()), default=0) + 30
    return {
        entrant: Bar(*(round(100 * (x - lowest) / (highest - lowest), 2) for x in span))
        for entrant, span in spans.items()
    }


def head_to_head(request: HttpRequest, slug: str) -> HttpResponse:
    ladder = get_object_or_404(Ladder, slug=slug)
    rated = [row for row in standings(ladder) if row.rating is not None]
    page = Paginator(rated, ENTRANTS_IN_A_GRID, orphans=4).get_page(request.GET.get("page"))
    # The bots are everyone's opponents, so every page has them.
    shown = [row for row in rated if row.reference or row in page.object_list]
    ids = [row.id for row in shown]
    found = matchups(ladder, ids, ids)
    grid = [(row, [(other, found.get((row.id, other.id))) for other in shown]) for row in shown]
    context = {"ladder": ladder, "page": page, "grid": grid}
    return render(request, "ladder/head_to_head.html", context)


def entrant(request: HttpRequest, pk: int) -> HttpResponse:
    shown = get_object_or_404(Entrant.objects.select_related("agent", "ladder"), pk=pk)
    # Paged by the running total, so that no page has to count games.
    page = Paginator(range(shown.games), GAMES_A_PAGE).get_page(request.GET.get("page"))
    first = (page.number - 1) * GAMES_A_PAGE
    games = published_games(shown.ladder, [shown])[first : first + GAMES_A_PAGE]
    context = {
        **summarise(shown),
        "page": page,
        "games": [_from_the_side_of(shown, game) for game in games],
        "is_owner": request.user.is_authenticated and shown.agent.owner_id == request.user.pk,
    }
    return render(request, "ladder/entrant.html", context)


def _from_the_side_of(entrant: Entrant, game: Game) -> dict[str, object]:
    side, opponent = ("p1", game.p2) if game.p1_id == entrant.pk else ("p2", game.p1)
    result = {side: "win", "": "draw"}.get(game.winner, "loss")
    return {"game": game, "opponent": opponent, "result": result}
