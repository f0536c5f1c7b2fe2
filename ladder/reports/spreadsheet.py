"""The leaderboard as CSV."""

from dataclasses import astuple, fields

from pokeladder.ladder.reports.csv_text import spreadsheet
from pokeladder.ladder.reports.standings import Standing


def leaderboard_sheet(rows: list[Standing]) -> bytes:
    return spreadsheet([[field.name for field in fields(Standing)], *map(astuple, rows)])
