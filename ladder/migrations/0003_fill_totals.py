"""Fills the new running totals from the games already played, and asks for a refit."""

import json
import zlib
from collections import Counter, defaultdict
from typing import Any

from django.db import migrations
from django.db.models import F


def fill_totals(apps: Any, schema_editor: object) -> None:
    ladders, entrants, pairs, games, journal = (
        apps.get_model("ladder", name).objects
        for name in ("Ladder", "Entrant", "Pair", "Game", "JournalEntry")
    )
    products, first_scores = defaultdict[tuple[int, int], float](float), dict[int, float]()
    published = games.filter(number__isnull=False).order_by("ladder", "number")
    for match, p1, p2, winner in published.values_list("match", "p1", "p2", "winner").iterator():
        score = float((winner == "p1") == (p1 < p2)) if winner else 0.5
        if match in first_scores:
            products[min(p1, p2), max(p1, p2)] += first_scores.pop(match) * score
        else:
            first_scores[match] = score
    for (entrant, opponent), total in products.items():
        pairs.filter(entrant=entrant, opponent=opponent).update(score_products=total)

    unrated = Counter[int]()
    for game in games.filter(number=None):
        for decision in json.loads(zlib.decompress(game.compressed_log))["decisions"]:
            unrated[getattr(game, f"{decision['side']}_id")] += _cost(decision)
    for entry in journal.select_related("match"):
        is_first = (entry.side == "p1") == entry.game_id.endswith("-1")
        entrant = entry.match.first_id if is_first else entry.match.second_id
        unrated[entrant] += _cost(json.loads(entry.outcome)["decision"])
    entrants.update(spent_usd=F("cost_usd"))
    for entrant, dollars in unrated.items():
        entrants.filter(pk=entrant).update(spent_usd=F("spent_usd") + dollars)
    ladders.update(revision=F("revision") + 1)


def _cost(decision: dict[str, Any]) -> Any:
    return (decision.get("usage") or {}).get("cost_usd") or 0


class Migration(migrations.Migration):
    dependencies = [("ladder", "0002_scheduling")]
    operations = [migrations.RunPython(fill_totals, migrations.RunPython.noop)]
