"""Unrated games between two agents, with no database."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from pokeladder.battle.base.errors import Shortage, UserError
from pokeladder.battle.base.seats import SIDES
from pokeladder.battle.play.agent import Busy, Refused, Unreachable
from pokeladder.battle.play.game import GAMES_IN_A_MATCH, Fixture, match_fixtures, play_set
from pokeladder.battle.play.journal import Journal
from pokeladder.battle.play.log import GameLog, Wait
from pokeladder.battle.records.results import Result, result_of
from pokeladder.battle.rules.deal import derive, match_deals
from pokeladder.battle.rules.own_teams import LONGEST_FAULT, NOT_USED, Brought, bring
from pokeladder.battle.rules.setup import Setup
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.bots.remote.protocol import clean_text
from pokeladder.terminal.agent_arguments import Contender
from pokeladder.terminal.console import note, note_once

Value = TypeVar("Value")

LONGEST_WAIT_SECONDS = 30
LONGEST_PROVIDER_WAIT_SECONDS = 300
# A second apart, for each game.
TRIES_IN_A_SHORTAGE = 300


@dataclass(frozen=True, slots=True)
class PlayedGame:
    """A single game, or a whole set. Count its `result`, and save or bill all of its `logs`."""

    # From 1. The first agent is p1 in odd games, and p2 in even ones.
    number: int
    # Of a set, the last game.
    log: GameLog
    faults: dict[str, str]
    earlier: tuple[GameLog, ...] = ()

    @property
    def logs(self) -> tuple[GameLog, ...]:
        return (*self.earlier, self.log)

    @property
    def result(self) -> Result:
        return result_of(self.log)

    @property
    def sides(self) -> tuple[str, ...]:
        """Of the two agents, in the order given."""
        return SIDES if self.number % 2 else SIDES[::-1]


@dataclass(frozen=True, slots=True)
class Series:
    contenders: tuple[Contender, Contender]
    setup: Setup
    seed: str
    # Given a game's id.
    journal_for: Callable[[str], Journal] = lambda game_id: Journal()
    _choosing: asyncio.Lock = field(default_factory=asyncio.Lock)

    def match_id(self, index: int) -> str:
        players = [(c.player.name, c.player.version) for c in self.contenders]
        if self.setup.rules.is_2v2:
            players += [(c.name, c.player.talk) for c in self.contenders]
        return "m" + derive(self.seed, "id", self.setup.rules.fingerprint, players, index)[:15]

    @property
    def is_quick(self) -> bool:
        """Whether no agent keeps us waiting, for now."""
        seats = (p for c in self.contenders for p in (c.player, c.player.partner) if p)
        return all(player.is_instant or player.is_quick() for player in seats)

    async def play_match(
        self,
        simulator: Simulator,
        index: int,
        games: Sequence[int] = range(GAMES_IN_A_MATCH),
        brought: list[Brought] | None = None,
    ) -> AsyncIterator[PlayedGame]:
        """A match that is resumed has only some of its `games` left, and has its teams."""
        brought = brought or await self.teams_brought(simulator, index)
        fixtures = await self.fixtures(simulator, index, [one.packed for one in brought])
        for place in games:
            number, fixture = index * GAMES_IN_A_MATCH + place + 1, fixtures[place]
            game = await self.play_fixture(simulator, number, fixture)
            faults = {side: b.fault for side, b in zip(game.sides, brought, strict=True) if b.fault}
            yield replace(game, faults=faults | game.faults)

    async def teams_brought(self, simulator: Simulator, index: int) -> list[Brought]:
        if not self.setup.rules.own_teams:
            return [Brought(), Brought()]
        seated = dict(zip(SIDES, self.contenders, strict=True))

        async def choose() -> dict[str, str | None]:
            # In the order of the matches, so that a seed repeats who takes its teams in turn.
            async with self._choosing:
                return await _greet(seated)

        chosen = await _patiently(choose, seated, [], Journal())
        brought = []
        for side, contender in seated.items():
            secret, format_id = derive(self.seed, "match", index, side), self.setup.rules.format
            one = await bring(simulator, format_id, chosen[side], contender.teams, secret)
            if one.fault:
                one = replace(one, fault=clean_text(one.fault, LONGEST_FAULT))
                note_once(f"{contender.name}: {one.fault}")
            elif chosen[side] and contender.teams:
                note_once(f"{contender.name} chooses a team, so the one that you gave is not used.")
            brought.append(one)
        return brought

    async def fixtures(
        self, simulator: Simulator, index: int, brought: Sequence[str | None] = (None, None)
    ) -> list[Fixture]:
        # The deal depends on the seed alone, so that different agents can meet the same one.
        secret = derive(self.seed, "match", index)
        teams_secret = derive(self.seed, "teams", index)
        deal = await match_deals(simulator, self.setup, teams_secret, secret, brought)
        first, second = (contender.player for contender in self.contenders)
        return match_fixtures(self.match_id(index), secret, self.setup.rules, deal, first, second)

    async def play_fixture(self, simulator: Simulator, number: int, fixture: Fixture) -> PlayedGame:
        seated = dict(zip(SIDES if number % 2 else SIDES[::-1], self.contenders, strict=True))
        journal, waits = self.journal_for(fixture.game_id), list[Wait]()
        is_dealt = not self.setup.rules.own_teams

        async def play() -> list[GameLog]:
            # With own teams they have just been greeted, to choose them.
            if (number % 2 and is_dealt) or waits:
                for side, team in (await _greet(seated)).items():
                    if team and is_dealt:
                        note_once(f"{seated[side].name}: {NOT_USED} See --own-teams.")
            return await play_set(simulator, fixture, journal)

        *earlier, log = await _patiently(play, seated, waits, journal)
        return PlayedGame(number, replace(log, waits=waits), journal.last_faults(), tuple(earlier))


async def _patiently(
    attempt: Callable[[], Awaitable[Value]],
    seated: dict[str, Contender],
    waits: list[Wait],
    journal: Journal,
) -> Value:
    """Tries again once an agent is back, or this machine's shortage has passed."""
    shortages = 0
    while True:
        try:
            try:
                return await attempt()
            except Unreachable as error:
                await _wait(seated[error.side], error, waits)
                journal.waited[error.side] += waits[-1].seconds
        except Shortage as shortage:
            if (shortages := shortages + 1) >= TRIES_IN_A_SHORTAGE:
                raise
            note_once(f"{shortage} Games wait meanwhile, and no agent is charged.")
            await asyncio.sleep(1)


