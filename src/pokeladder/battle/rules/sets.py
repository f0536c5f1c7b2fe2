"""Best-of-N sets. Under such rules a set stands wherever a game otherwise does.

So a match is two sets with the seats changed, and a set's result is what is counted and rated.
"""

from dataclasses import dataclass, replace
from typing import Literal, Self

from pokeladder.battle.base.seats import SIDES, other_team
from pokeladder.battle.rules.deal import derive


@dataclass(frozen=True, slots=True)
class SetScore:
    """A set as one player is told of it: before a game while it is played, and after at its end."""

    id: str
    best_of: int
    # From 1.
    game: int
    wins: int
    losses: int
    draws: int
    over: bool = False

    @property
    def result(self) -> Literal["win", "loss", "draw"] | None:
        """None until it is over."""
        if not self.over:
            return None
        return "draw" if self.wins == self.losses else "win" if self.wins > self.losses else "loss"

    def __str__(self) -> str:
        drawn = f", with {self.draws} drawn" * bool(self.draws)
        return (
            f"This is game {self.game} of a best of {self.best_of}, in which both teams stay the "
            f"same. You have won {self.wins} and lost {self.losses}{drawn}."
        )


@dataclass(frozen=True, slots=True)
class SetRecord:
    """A set as it stands after some of its games. Each game's log holds one."""

    id: str
    # Of each game so far; None for a draw.
    winners: tuple[str | None, ...] = ()
    over: bool = False
    # None until it is over, and if it is drawn.
    winner: str | None = None

    @property
    def game_id(self) -> str:
        """That of the last game played."""
        return game_in_set(self.id, len(self.winners))

    @property
    def game_ids(self) -> list[str]:
        return [game_in_set(self.id, n + 1) for n in range(len(self.winners))]

    def after(self, winner: str | None, best_of: int) -> Self:
        """As on Showdown's server, a drawn game is not played again."""
        winners = (*self.winners, winner)
        lead, left = winners.count(SIDES[0]) - winners.count(SIDES[1]), best_of - len(winners)
        over = abs(lead) > left or left <= 0
        leader = SIDES[lead < 0] if lead and over else None
        return replace(self, winners=winners, over=over, winner=leader)

    def score(self, side: str, best_of: int, game: int) -> SetScore:
        wins, losses, draws = map(self.winners.count, (side, other_team(side), None))
        return SetScore(self.id, best_of, game, wins, losses, draws, self.over)


def game_in_set(set_id: str, game: int) -> str:
    return f"{set_id}-{game}"


def next_seed(seed: str) -> str:
    """Each game has new dice. They follow from the last, so nobody can pick them."""
    return f"sodium,{derive(seed, 'next game')}"
