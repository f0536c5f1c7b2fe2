"""Asks for the reviews that a page would show, and reads those that a worker has made.

Nothing is reviewed until somebody looks, each game once, and only so many in an hour.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

from django.db import DatabaseError, transaction
from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from pokeladder.bots.review.game import REVIEW, Review
from pokeladder.bots.review.summary import Seated, Summary, summarise
from pokeladder.ladder.models import Entrant, Game, GameReview

Row = TypeVar("Row", Game, GameReview)

# In each seat, so a summary is of twice as many.
OWN_GAMES, GAMES_OF_EACH_ABOVE = 15, 5
# The nearest ones.
MOST_ABOVE = 3
# An entrant that has its full number is brought up to date this often at most.
FRESH_FOR = timedelta(minutes=10)
# A review may have failed for want of CPU or of an engine, so that is not held against it for good.
FAILED_FOR = timedelta(hours=1)
MOST_AN_HOUR = 600
MOST_WAITING = 200
# Replays ask only while less than this share of either is used, or a crawler would use it all.
FOR_REPLAYS = 0.5


@dataclass(frozen=True, slots=True)
class EntrantReview:
    summary: Summary
    # How many of the games that it would be of are still to be reviewed.
    waiting: int
    # Why some cannot be judged, or are to be trusted less.
    note: str | None


def due() -> QuerySet[GameReview]:
    """The latest asked for comes first: whoever asked is the likeliest to be still looking."""
    return GameReview.objects.filter(waiting=True).order_by("-asked_at")


def of_game(game: Game) -> tuple[Review | None, bool]:
    """Its review if that is made, and whether it is on its way. `game` is public."""
    if not (rows := _less_old_failures([*GameReview.objects.filter(game=game.set_id or game.pk)])):
        return None, bool(_ask([game], FOR_REPLAYS))
    [row] = rows
    # A set stands for its last game.
    found = _read(row)
    return next((r for r in found if game.pk == r.game_id or r is found[-1]), None), row.waiting


def of_entrant(entrant: Entrant, above: Sequence[int], *, ask: bool) -> EntrantReview:
    """`above` is a few of the entrants above it."""
    wanted = {entrant.pk: OWN_GAMES} | dict.fromkeys(above, GAMES_OF_EACH_ABOVE)
    # Twice as many, so that the old stay in the summary while the new ones wait.
    asked = _newest(GameReview.objects.all(), {pk: 2 * most for pk, most in wanted.items()})
    asked = _less_old_failures(asked)
    made = [row for row in asked if not row.waiting]
    newest = _newest(Game.objects.all(), wanted, "compressed_log", "earlier_logs")
    missing: dict[str, Game] = {}
    for pk, most in wanted.items():
        theirs = _in_seats(asked, pk, most)
        is_fresh = len(theirs) == 2 * most and any(
            row.waiting or row.asked_at > timezone.now() - FRESH_FOR for row, _ in theirs
        )
        if ask and not is_fresh:
            missing |= {game.pk: game for game, _ in _in_seats(newest, pk, most)}
    for row in asked:
        missing.pop(row.game_id, None)
    waiting = _ask([*missing.values()]) + sum(row.waiting for row in asked)

    def seated(pk: int) -> list[Seated]:
        rows = _in_seats(made, pk, wanted[pk])
        return [(review, side) for row, side in rows for review in _read(row)]

    own, others = seated(entrant.pk), [game for pk in above for game in seated(pk)]
    note = next((review.note for review, _ in own if review.note), None)
    return EntrantReview(summarise(own, others), waiting, note)


def _newest(rows: QuerySet[Row], wanted: dict[int, int], *unread: str) -> list[Row]:
    """Of public games, in one query, which reads each seat by its own index."""
    latest = rows.filter(number__isnull=False).order_by("-number").values("pk")
    first, *rest = (
        rows.model.objects.defer(*unread).filter(pk__in=latest.filter(**{side: pk})[:most])
        for pk, most in wanted.items()
        for side in ("p1", "p2")
    )
    found: dict[Any, Row] = {row.pk: row for row in first.union(*rest, all=True)}
    return sorted(found.values(), key=lambda row: -(row.number or 0))


def _in_seats(rows: list[Row], entrant: int, most: int) -> list[tuple[Row, str]]:
    seated = [
        (row, side)
        for side in ("p1", "p2")
        for row in [row for row in rows if getattr(row, f"{side}_id") == entrant][:most]
    ]
    return sorted(seated, key=lambda each: -(each[0].number or 0))


def _less_old_failures(rows: list[GameReview]) -> list[GameReview]:
    """Forgets those, so that they are asked for again."""
    before = timezone.now() - FAILED_FOR
    if old := [r.pk for r in rows if r.failures and not r.waiting and r.asked_at < before]:
        with suppress(DatabaseError), transaction.atomic():
            GameReview.objects.filter(pk__in=old).delete()
    return [row for row in rows if row.pk not in old]


def _read(row: GameReview) -> list[Review]:
    return [REVIEW.validate_json(line) for line in row.findings.split("\n") if line]


def _ask(games: list[Game], share: float = 1) -> int:
    """Queues as many of the first as there is room for, and says how many."""
    if not games:
        return 0
    now = timezone.now()
    is_recent, is_waiting = Q(asked_at__gt=now - timedelta(hours=1)), Q(waiting=True)
    counts = GameReview.objects.filter(is_recent | is_waiting).aggregate(
        recent=Count("pk", filter=is_recent), queued=Count("pk", filter=is_waiting)
    )
    left = min(share * MOST_AN_HOUR - counts["recent"], share * MOST_WAITING - counts["queued"])
    rows = [
        GameReview(
            game_id=game.set_id or game.pk, p1_id=game.p1_id, p2_id=game.p2_id, number=game.number
        )
        for game in games[: max(int(left), 0)]
    ]
    for place, row in enumerate(rows):
        row.asked_at = now - timedelta(microseconds=place)
    # A page is still worth showing when nothing can be written, as on a full disk.
    with suppress(DatabaseError), transaction.atomic():
        return len(GameReview.objects.bulk_create(rows, ignore_conflicts=True))
    return 0
