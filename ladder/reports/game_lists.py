"""Pages of published games, in a time that does not grow with the number stored.

Each seat has its own index, so each is read by itself and the two are merged here: asked for
either seat at once, a database sorts all of an entrant's games, or scans all of the ladder's.
"""

from collections.abc import Iterable, Sequence

from django.db.models import Q, QuerySet

from pokeladder.ladder.models import Game, Ladder, Match


def finished_games() -> QuerySet[Game]:
    """Those of finished matches: a ladder's, which are numbered, and a knockout's."""
    return Game.objects.filter(Q(number__isnull=False) | Q(match__state=Match.State.FINISHED))


def seats_of(entrant: int, opponent: int | None = None, result: str | None = None) -> list[Q]:
    """`result` is the entrant's: win, loss or draw."""
    seats = []
    for own, other in (("p1", "p2"), ("p2", "p1")):
        conditions: dict[str, object] = {own: entrant}
        if opponent is not None:
            conditions[other] = opponent
        if result:
            conditions["winner"] = {"win": own, "loss": other, "draw": ""}[result]
        seats.append(Q(**conditions))
    return seats


def numbers_among(seats: Iterable[Q], order: str, most: int, **bounds: int) -> list[int]:
    published = Game.objects.filter(number__isnull=False, **bounds).order_by(order)
    numbers = {
        number or 0
        for seat in seats
        for number in published.filter(seat).values_list("number", flat=True)[:most]
    }
    return sorted(numbers, reverse=order.startswith("-"))[:most]


def newest_numbers(
    ladder: Ladder, seats: list[Q] | None, start: int, count: int, before: int | None = None
) -> Sequence[int]:
    """With no seats, everyone's."""
    end = ladder.games + 1 if before is None else min(before, ladder.games + 1)
    if seats is None:
        # They are numbered from 1, with no gaps.
        return range(end - 1, 0, -1)[start : start + count]
    return numbers_among(seats, "-number", start + count, number__lt=end)[start:]


def numbered_games(ladder: Ladder, numbers: Sequence[int]) -> list[Game]:
    """Newest first, and without their logs."""
    games = Game.objects.filter(ladder=ladder, number__in=numbers).order_by("-number")
    games = games.select_related("p1__agent", "p2__agent", "match")
    return list(games.defer("compressed_log", "earlier_logs", "p1__latencies", "p2__latencies"))


def newest_games(
    ladder: Ladder, seats: list[Q] | None, start: int, count: int, before: int | None = None
) -> list[Game]:
    return numbered_games(ladder, newest_numbers(ladder, seats, start, count, before))
