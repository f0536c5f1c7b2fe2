"""Writes a cross-play's results beside its games."""

import json
from dataclasses import asdict, astuple, fields
from pathlib import Path

from pokeladder.files.log_folder import save
from pokeladder.ladder.reports.csv_text import spreadsheet
from pokeladder.series.crossplay.markup import latex, latex_table, markdown, markdown_table
from pokeladder.series.crossplay.summary import Pair, Summary
from pokeladder.series.crossplay.wording import methods, sheets

RESULTS = "results.json"
OUTPUTS = (
    *(RESULTS, "ratings.csv", "win-rates.csv", "pairs.csv"),
    *("tables.md", "tables.tex", "methods.md", "methods.tex", "figure.pdf", "figure.png"),
)
LATEX_NEEDS = r"% Needs \usepackage{booktabs,graphicx}"


def write_outputs(folder: Path, summary: Summary) -> None:
    save(folder / RESULTS, json.dumps(summary.document(), indent=2).encode())
    if not summary.games:
        return
    tables, paragraphs = sheets(summary), methods(summary)
    texts = {
        "tables.md": [*map(markdown_table, tables)],
        "tables.tex": [LATEX_NEEDS, *map(latex_table, tables)],
        "methods.md": [*map(markdown, paragraphs)],
        "methods.tex": [*map(latex, paragraphs)],
    }
    for name, parts in texts.items():
        save(folder / name, "\n\n".join(parts).encode() + b"\n")
    for name, rows in _spreadsheets(summary).items():
        save(folder / name, spreadsheet(rows))
    # Imported here, since it takes a second, which a mistaken command should not wait for.
    from pokeladder.series.crossplay.figure import figure_files

    for suffix, content in figure_files(summary).items():
        save(folder / f"figure.{suffix}", content)


def _spreadsheets(summary: Summary) -> dict[str, list[list[object]]]:
    names = [agent.name for agent in summary.agents]
    ratings = [
        row | asdict(agent) | {"models": " ".join(agent.models)}
        for row, agent in zip(summary.ratings, summary.agents, strict=True)
    ]
    return {
        "ratings.csv": [[*ratings[0]], *([*row.values()] for row in ratings)],
        "win-rates.csv": [
            ["name", *names],
            *([name, *rates] for name, rates in zip(names, summary.matrix(), strict=True)),
        ],
        "pairs.csv": [[f.name for f in fields(Pair)], *([*astuple(p)] for p in summary.pairs)],
    }
