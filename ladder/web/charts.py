"""What the charts draw. charts.js only draws it."""

from collections import Counter
from math import floor, log10
from typing import Any

from pokeladder.ladder.models import Entrant
from pokeladder.ladder.reports.standings import Standing
from pokeladder.ladder.results.latency import GROWTH
from pokeladder.ladder.templatetags.figures import duration

BINS_A_DECADE = 5
# With more entrants than this, only those on the frontier are named.
MOST_NAMES = 14
# A cost that is only a lower bound could make anyone look cheap.
COVERAGE_FOR_THE_FRONTIER = 0.95


def trade_off(rows: list[Standing], figure: str) -> dict[str, Any] | None:
    """Rating against a figure of which less is better. On the frontier, nobody beats both."""
    known = [
        row for row in rows if not row.reference and None not in (row.rating, getattr(row, figure))
    ]
    points: list[dict[str, Any]] = []
    best = float("-inf")
    for row in sorted(known, key=lambda row: (getattr(row, figure), -(row.rating or 0))):
        is_cost = figure == "cost_per_game_usd"
        coverage = (row.cost_coverage or 0) if is_cost else 1
        on_frontier = coverage >= COVERAGE_FOR_THE_FRONTIER and (row.rating or 0) > best
        best = (row.rating or 0) if on_frontier else best
        points.append(
            {"x": getattr(row, figure), "y": row.rating, "low": row.low, "high": row.high}
            | {"name": _label(row, known), "note": f", {row.cost_source}" * is_cost}
            | {"frontier": on_frontier, "partial": coverage < 1}
            | {"named": on_frontier or len(known) <= MOST_NAMES}
        )
    if not points:
        return None
    return {
        "points": points,
        "bots": _bots(rows),
        "has_partial": any(point["partial"] for point in points),
        "has_unnamed": not all(point["named"] for point in points),
    }


def _label(row: Standing, rows: list[Standing]) -> str:
    has_twin = any(other.name == row.name and other.id != row.id for other in rows)
    if not has_twin:
        return row.name
    return (
        f"{row.name}: {row.model}, {row.harness}"
        if row.model
        else f"{row.name}@{row.version or ''}"
    )


def _bots(rows: list[Standing]) -> list[dict[str, Any]]:
    return [{"name": r.name, "y": r.rating} for r in rows if r.reference and r.rating is not None]


def history(entrant: Entrant, rows: list[Standing]) -> dict[str, Any] | None:
    if entrant.rating is None or entrant.pk == entrant.ladder.anchor_id:
        return None
    past = entrant.history.filter(anchor=entrant.ladder.anchor_id, games__lt=entrant.games)
    points = [
        {"x": point.games, "y": point.rating, "low": point.low, "high": point.high}
        | {"at": f"{point.at:%Y-%m-%d %H:%M} UTC"}
        for point in past.order_by("games")
    ]
    now = {"x": entrant.games, "y": entrant.rating, "low": entrant.low, "high": entrant.high}
    return {
        "unit": entrant.ladder.unit,
        "points": [*points, now | {"at": "now"}],
        "bots": _bots([r for r in rows if r.id != entrant.pk]),
    }


def latencies(entrant: Entrant) -> dict[str, Any] | None:
    bins = Counter[int]()
    for bucket, count in entrant.latencies.items():
        bins[floor(BINS_A_DECADE * int(bucket) * log10(GROWTH))] += count
    if not bins:
        return None
    span = range(min(bins), max(bins) + 1)
    return {
        "labels": [duration(10 ** (n / BINS_A_DECADE)) for n in span],
        "shares": [100 * bins[n] / bins.total() for n in span],
    }
