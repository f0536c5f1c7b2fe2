"""Named series of games on the same deals: what play, compare, crossplay and experiment all run.

With a folder it can be stopped at any point, and goes on from there.
"""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from itertools import product

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.seats import SIDES
from pokeladder.battle.play.agent import Player
from pokeladder.battle.play.game import GAMES_IN_A_MATCH, game_id
from pokeladder.battle.play.journal import Journal
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.rules.setup import Setup
from pokeladder.battle.rules.talk import Mode
from pokeladder.battle.rules.teams import Team
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.battle.timing.garbage_collection import settle
from pokeladder.battle.view.feed import Feed
from pokeladder.bots.kinds import Connection
from pokeladder.bots.remote.protocol import Hello
from pokeladder.files.study_folder import StudyFolder
from pokeladder.series.budget import Budget, CapReached, label
from pokeladder.series.games import PlayedGame, Series, together
from pokeladder.series.schedule import Match, Source
from pokeladder.terminal.agent_arguments import Contender, contender, team

# Enough for the simulator, the referee and the players each to have a batch in hand.
QUICK_GAMES_AT_ONCE = 32


@dataclass(frozen=True, slots=True)
class Side:
    """All that any process needs to open one contender."""

    agent: str
    # Sides with the same role share one running copy of an agent.
    role: str
    partner: str | None = None
    talk: Mode | None = None
    teams: tuple[Team, ...] = ()
    # In place of the one that AGENT gives.
    name: str | None = None


@dataclass(frozen=True, slots=True)
class Terms:
    setup: Setup
    seed: str
    at_once: int
    folder: StudyFolder | None = None


@dataclass(frozen=True, slots=True)
class _OneVersion:
    """Stops the run if an agent is deployed anew, since its games would go under the old name."""

    server: Connection
    known: Player

    async def hello(self) -> Hello:
        hello, was = await self.server.hello(), self.known.version
        if hello.version not in (was, None):
            raise UserError(f"{self.known.name} went from version {was!r} to {hello.version!r}.")
        return hello

    def player(self, name: str, version: str | None) -> Player:
        return self.server.player(name, version)


class Study:
    def __init__(self, terms: Terms, stack: AsyncExitStack, budget: Budget | None = None) -> None:
        """The agents that it opens are closed with `stack`."""
        self.terms, self.budget, self._stack = terms, budget, stack
        self.series: dict[str, Series] = {}
        self.sides: dict[str, tuple[Side, Side]] = {}
        self._opened: dict[tuple[str, str], Contender] = {}
        # Each game in the folder, as its series and its number.
        self._stored: set[tuple[str, int]] = set()

    async def contender(self, side: Side) -> Contender:
        first = await self._open(side.agent, side.role)
        if side.name:
            first = replace(first, player=replace(first.player, name=side.name))
        partner = await self._open(side.partner, f"{side.role}/partner") if side.partner else None
        return team(first, partner, side.talk).given([*side.teams])

    async def _open(self, agent: str, role: str) -> Contender:
        if (agent, role) not in self._opened:
            format_id, at_once = self.terms.setup.rules.format, self.terms.at_once
            opened = await contender(agent, format_id, at_once, self._stack)
            if self.terms.folder:
                steady = (_OneVersion(server, opened.player) for server in opened.servers)
                opened = replace(opened, servers=tuple(steady))
            self._opened[agent, role] = opened
        return self._opened[agent, role]

    async def add(self, name: str, first: Side, second: Side) -> Series:
        contenders = await self.contender(first), await self.contender(second)
        self.sides[name] = first, second
        self.series[name] = Series(contenders, self.terms.setup, self.terms.seed, self._journal)
        return self.series[name]

    def resume(self, on_game: Callable[[str, int, Sequence[GameLog]], None]) -> None:
        """Reads the folder. `on_game` is given each game's series, number and logs."""
        folder = self.terms.folder
        assert folder
        for series, number, logs in folder.games():
            self._stored.add((series, number))
            if self.budget:
                self.budget.count(logs)
            on_game(series, number, logs)
        if self.budget:
            self.budget.journals |= folder.journals()

    def match(self, series: str, deal: int, games: Sequence[int] = (0, 1)) -> Match:
        payers = (label(c.player) for c in self.series[series].contenders if not c.is_instant)
        return Match(series, deal, tuple(games), tuple(payers))

    def missing(self, names: Sequence[str], games: int) -> Iterator[Match]:
        """Of each series' first `games`. Deal by deal, so that they stay level if it is stopped."""
        for deal, before in enumerate(range(0, games, GAMES_IN_A_MATCH)):
            places = range(min(GAMES_IN_A_MATCH, games - before))
            for name in names:
                if left := [n for n in places if (name, before + n + 1) not in self._stored]:
                    yield self.match(name, deal, left)

    def count_missing(self, names: Sequence[str], games: int) -> int:
        wanted = set(names)
        return len(names) * games - sum(name in wanted and n <= games for name, n in self._stored)

    def store(self, match: Match, game: PlayedGame) -> None:
        if folder := self.terms.folder:
            folder.store(match.series, game.number, game.logs)
            self._stored.add((match.series, game.number))
            if (game.number - 1) % GAMES_IN_A_MATCH == match.games[-1]:
                folder.drop_teams(game.log.match_id)

    async def play(
        self, simulator: Simulator, source: Source, is_quick: Callable[[], bool] | None = None
    ) -> None:
        """While `is_quick` holds, it plays more at once than the terms say."""
        settle()
        at_once, playing, changed = self.terms.at_once, 0, asyncio.Condition()

        def has_room() -> bool:
            return playing < at_once or bool(is_quick and is_quick())

        async def play_matches() -> None:
            nonlocal playing
            while True:
                async with changed:
                    await changed.wait_for(has_room)
                    playing += 1
                if match := await source.take():
                    try:
                        await self._play_match(simulator, match, source)
                    except CapReached:
                        self._abandon(match)
                    source.end(match)
                async with changed:
                    playing -= 1
                    changed.notify_all()
                if not match:
                    return

        await together(play_matches, max(at_once, QUICK_GAMES_AT_ONCE * bool(is_quick)))

    async def _play_match(self, simulator: Simulator, match: Match, source: Source) -> None:
        series, brought = self.series[match.series], None
        if (folder := self.terms.folder) and series.setup.rules.own_teams:
            match_id = series.match_id(match.deal)
            if not (brought := folder.teams(match_id)):
                brought = await series.teams_brought(simulator, match.deal)
                folder.keep_teams(match_id, brought)
        async for game in series.play_match(simulator, match.deal, match.games, brought):
            source.count(match, game)

    def _abandon(self, match: Match) -> None:
        """Or a client that plays one game at a time would keep the others waiting for ever."""
        match_id = self.series[match.series].match_id(match.deal)
        for opened, place, side in product(self._opened.values(), match.games, SIDES):
            opened.abandon(
                Feed(game_id(match_id, place + 1), self.terms.setup.rules.format, side, "")
            )

    def _journal(self, game_id: str) -> Journal:
        """With no folder, a game that the cap stopped would be lost. So it is played out."""
        if not self.terms.folder:
            return Journal()
        journal = self.terms.folder.journal(game_id)
        return self.budget.guard(game_id, journal) if self.budget else journal
