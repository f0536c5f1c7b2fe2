"""A ladder's rules, ratings, games and results table as one zip, written as it is sent."""

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Self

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
from pokeladder.competition.record import COMPETITION, KNOCKOUT, RECORD
from pokeladder.ladder.competitions.holding_back import require_shown
from pokeladder.ladder.competitions.results import record_of
from pokeladder.ladder.models import Competition, Entrant, Game, Ladder, TeamRecord, competition_on
from pokeladder.ladder.models.matches import stored_logs
from pokeladder.ladder.reports.csv_text import csv_lines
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


def stream_bundle(ladder: Ladder, edit: Callable[[bytes], bytes] = bytes) -> Iterator[bytes]:
    """Holds the games and ratings of one moment, however long it takes to send.

    `edit` is given its files, some whole lines at a time.
    """
    require_shown(ladder)
    return _zipped(ladder, edit)


def _zipped(ladder: Ladder, edit: Callable[[bytes], bytes]) -> Iterator[bytes]:
    outbox = _Outbox()
    with zipfile.ZipFile(outbox, "w", zipfile.ZIP_DEFLATED) as bundle:
        for name, pieces in _members(ladder).items():
            with bundle.open(name, "w", force_zip64=True) as member:
                # zipfile has no public way to choose one.
                vars(member)["_compressor"] = _PieceByPiece()
                # No variable keeps a piece while the reader is waited for.
                for _ in map(member.write, map(edit, pieces)):
                    yield outbox.take()
    yield outbox.take()


@dataclass(frozen=True, slots=True)
class Names:
    """As they stood at one moment. A stored log has the names that its game was played under."""

    labels: dict[int, str]
    # From each name that an agent has given up, and the entrants whose logs may hold one.
    current: dict[str, str]
    renamed: set[int]

    @classmethod
    def on(cls, ladder_id: int) -> Self:
        # In one query, so that a rename comes before all of it or after.
        rows = Entrant.objects.filter(ladder=ladder_id).values_list(
            *("pk", "version", "agent__name", "agent__former_names__name"),
            *("agent__partner__name", "agent__partner__former_names__name"),
        )
        names = cls({}, {}, set())
        for pk, version, name, former, partner, partners_former in rows:
            names.labels[pk] = entrant_label(name, version)
            for old, new in ((former, name), (partners_former, partner)):
                if old:
                    names.current[old] = new
                    names.renamed.add(pk)
        return names


def log_lines(names: Names, games: QuerySet[Game]) -> bytes:
    def line(stored: bytes, *entrants: int) -> bytes:
        if names.renamed.isdisjoint(entrants):
            return stored
        log = json.loads(stored)
        for player in log["players"]:
            player["name"] = names.current.get(player["name"], player["name"])
        return json.dumps(log, ensure_ascii=False, separators=(",", ":")).encode()

    rows = games.values_list("earlier_logs", "compressed_log", "p1", "p2")
    return b"".join(
        line(stored, p1, p2) + b"\n"
        for earlier, last, p1, p2 in rows
        for stored in stored_logs(earlier, last)
    )


def _members(ladder: Ladder) -> dict[str, Iterator[bytes]]:
    totals, names = read_totals(ladder), Names.on(ladder.pk)
    count = int(sum(games for _, _, games, *_ in totals))
    description = _description(ladder, names.labels, totals, count)
    return {
        LADDER: iter([json.dumps(description, indent=2).encode()]),
        RESULTS: _results(ladder, names.labels, count),
        GAMES: map(partial(log_lines, names), _batches(ladder, count, LOGS_A_QUERY)),
        **_competition(competition_on(ladder), names),
    }


def _competition(competition: Competition | None, names: Names) -> dict[str, Iterator[bytes]]:
    """Only once it has ended. Until then, a bundle is of its qualifier alone."""
    if not competition or competition.stage != Competition.Stage.ENDED:
        return {}
    record = record_of(competition)
    record.entrants[:] = [replace(entry, name=names.labels[entry.id]) for entry in record.entrants]
    keys = [m.id for series in record.series for m in series.matches if m.state == "finished"]
    games = (Game.objects.filter(match__key=key).order_by("id") for key in keys)
    return {
        COMPETITION: iter([RECORD.dump_json(record, indent=2)]),
        KNOCKOUT: map(partial(log_lines, names), games),
    }


def _description(
    ladder: Ladder, labels: dict[int, str], totals: Totals, games: int
) -> dict[str, object]:
    excluded = dict(ladder.entrants.exclude(excluded="").values_list("pk", "excluded"))
    rated = ratings(fit_totals(without(totals, excluded), ladder.anchor_id))
    rules = ladder.rules
    return {
        "schema": 1,
        "slug": ladder.slug,
        "name": ladder.name,
        "rules": {
            name: rule for name, rule in asdict(rules).items() if name not in rules.unwritten
        },
        "fingerprint": rules.fingerprint,
        "teams": ladder.teams,
        **(_played_teams(ladder, labels, games) if rules.own_teams else {}),
        "anchor": labels.get(ladder.anchor_id or 0),
        "games": games,
        "rating_method": METHOD_WITH_EXCLUSIONS if excluded else RATING_METHOD,
        "excluded": [{"name": labels[pk], "reason": why} for pk, why in excluded.items()],
        "ratings": [
            {"name": labels[pk]} | {name: round(x, 2) for name, x in asdict(rated[pk]).items()}
            for pk in sorted(rated, key=lambda pk: -rated[pk].rating)
        ],
    }


def _played_teams(ladder: Ladder, labels: dict[int, str], games: int) -> dict[str, object]:
    shown = TeamRecord.objects.filter(entrant__ladder=ladder, first_game__lte=games)
    played = shown.order_by("pk").values_list("entrant", "packed")
    return {"played_teams": [{"entrant": labels[pk], "packed": packed} for pk, packed in played]}


def _batches(ladder: Ladder, count: int, size: int) -> Iterator[QuerySet[Game]]:
    """Short queries, since an open cursor would block SQLite's writers."""
    games = Game.objects.filter(ladder=ladder).order_by("number")
    for start in range(0, count, size):
        yield games.filter(number__gt=start, number__lte=min(start + size, count))


def _results(ladder: Ladder, labels: dict[int, str], count: int) -> Iterator[bytes]:
    cells = {pk: without_formulas(label) for pk, label in labels.items()}
    yield csv_lines([RESULT_COLUMNS])
    yield from map(
        csv_lines, map(partial(_result_rows, cells), _batches(ladder, count, ROWS_A_QUERY))
    )


def _result_rows(cells: dict[int, str], games: QuerySet[Game]) -> Iterator[tuple[str, ...]]:
    for side, key, game_id, *seated in games.values_list("winner", "match__key", "id", "p1", "p2"):
        p1, p2 = (cells[pk] for pk in seated)
        yield p1, p2, {"p1": p1, "p2": p2, "": "draw"}[side], key, game_id
