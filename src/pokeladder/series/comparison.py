"""Plays OLD and NEW, against each other or against a panel, until a sequential test decides."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from pokeladder.battle.play.game import GAMES_IN_A_MATCH
from pokeladder.battle.rules.deal import derive, draw
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.rating.sequential import Comparison, Verdict
from pokeladder.series.games import PlayedGame
from pokeladder.series.schedule import Match, Schedule, Trial
from pokeladder.series.scores import Tally
from pokeladder.series.study import Side, Study

# How far play may run ahead of a long game, for each game at once. What is ahead may be wasted.
TRIALS_AHEAD = 2
OLD, NEW, PANEL = range(3)


@dataclass
class Trials:
    """A trial is a match between the two, or one match each on one deal against one of a panel."""

    study: Study
    # OLD, NEW and then the panel. The tally has them in the same order.
    sides: list[Side]
    tally: Tally
    # Is given the trial's number, which of the two played ("" for both), and a game.
    on_game: Callable[[int, str, PlayedGame], None]
    test: Comparison = field(default_factory=Comparison)
    # By series, its two sides' places.
    _pairings: dict[str, tuple[int, int]] = field(default_factory=dict)
    # For each unread match, its first side's share of the points.
    _shares: defaultdict[Match, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def panel(self) -> range:
        return range(PANEL, len(self.sides))

    @property
    def games_in_a_trial(self) -> int:
        return GAMES_IN_A_MATCH * (2 if self.panel else 1)

    async def decide(
        self, simulator: Simulator, bounds: tuple[float, float], most_games: int
    ) -> Verdict | None:
        pairings = [(one, foe) for foe in self.panel for one in (OLD, NEW)] or [(OLD, NEW)]
        for first, second in pairings:
            self._pairings[name := f"{first}-{second}"] = first, second
            await self.study.add(name, self.sides[first], self.sides[second])

        def read(trial: Trial) -> bool:
            shares = [self._shares.pop(match) for match in trial]
            if self.panel:
                self.test.add_deal(self._pairings[trial[0].series][1], *shares)
            else:
                self.test.add_match(1 - shares[0])
            return bool(self.test.verdict(*bounds))

        trials = self._trials(most_games // self.games_in_a_trial)
        ahead = TRIALS_AHEAD * self.study.terms.at_once
        schedule = Schedule(trials, self._count, self.study.budget, read, ahead)
        await self.study.play(simulator, schedule)
        return self.test.verdict(*bounds) if self.test.trials else None

    def _trials(self, count: int) -> Iterator[Trial]:
        for deal in range(count):
            if self.panel:
                foe = PANEL + draw(derive(self.study.terms.seed, "panel", deal), len(self.panel))
                yield [self.study.match(f"{one}-{foe}", deal) for one in (OLD, NEW)]
            else:
                yield [self.study.match(f"{OLD}-{NEW}", deal)]

    def _count(self, match: Match, game: PlayedGame) -> None:
        self.tally.count(game, pairing := self._pairings[match.series])
        self._shares[match] += game.result.points_for(game.sides[0]) / GAMES_IN_A_MATCH
        self.on_game(match.deal, ("old", "new")[pairing[0]] if self.panel else "", game)
