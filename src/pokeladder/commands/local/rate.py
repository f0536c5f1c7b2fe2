import argparse
from collections import Counter
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from pokeladder.battle.base.errors import UserError
from pokeladder.bots.reference import DEFAULT_ANCHOR
from pokeladder.files.result_tables import Table, read_table
from pokeladder.rating.bradley_terry import PRIOR_DRAWS, NoFiniteFit, fit
from pokeladder.rating.intervals import Rating, is_provisional, ratings
from pokeladder.rating.ranks import rank_ranges
from pokeladder.terminal import console
from pokeladder.terminal.console import note, number, report

LEAST_PRIOR = 0.001
LONGEST_NAME_SHOWN = 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="a table with the columns player_a, player_b, winner (a name, or draw), and "
        "optionally count and match, or with LMArena's or evalica's; "
        "CSV or JSON Lines; - for standard input",
    )
    parser.add_argument(
        "--anchor",
        metavar="NAME",
        help=f"held at 1500 (default: {DEFAULT_ANCHOR}, or else whoever has played most)",
    )
    parser.add_argument(
        "--prior",
        type=number(float, 0, 1000),
        default=PRIOR_DRAWS,
        metavar="N",
        help="virtual draws for each player; 0 is plain maximum likelihood (default: %(default)g)",
    )


def run(arguments: argparse.Namespace) -> None:
    if 0 < arguments.prior < LEAST_PRIOR:
        raise UserError(f"--prior is 0, or at least {LEAST_PRIOR}.")
    table = read_table(arguments.file)
    for spellings in table.spellings.values():
        if len(spellings) > 1:
            note(f"Read as one player: {', '.join(map(repr, spellings))}")
    if table.ignored:
        note(f"Columns that were not read: {', '.join(map(repr, table.ignored))}")
    games = Counter[str]()
    for player, opponent, count in zip(table.players, table.opponents, table.counts, strict=True):
        games[player] += count
        games[opponent] += count
    anchor = _anchor(table, games, arguments.anchor)
    try:
        fitted = fit(table.results(), anchor, arguments.prior)
    except NoFiniteFit as error:
        raise UserError(
            f"With --prior 0 there is no finite fit: {', '.join(map(repr, error.names[:10]))} won "
            "every game against the rest, or lost every one. Leave --prior out."
        ) from None
    assert fitted
    rated, ranges = ratings(fitted), rank_ranges(fitted, fitted.names)
    rows = [_row(name, games[name], rated.get(name), ranges.get(name)) for name in sorted(games)]
    rows.sort(key=lambda row: (row["rating"] is None, -round(row["rating"] or 0, 4)))
    document = {"anchor": anchor, "prior": arguments.prior, "games": sum(table.counts)}
    document |= {"ignored_columns": list(table.ignored), "ratings": rows}
    report(arguments, document, _describe(rows, anchor))


def _anchor(table: Table, games: Counter[str], typed: str | None) -> str:
    named = table.find(DEFAULT_ANCHOR if typed is None else typed)
    if named and games[named]:
        return named
    if typed is None:
        return min(games, key=lambda name: (-games[name], name.casefold()))
    some = ", ".join(repr(name) for name, _ in games.most_common(10))
    raise UserError(
        f"The anchor {typed!r} has played no game in this table. Among its players: {some}."
    )


def _row(
    name: str, games: int, rating: Rating | None, ranks: tuple[int, int] | None
) -> dict[str, Any]:
    best, worst = ranks or (None, None)
    return {
        "name": name,
        **(asdict(rating) if rating else {field.name: None for field in fields(Rating)}),
        "games": games,
        "rank_best": best,
        "rank_worst": worst,
        "provisional": is_provisional(rating.low, rating.high) if rating else None,
    }


def _describe(rows: list[dict[str, Any]], anchor: str) -> str:
    cells = []
    for row in rows:
        best, worst = row["rank_best"], row["rank_worst"]
        ranks = f"{best}-{worst}" if best != worst else str(best or "")
        if row["rating"] is None:
            rated = ["", "", "unrated: no chain of games joins it to the anchor"]
        elif row["name"] == anchor:
            rated = [f"{row['rating']:.0f}", "", "anchor"]
        else:
            rated = [
                f"{row['rating']:.0f}",
                f"{row['se']:.1f}",
                f"{row['low']:.0f} to {row['high']:.0f}",
            ]
        rated[-1] += ", provisional" * bool(row["provisional"])
        cells.append([ranks, row["name"][:LONGEST_NAME_SHOWN], row["games"], *rated])
    return console.table(
        cells, "rlrrrl", ["ranks", "player", "games", "rating", "se", "95% interval"]
    )
