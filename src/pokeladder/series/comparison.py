"""Plays OLD and NEW, against each other or against a panel, until a sequential test decides."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from pokeladder.battle.play.game import GAMES_IN_A_MATCH
from pokeladder.battle.rules.deal import derive, draw
from pokeladder.battle.rules.setup import Setup
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.rating.sequential import Comparison, Verdict
from pokeladder.series.games import PlayedGame, Series
from pokeladder.series.scores import Tally
from pokeladder.terminal.agent_arguments import Contender

# How far play may run ahead of a long game, for each game at once. What is ahead may be wasted.
TRIALS_AHEAD = 2


@dataclass(frozen=True, slots=True)
class Trial:
    opponent: int | None
    old: float
    new: float


@dataclass
class Trials:
    """A trial is a match between the two, or one match each on one deal against one of a panel."""

    old: Contender
    new: Contender
    panel: list[Contender]
    setup: Setup
    seed: str
    tally: Tally
    # Is given the trial's number, which of the two played ("" for both), and a game.
    on_game: Callable[[int, str, PlayedGame], None]
    test: Comparison = field(default_factory=Comparison)
    begun: int = 0
    finished: int = 0
    _cost_of_finished: float = 0

    @property
    def games_in_a_trial(self) -> int:
        return GAMES_IN_A_MATCH * (2 if self.panel else 1)

    async def decide(
        self,
        simulator: Simulator,
        bounds: tuple[float, float],
        at_once: int,
        most_games: int,
        most_usd: float | None,
    ) -> Verdict | None:
        """The test takes trials in the order begun, or short games would have the first word."""
        verdict: Verdict | None = None
        unread: deque[asyncio.Task[Trial]] = deque()
        try:
            while True:
                while unread and unread[0].done():
                    trial = unread.popleft().result()
                    verdict = verdict or self._read(trial, bounds)
                while (
                    not verdict
                    and self.begun - self.finished < at_once
                    and len(unread) < TRIALS_AHEAD * at_once
                    and (self.begun + 1) * self.games_in_a_trial <= most_games
                    and self._fits(most_usd)
                ):
                    unread.append(asyncio.create_task(self._play(simulator, self.begun)))
                    self.begun += 1
                if not unread:
                    return verdict
                playing = [task for task in unread if not task.done()]
                for task in (await asyncio.wait(playing, return_when=asyncio.FIRST_COMPLETED))[0]:
                    task.result()
        finally:
            for task in unread:
                task.cancel()
            await asyncio.gather(*unread, return_exceptions=True)

    def _read(self, trial: Trial, bounds: tuple[float, float]) -> Verdict | None:
        if trial.opponent is None:
            self.test.add_match(trial.new)
        else:
            self.test.add_deal(trial.opponent, trial.old, trial.new)
        return self.test.verdict(*bounds)

    def _fits(self, most_usd: float | None) -> bool:
        if most_usd is None or not self.begun:
            return True
        # Until one has finished, nobody knows what a trial costs.
        if not self.finished:
            return False
        expected = self._cost_of_finished / self.finished * (self.begun - self.finished + 1)
        return self.tally.usage.dollars_at_most + expected <= most_usd

    async def _play(self, simulator: Simulator, index: int) -> Trial:
        opponent = draw(derive(self.seed, "panel", index), len(self.panel)) if self.panel else None
        everyone = [self.old, self.new, *self.panel]
        pairings = {"": (0, 1)}
        if opponent is not None:
            pairings = {"old": (0, 2 + opponent), "new": (1, 2 + opponent)}
        shares, cost = [], 0.0
        for role, (first, second) in pairings.items():
            series, points = Series((everyone[first], everyone[second]), self.setup, self.seed), 0.0
            async for game in series.play_match(simulator, index):
                cost += self.tally.count(game, (first, second)).dollars_at_most
                self.on_game(index, role, game)
                points += game.result.points_for(game.sides[0])
            shares.append(points / GAMES_IN_A_MATCH)
        self.finished += 1
        self._cost_of_finished += cost
        return Trial(opponent, shares[0], shares[1] if self.panel else 1 - shares[0])