async def together(work: Callable[[], Coroutine[None, None, None]], copies: int) -> None:
    """The first failure stops them all."""
    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(copies):
                group.create_task(work())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


async def _greet(seated: dict[str, Contender]) -> dict[str, str | None]:
    """Returns the team that each chooses."""
    chosen = {}
    for side, contender in seated.items():
        try:
            chosen[side] = await contender.greet()
        except Unreachable as error:
            error.side = side
            raise
    return chosen


async def _wait(contender: Contender, error: Unreachable, waits: list[Wait]) -> None:
    """Returns once the endpoint answers hello, and adds the time that it took to `waits`."""
    name, started = contender.name, time.monotonic() - error.seconds
    longest = (
        LONGEST_PROVIDER_WAIT_SECONDS
        if isinstance(error, Busy) or error.retry_after
        else LONGEST_WAIT_SECONDS
    )
    allowed = longest - sum(wait.seconds for wait in waits)
    if isinstance(error, Refused):
        raise UserError(f"{name} cannot play. {error}")
    if error.retry_after > max(allowed, 0):
        raise UserError(f"{name} asks to be left alone for {error.retry_after:.0f} s. {error}")
    note(f"{name} is unreachable, so its game is waiting. {error}")
    pause = max(error.retry_after, 1)
    while time.monotonic() - started < allowed:
        await asyncio.sleep(pause)
        try:
            await contender.greet()
        except Unreachable as again:
            pause = min(max(again.retry_after, 1), started + allowed - time.monotonic())
        else:
            waits.append(Wait(error.side, round(time.monotonic() - started, 1)))
            return
    raise UserError(f"{name} stayed unreachable for {longest} s. {error}")
