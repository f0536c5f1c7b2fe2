"""The leaderboard."""

from dataclasses import dataclass

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from pokeladder.ladder.models import Ladder, competition_on
from pokeladder.ladder.reports.activity import STOP_LABELS
from pokeladder.ladder.reports.matchups import matchups
from pokeladder.ladder.reports.standings import Standing, standings, unfolded
from pokeladder.ladder.scheduling.progress import matches_due, progress
from pokeladder.ladder.web import charts

ENTRANTS_IN_A_GRID = 16
STOPS = {"precision": "on target", "agent_game_cap": "game cap", "anchor": "anchor"}
# By the field sorted on: its heading, and whether more comes first.
COLUMNS = {
    "rank": ("Rank", False),
    "name": ("Agent", False),
    "talk": ("Talk", False),
    "model": ("Model", False),
    "harness": ("Harness", False),
    "rating": ("Rating", True),
    "games": ("{Unit}s", True),
    "win_rate": ("Win rate", True),
    "cost_per_game_usd": ("Cost a {unit}", False),
    "tokens_per_game": ("Tokens a {unit}", False),
    "latency_p50_ms": ("Latency p50", False),
    "latency_p95_ms": ("Latency p95", False),
    "autopilot_rate": ("Autopilot", False),
}


@dataclass(frozen=True, slots=True)
class Bar:
    """An interval's place in its column, in percent."""

    low: float
    rating: float
    high: float


@dataclass(frozen=True, slots=True)
class Heading:
    title: str
    # What `sort` becomes if it is clicked.
    sort: str
    order: str | None


def home(request: HttpRequest) -> HttpResponse:
    first = Ladder.objects.first()
    if first is None:
        raise Http404
    return leaderboard(request, first.slug)


def leaderboard(request: HttpRequest, slug: str) -> HttpResponse:
    ladder = get_object_or_404(Ladder, slug=slug)
    if not ladder.anchor_id and (competition := competition_on(ladder)):
        # It has no board until it has games.
        return redirect(competition)
    everyone = standings(ladder, entrants := progress(ladder))
    rows = _placed(everyone)
    bars = interval_bars(rows)
    in_order, headings = _sorted(rows, request.GET.get("sort", ""), ladder.unit)
    context = {
        "ladder": ladder,
        "ladders": Ladder.objects.only("slug", "name"),
        "headings": headings,
        "rows": [(r, bars.get(r.id), _stop(r), entrants[r.id].entrant.draws) for r in in_order],
        "reference_bars": [bars[row.id] for row in rows if row.reference and row.id in bars],
        "rungs": [row for row in everyone if row.rung and not row.anchor and not row.excluded],
        "excluded": [row for row in everyone if row.excluded],
        "has_models": any(row.model for row in rows),
        "has_entrants": any(not row.reference for row in rows),
        "unplayed": len(matches_due(ladder, entrants)),
        "cost": charts.trade_off(rows, "cost_per_game_usd"),
        "latency": charts.trade_off(rows, "latency_p50_ms"),
        **_grid(ladder, rows, "1"),
    }
    return render(request, "ladder/leaderboard.html", context)


def _stop(row: Standing) -> str | None:
    return row.stopped and STOPS.get(row.stopped, STOP_LABELS[row.stopped].lower())


def _placed(rows: list[Standing]) -> list[Standing]:
    """An agent has one place. Its earlier versions are on its page."""
    return [
        row for row in unfolded(rows) if (not row.superseded or row.anchor) and not row.excluded
    ]


def _sorted(
    rows: list[Standing], sort: str, unit: str
) -> tuple[list[Standing], dict[str, Heading]]:
    """What is unknown comes last, either way."""
    sort = sort if sort.removeprefix("-") in COLUMNS else "-rating"
    field, descending = sort.removeprefix("-"), sort.startswith("-")

    def key(row: Standing) -> float | str:
        value: float | str = getattr(row, field)
        return value.casefold() if isinstance(value, str) else value

    known = sorted((r for r in rows if getattr(r, field) is not None), key=key, reverse=descending)
    headings = {
        name: Heading(title.format(unit=unit, Unit=unit.title()), "-" * most_first + name, None)
        for name, (title, most_first) in COLUMNS.items()
    }
    order = "descending" if descending else "ascending"
    headings[field] = Heading(headings[field].title, "-" * (not descending) + field, order)
    return known + [row for row in rows if getattr(row, field) is None], headings


def interval_bars(rows: list[Standing]) -> dict[int, Bar]:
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
    context = {
        "ladder": ladder,
        **_grid(ladder, _placed(standings(ladder)), request.GET.get("page")),
    }
    return render(request, "ladder/head_to_head.html", context)


def _grid(ladder: Ladder, rows: list[Standing], number: str | None) -> dict[str, object]:
    rated = [row for row in rows if row.rating is not None]
    page = Paginator(rated, ENTRANTS_IN_A_GRID, orphans=4).get_page(number)
    # The bots are everyone's opponents, so every page has them.
    shown = [row for row in rated if row.reference or row in page.object_list]
    ids = [row.id for row in shown]
    found = matchups(ladder, ids, ids)
    grid = [(row, [(other, found.get((row.id, other.id))) for other in shown]) for row in shown]
    return {"page": page, "grid": grid}
