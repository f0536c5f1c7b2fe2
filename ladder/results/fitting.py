"""A ladder's ratings, fitted from its running totals."""

import logging
from collections.abc import Container, Iterator
from contextlib import contextmanager
from functools import lru_cache

from django.db import transaction
from django.db.models import F, Max, QuerySet
from numpy.linalg import LinAlgError

from pokeladder.ladder.models import Entrant, Ladder, RatingPoint
from pokeladder.rating.bradley_terry import Fit, fit
from pokeladder.rating.intervals import ratings
from pokeladder.rating.ranks import disagreeing, rank_ranges
from pokeladder.rating.results import from_match_totals

logger = logging.getLogger(__name__)
# A rating is kept each time that its games have grown by this factor.
HISTORY_STEP = 1.06

Totals = tuple[tuple[int, int, float, float, float], ...]


def read_totals(ladder: Ladder) -> Totals:
    """In one query, and so as they stood at one moment."""
    columns = ("entrant", "opponent", "wins", "losses", "draws", "score_products")
    return tuple(
        (entrant, opponent, wins + losses + draws, wins + draws / 2, products)
        for entrant, opponent, wins, losses, draws, products in (
            ladder.pairs.order_by("pk").values_list(*columns)
        )
    )


def without(totals: Totals, excluded: Container[int]) -> Totals:
    return tuple(pair for pair in totals if pair[0] not in excluded and pair[1] not in excluded)


@lru_cache(8)
def fit_totals(totals: Totals, anchor: int | None) -> Fit[int] | None:
    return fit(from_match_totals(totals), anchor) if anchor else None


def current_fit(ladder: Ladder) -> Fit[int] | None:
    excluded = set(ladder.entrants.exclude(excluded="").values_list("pk", flat=True))
    return fit_totals(without(read_totals(ladder), excluded), ladder.anchor_id)


def mark_stale(ladders: QuerySet[Ladder]) -> None:
    ladders.update(revision=F("revision") + 1)


@contextmanager
def alone(ladder: Ladder) -> Iterator[None]:
    """Keeps numerical trouble on one ladder from stopping the others."""
    try:
        yield
    except (ArithmeticError, LinAlgError):
        logger.exception("The ratings of %s cannot be fitted", ladder.slug)


def refit_stale_ladders() -> None:
    for ladder in Ladder.objects.filter(revision__gt=F("fitted_revision")):
        with alone(ladder):
            refit(ladder)


def refit(ladder: Ladder) -> None:
    fitted = current_fit(ladder)
    ranked = ladder.entrants.filter(agent__is_reference=False, superseded=False).values_list(
        "pk", flat=True
    )
    bots = ladder.entrants.filter(agent__is_reference=True).values_list("pk", flat=True)
    flagged = disagreeing(fitted, bots) if fitted else set()
    rated, ranges = ratings(fitted), rank_ranges(fitted, ranked) if fitted else {}
    entrants = list(ladder.entrants.only("pk", "ladder", "wins", "losses", "draws"))
    for entrant in entrants:
        found = rated.get(entrant.pk)
        entrant.rating = found.rating if found else None
        entrant.low = found.low if found else None
        entrant.high = found.high if found else None
        entrant.rank_best, entrant.rank_worst = ranges.get(entrant.pk, (None, None))
        entrant.flagged = entrant.pk in flagged
    with transaction.atomic():
        # A slower fit of older results must not overwrite a newer one.
        unfitted = Ladder.objects.filter(pk=ladder.pk, fitted_revision__lt=ladder.revision)
        if unfitted.update(fitted_revision=ladder.revision):
            changed = ["rating", "low", "high", "rank_best", "rank_worst", "flagged"]
            Entrant.objects.bulk_update(entrants, changed, batch_size=200)
            _extend_histories(ladder, entrants)


def _extend_histories(ladder: Ladder, entrants: list[Entrant]) -> None:
    points = RatingPoint.objects.filter(entrant__ladder=ladder, anchor=ladder.anchor_id)
    latest = dict(points.values_list("entrant").annotate(Max("games")))
    RatingPoint.objects.bulk_create(
        RatingPoint(
            entrant=e,
            anchor_id=ladder.anchor_id,
            games=e.games,
            rating=e.rating,
            low=e.low,
            high=e.high,
        )
        for e in entrants
        if e.rating is not None and e.low is not None and e.high is not None and ladder.anchor_id
        if e.games > HISTORY_STEP * latest.get(e.pk, 0)
    )
