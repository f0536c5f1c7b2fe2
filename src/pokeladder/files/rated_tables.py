"""The ratings of a table of results, as `rate` and `crossplay` give them."""

from dataclasses import asdict, fields
from typing import Any

from pokeladder.battle.base.errors import UserError
from pokeladder.bots.reference import DEFAULT_ANCHOR
from pokeladder.files.result_tables import Table
from pokeladder.rating.bradley_terry import PRIOR_DRAWS, NoFiniteFit, fit
from pokeladder.rating.intervals import Rating, is_provisional, ratings
from pokeladder.rating.ranks import rank_ranges

Row = dict[str, Any]


def choose_anchor(table: Table, typed: str | None, stated: str | None = None) -> str:
    """`stated` is that of the bundle or the folder, which may have no games."""
    games = table.games()
    if typed is None:
        usual = (name for name in (stated, table.find(DEFAULT_ANCHOR)) if name and games[name])
        return next(usual, None) or min(games, key=lambda name: (-games[name], name.casefold()))
    versions = [name for name in games if name.startswith(f"{typed}@")]
    for name in (typed, table.find(typed), *versions * (len(versions) == 1)):
        if name and games[name]:
            return name
    some = ", ".join(repr(name) for name, _ in games.most_common(10))
    raise UserError(
        f"The anchor {typed!r} has played no game in this table. Among its players: {some}."
    )


def rating_rows(table: Table, anchor: str, prior: float = PRIOR_DRAWS) -> list[Row]:
    """From the best down, and then those that no games join to the anchor."""
    try:
        fitted = fit(table.results(), anchor, prior)
    except NoFiniteFit as error:
        raise UserError(
            f"With --prior 0 there is no finite fit: {', '.join(map(repr, error.names[:10]))} won "
            "every game against the rest, or lost every one. Leave --prior out."
        ) from None
    assert fitted
    games, rated, ranges = table.games(), ratings(fitted), rank_ranges(fitted, fitted.names)
    rows = [_row(name, games[name], rated.get(name), ranges.get(name)) for name in sorted(games)]
    return sorted(rows, key=lambda row: (row["rating"] is None, -round(row["rating"] or 0, 4)))


def _row(name: str, games: int, rating: Rating | None, ranks: tuple[int, int] | None) -> Row:
    best, worst = ranks or (None, None)
    return {
        "name": name,
        **(asdict(rating) if rating else {field.name: None for field in fields(Rating)}),
        "games": games,
        "rank_best": best,
        "rank_worst": worst,
        "provisional": is_provisional(rating.low, rating.high) if rating else None,
    }
