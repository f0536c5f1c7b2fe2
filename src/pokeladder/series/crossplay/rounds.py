"""Plays to a precision, in rounds. Only whole rounds are read, so short games have no early say.

The rule reads how wide the intervals are, and never who is ahead. A run that is resumed goes
through its rounds again from the first, so it stops where an unbroken one would.
"""

from collections.abc import Iterator, Mapping
from math import ceil

from pokeladder.battle.play.game import GAMES_IN_A_MATCH
from pokeladder.files.result_tables import Table
from pokeladder.rating.bradley_terry import fit
from pokeladder.rating.intervals import margin, ratings

# Fewer could look precise by luck.
FIRST_DEALS = 10
GROWTH = 1.2

# By its two agents, and then by a game's number: the first one's points.
Scores = Mapping[tuple[str, str], Mapping[int, float]]


def rounds(
    pairs: list[tuple[str, str]], scores: Scores, anchor: str, points: float, most_games: int
) -> Iterator[tuple[list[tuple[str, str]], int]]:
    """Each round's pairs, and the games that they must have in `scores` before the next is asked.

    A pair rests once both of its agents are precise. So an agent that is added plays alone.
    """
    games, read = 0, dict.fromkeys(pairs, 0)
    wide = {agent for pair in pairs for agent in pair}
    while wide and games < most_games:
        deals = max(ceil(GROWTH * games / GAMES_IN_A_MATCH), FIRST_DEALS)
        games = min(GAMES_IN_A_MATCH * deals, most_games)
        if not (playing := [pair for pair in pairs if not wide.isdisjoint(pair)]):
            return
        yield playing, games
        read |= dict.fromkeys(playing, games)
        results, first = _table(scores, read, games).results(), pairs[0][0]
        if first not in (rated := ratings(fit(results, anchor))):
            # No game that is played here would join them to the anchor.
            rated = ratings(fit(results, first))
        margins = {name: margin(rating.low, rating.high) for name, rating in rated.items()}
        wide = {agent for pair in pairs for agent in pair if margins[agent] > points}


def _table(scores: Scores, read: dict[tuple[str, str], int], games: int) -> Table:
    """The pairs of an agent that was not named this time count too."""
    table = Table()
    for pair in sorted(scores):
        for number, score in sorted(scores[pair].items()):
            if number <= read.get(pair, games):
                table.add(*pair, score, 1, str((number - 1) // GAMES_IN_A_MATCH))
    return table
