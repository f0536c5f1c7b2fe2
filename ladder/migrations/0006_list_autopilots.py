"""Lists the autopilots of games already played, and asks for a refit to begin each history."""

import json
import zlib
from typing import Any

from django.db import migrations
from django.db.models import F, Q


def list_autopilots(apps: Any, schema_editor: object) -> None:
    ladders, games, turns = (
        apps.get_model("ladder", n) for n in ("Ladder", "Game", "AutopilotTurn")
    )
    faulty = games.objects.filter(Q(p1__autopilots__gt=0) | Q(p2__autopilots__gt=0))
    for pk in list(
        faulty.filter(number__isnull=False).order_by("number").values_list("pk", flat=True)
    ):
        game = games.objects.get(pk=pk)
        turns.objects.bulk_create(
            turns(
                entrant_id=getattr(game, f"{d['side']}_id"),
                game=game,
                turn=d["turn"],
                cause=d["cause"],
            )
            for d in json.loads(zlib.decompress(game.compressed_log))["decisions"]
            if d["source"] == "autopilot"
        )
    ladders.objects.update(revision=F("revision") + 1)


class Migration(migrations.Migration):
    dependencies = [("ladder", "0005_site")]
    operations = [migrations.RunPython(list_autopilots, migrations.RunPython.noop)]
