"""Says which match is to be played next, and when to stop."""

import asyncio
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Protocol

from pokeladder.series.budget import Budget
from pokeladder.series.games import PlayedGame


@dataclass(frozen=True, slots=True)
class Match:
    series: str
    # From 0. Every series of a study has the same deals.
    deal: int
    # Which of its two games are to be played: 0, 1 or both.
    games: tuple[int, ...]
    # Those of its agents that may cost something.
    payers: tuple[str, ...] = ()


# Matches that are begun together or not at all.
Trial = Sequence[Match]
OnGame = Callable[[Match, PlayedGame], None]


class Source(Protocol):
    """A schedule as a referee sees it, perhaps from another process."""

    async def take(self) -> Match | None: ...

    def count(self, match: Match, game: PlayedGame) -> None: ...

    def end(self, match: Match) -> None: ...


class Schedule:
    def __init__(
        self,
        trials: Iterable[Trial],
        on_game: OnGame,
        budget: Budget | None = None,
        read: Callable[[Trial], bool] = lambda trial: False,
        most_unread: float = inf,
    ) -> None:
        """`read` is given each finished trial, and returns whether that is enough.

        It gets them in the order begun, or short games would have the first word.
        """
        self._trials, self._on_game, self._budget = iter(trials), on_game, budget
        self._read, self._most_unread = read, most_unread
        self._next = next(self._trials, None)
        self._ready, self._unread = deque[Match](), deque[Trial]()
        # Each match that has been begun and has not ended, with its games still to come.
        self._open: dict[Match, int] = {}
        self._changed = asyncio.Event()
        self._has_enough = self.met_the_cap = False

    @property
    def has_more(self) -> bool:
        return bool(self._ready or self._next)

    async def take(self) -> Match | None:
        """None once there will be no more."""
        while not self._ready and (trial := self._next):
            if len(self._unread) < self._most_unread and self._fits(trial):
                self._begin(trial)
            elif self._open:
                await self._changed.wait()
            else:
                self.met_the_cap, self._next = True, None
        return self._ready.popleft() if self._ready else None

    def count(self, match: Match, game: PlayedGame) -> None:
        self._open[match] -= 1
        if self._budget:
            self._budget.count(game.logs)
            self._budget.begun -= Counter(match.payers)
        self._on_game(match, game)

    def end(self, match: Match) -> None:
        """Only the cap ends a match that has games to come."""
        if (left := self._open.pop(match)) and self._budget:
            self._budget.begun -= Counter(match.payers * left)
            self.met_the_cap, self._next = True, None
        while self._unread and not any(one in self._open for one in self._unread[0]):
            trial = self._unread.popleft()
            if not self._has_enough and self._read(trial):
                self._has_enough, self._next = True, None
        self._changed.set()
        self._changed.clear()

    def _fits(self, trial: Trial) -> bool:
        return not self._budget or self._budget.fits(_paid_games(trial))

    def _begin(self, trial: Trial) -> None:
        self._ready.extend(trial)
        self._unread.append(trial)
        self._open |= {match: len(match.games) for match in trial}
        if self._budget:
            self._budget.begun += _paid_games(trial)
        self._next = next(self._trials, None)


def _paid_games(trial: Trial) -> Counter[str]:
    return Counter(agent for match in trial for agent in match.payers * len(match.games))
