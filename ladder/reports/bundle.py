"""A ladder's rules, ratings, games and results table as one zip, written as it is sent."""

import io
import json
import zipfile
from collections.abc import Iterator
from dataclasses import asdict

from pokeladder.battle.records.bundle import (
    GAMES,
    LADDER,
    METHOD_WITH_EXCLUSIONS,
    RATING_METHOD,
    RESULT_COLUMNS,
    RESULTS,
    entrant_label,
    without_formulas,
)
from pokeladder.ladder.models import Game, Ladder
from pokeladder.ladder.reports.spreadsheet import csv_lines
from pokeladder.ladder.results.fitting import Totals, fit_totals, read_totals, without
from pokeladder.rating.intervals import ratings

GAMES_A_QUERY = 200


class _Outbox(io.RawIOBase):
    """A file that cannot seek, so that zipfile streams."""

    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, data: bytes, /) -> int:  # type: ignore[override]
        self._written += data
        return len(data)

    def take(self) -> bytes:
        data, self._written = bytes(self._written), bytearray()
        return data


def stream_bundle(ladder: Ladder) -> Iterator[bytes]:
    """Holds the games and ratings of one moment, however long it takes to send."""
    totals = read_totals(ladder)
    count = int(sum(games for _, _, games, *_ in totals))
    members = {
        LADDER: iter([json.dumps(_description(ladder, totals, count), indent=2).encode()]),
        RESULTS: _results(ladder, count),
        GAMES: (b"".join(g.log_json + b"\n" for g in games) for games in _batches(ladder, count)),
    }
    outbox = _Outbox()
    with zipfile.ZipFile(outbox, "w", zipfile.ZIP_DEFLATED) as bundle:
        for name, chunks in members.items():
            with bundle.open(name, "w", force_zip64=True) as member:
                for chunk in chunks:
                    member.write(chunk)
                    yield outbox.take()
    yield outbox.take()


def _description(ladder: Ladder, totals: Totals, games: int) -> dict[str, object]:
    entrants = ladder.entrants.select_related("agent").defer("latencies")
    labels = {entrant.pk: str(entrant) for entrant in entrants}
    excluded = {entrant.pk: entrant.excluded for entrant in entrants if entrant.excluded}
    rated = ratings(fit_totals(without(totals, excluded), ladder.anchor_id))
    return {
        "schema": 1,
        "slug": ladder.slug,
        "name": ladder.name,
        "rules": asdict(ladder.rules),
        "fingerprint": ladder.rules.fingerprint,
        "teams": ladder.teams,
        "anchor": str(ladder.anchor),
        "games": games,
        "rating_method": METHOD_WITH_EXCLUSIONS if excluded else RATING_METHOD,
        "excluded": [{"name": labels[pk], "reason": why} for pk, why in excluded.items()],
        "ratings": [
            {"name": labels[pk]} | {name: round(x, 2) for name, x in asdict(rated[pk]).items()}
            for pk in sorted(rated, key=lambda pk: -rated[pk].rating)
        ],
    }


def _batches(ladder: Ladder, count: int, *fields: str) -> Iterator[list[Game]]:
    """Short queries, since an open cursor would block SQLite's writers."""
    games = Game.objects.filter(ladder=ladder).order_by("number")
    if fields:
        games = games.select_related("p1__agent", "p2__agent", "match").only(*fields)
    for start in range(0, count, GAMES_A_QUERY):
        last = min(start + GAMES_A_QUERY, count)
        yield list(games.filter(number__gt=start, number__lte=last))


def _results(ladder: Ladder, count: int) -> Iterator[bytes]:
    yield csv_lines([RESULT_COLUMNS])
    names = ("p1__version", "p1__agent__name", "p2__version", "p2__agent__name")
    for games in _batches(ladder, count, "winner", "match__key", *names):
        rows = []
        for game in games:
            p1, p2 = (entrant_label(e.agent.name, e.version) for e in (game.p1, game.p2))
            winner = {"p1": p1, "p2": p2, "": "draw"}[game.winner]
            rows.append((*map(without_formulas, (p1, p2, winner)), game.match.key, game.id))
        yield csv_lines(rows)
