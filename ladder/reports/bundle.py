"""A ladder's rules, ratings, games and results table as one zip, written as it is sent."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache

from django.db.models import QuerySet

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

# Each query's worth is made in one go, while pages wait, and is kept until its reader has taken it.
LOGS_A_QUERY = 10
ROWS_A_QUERY = 500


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


class _PieceByPiece:
    """A compressor that keeps nothing between pieces. zlib's would keep 256 KB for each reader."""

    def compress(self, data: bytes) -> bytes:
        compressor = zlib.compressobj(wbits=-zlib.MAX_WBITS)
        return compressor.compress(data) + compressor.flush(zlib.Z_SYNC_FLUSH)

    def flush(self) -> bytes:
        return zlib.compressobj(wbits=-zlib.MAX_WBITS).flush()


def stream_bundle(ladder: Ladder) -> Iterator[bytes]:
    """Holds the games and ratings of one moment, however long it takes to send."""
    outbox = _Outbox()
    with zipfile.ZipFile(outbox, "w", zipfile.ZIP_DEFLATED) as bundle:
        for name, pieces in _members(ladder).items():
            with bundle.open(name, "w", force_zip64=True) as member:
                # zipfile has no public way to choose one.
                vars(member)["_compressor"] = _PieceByPiece()
                # No variable keeps a piece while the reader is waited for.
                for _ in map(member.write, pieces):
                    yield outbox.take()
    yield outbox.take()


def log_lines(games: QuerySet[Game]) -> bytes:
    logs = games.values_list("compressed_log", flat=True)
    return b"".join(zlib.decompress(log) + b"\n" for log in logs)


def _members(ladder: Ladder) -> dict[str, Iterator[bytes]]:
    totals = read_totals(ladder)
    count = int(sum(games for _, _, games, *_ in totals))
    return {
        LADDER: iter([json.dumps(_description(ladder, totals, count), indent=2).encode()]),
        RESULTS: _results(ladder, count),
        GAMES: map(log_lines, _batches(ladder, count, LOGS_A_QUERY)),
    }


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


def _batches(ladder: Ladder, count: int, size: int) -> Iterator[QuerySet[Game]]:
    """Short queries, since an open cursor would block SQLite's writers."""
    games = Game.objects.filter(ladder=ladder).order_by("number")
    for start in range(0, count, size):
        yield games.filter(number__gt=start, number__lte=min(start + size, count))


def _results(ladder: Ladder, count: int) -> Iterator[bytes]:
    yield csv_lines([RESULT_COLUMNS])
    yield from map(csv_lines, map(_result_rows, _batches(ladder, count, ROWS_A_QUERY)))


def _result_rows(games: QuerySet[Game]) -> Iterator[tuple[str, ...]]:
    seats = ("p1__agent__name", "p1__version", "p2__agent__name", "p2__version")
    label = cache(lambda name, version: without_formulas(entrant_label(name, version)))
    for side, key, game_id, *named in games.values_list("winner", "match__key", "id", *seats):
        p1, p2 = label(*named[:2]), label(*named[2:])
        yield p1, p2, {"p1": p1, "p2": p2, "": "draw"}[side], key, game_id
