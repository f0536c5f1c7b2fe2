"""From game logs to the results that count as evidence: single games, and whole sets."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from pokeladder.battle.base.seats import team_of
from pokeladder.battle.play.log import GameLog, LoggedPlayer


@dataclass(frozen=True, slots=True)
class Result:
    # The game's or the set's: its match's id, and then -1 or -2.
    id: str
    match_id: str
    players: list[LoggedPlayer]
    winner: str | None

    def result_for(self, side: str) -> Literal["win", "loss", "draw"]:
        if self.winner is None:
            return "draw"
        return "win" if self.winner == team_of(side) else "loss"

    def points_for(self, side: str) -> float:
        return 0.5 if self.winner is None else float(self.winner == team_of(side))


def results(logs: Iterable[GameLog]) -> Iterator[Result]:
    """In any order. A set's last log gives its result, and one that is unfinished has none."""
    return (result_of(log) for log in logs if log.has_the_result)


def result_of(last: GameLog) -> Result:
    """Of the single game, or of the set that this game ends."""
    if last.set:
        return Result(last.set.id, last.match_id, last.players, last.set.winner)
    return Result(last.game_id, last.match_id, last.players, last.winner)
