"""The bundle format: a zip of a ladder's rules, ratings, game logs and results table."""

import re

from pokeladder.battle.play.log import GameLog
from pokeladder.battle.records.results import result_of

LADDER = "ladder.json"
RESULTS = "results.csv"
GAMES = "games.jsonl"
# A change to how ratings are fitted takes a new number, and `verify` keeps the old way.
RATING_METHOD = 1
# The same, less the games of the entrants in `excluded`. Only a bundle with any states it.
METHOD_WITH_EXCLUSIONS = 2
RESULT_COLUMNS = ("player_a", "player_b", "winner", "match", "game")


def entrant_label(name: str, version: str | None) -> str:
    return f"{name}@{version}" if version else name


def without_formulas(cell: str) -> str:
    """Where a spreadsheet splits on semicolons, one inside a version would begin a cell."""
    return re.sub(r";(?=[\s\"]*[=+\-@])", ";'", cell)


def result_row(log: GameLog) -> list[str]:
    """Of a single game, or of the set that this game ends."""
    result = result_of(log)
    labels = {player.side: entrant_label(player.name, player.version) for player in log.players[:2]}
    return [*labels.values(), labels.get(result.winner or "", "draw"), log.match_id, result.id]
