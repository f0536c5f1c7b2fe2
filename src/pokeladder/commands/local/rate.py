import argparse
from pathlib import Path
from typing import Any

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.log import GameLog
from pokeladder.bots.reference import DEFAULT_ANCHOR
from pokeladder.files.logged_results import LoggedResults, holds_logs, read_results
from pokeladder.files.rated_tables import choose_anchor, rating_rows
from pokeladder.files.result_tables import read_table
from pokeladder.rating.bradley_terry import PRIOR_DRAWS
from pokeladder.terminal import console
from pokeladder.terminal.console import note, note_once, number, progress, report

LEAST_PRIOR = 0.001
LONGEST_NAME_SHOWN = 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        type=Path,
        metavar="PATH",
        help="game logs, as a file, a folder, a cross-play's folder or a bundle; or a table with "
        "the columns player_a, player_b, winner (a name, or draw), and optionally count and match, "
        "or with LMArena's or evalica's, as CSV or JSON Lines; - for a table on standard input",
    )
    parser.add_argument(
        "--anchor",
        metavar="NAME",
        help=f"held at 1500 (default: the bundle's or the cross-play's, or {DEFAULT_ANCHOR}, or "
        "else whoever has played most)",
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
    found = _read(arguments.file)
    table = found.table
    for spellings in table.spellings.values():
        if len(spellings) > 1:
            note(f"Read as one player: {', '.join(map(repr, spellings))}")
    if table.ignored:
        note(f"Columns that were not read: {', '.join(map(repr, table.ignored))}")
    anchor = choose_anchor(table, arguments.anchor, found.anchor)
    rows = rating_rows(table, anchor, arguments.prior)
    document = {"anchor": anchor, "prior": arguments.prior, "games": sum(table.counts)}
    document |= {"ignored_columns": list(table.ignored), "ratings": rows}
    report(arguments, document, _describe(rows, anchor))


def _read(path: Path) -> LoggedResults:
    if not holds_logs(path):
        return LoggedResults(read_table(path))

    def on_log(log: GameLog) -> None:
        bar.update()
        if log.set:
            note_once("These games were played in sets, and each set counts as one game.")

    with progress(None, "log") as bar:
        found = read_results(path, on_log)
    for name, reason in found.excluded.items():
        note(f"As on its board, the games of {name!r} are left out: {reason!r}")
    for line in found.notes:
        note(line)
    if not found.table.scores:
        raise UserError(f"{path} holds no games to rate.")
    return found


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
