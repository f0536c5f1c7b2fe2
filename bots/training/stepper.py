"""Runs the game loop on a thread, and hands its questions to a caller who steps through them."""

import asyncio
import threading
import warnings
import weakref
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import AsyncExitStack, aclosing
from queue import SimpleQueue
from typing import Any, ClassVar, TypeVar

from pokeladder.battle.play.agent import Answer, GaveUp, Player, Unreachable
from pokeladder.battle.play.game import Fixture, match_fixtures, play_game
from pokeladder.battle.play.journal import Journal
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.rules.deal import make_deal
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.setup import Setup, prepare
from pokeladder.battle.rules.teams import TeamFile
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.arguments import kind_of, local_guard, name_of
from pokeladder.bots.kinds import Connection

Result = TypeVar("Result")
# Is given a player that asks the caller, and the opponent if there is one. Returns both teams'.
Seating = Callable[[Player, Player | None], tuple[Player, Player]]


async def fixture_for(
    simulator: Simulator, setup: Setup, secret: str, players: tuple[Player, Player]
) -> Fixture:
    deal = await make_deal(simulator, setup, secret, secret)
    return match_fixtures(f"m{secret[:15]}", secret, setup.rules, deal, *players)[0]


class _Caller:
    """Its seats in one game. The loop holds this and never the Stepper, which may be forgotten."""

    def __init__(self) -> None:
        # None when the game is over.
        self.questions = SimpleQueue[Observation | None]()
        self._answers = asyncio.Queue[Answer | None]()
        self._has_left = False

    async def ask(self, observation: Observation) -> Answer:
        if not self._has_left:
            self.questions.put(observation)
            if answer := await self._answers.get():
                return answer
        raise GaveUp("reset")

    def answer(self, answer: Answer | None) -> None:
        """None forfeits, so that the opponent is told of an end like any other."""
        self._has_left = answer is None
        self._answers.put_nowait(answer)


class Stepper:
    simulator_class: ClassVar[type[Simulator]] = Simulator
    _caller: _Caller

    def __init__(self, rules: Rules, team_files: list[TeamFile], opponent: str | None) -> None:
        """`opponent` is an AGENT."""
        self._loop, stack = asyncio.new_event_loop(), AsyncExitStack()
        thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        thread.start()
        self.close = weakref.finalize(self, _shut_down, self._loop, thread, stack)
        self._game: Future[GameLog] | None = None
        self._opponent: Connection | None = None
        self._name = name_of(opponent or "")
        try:
            self._run(self._open(stack, rules, team_files, opponent))
        except BaseException:
            self.close()
            raise

    async def _open(
        self, stack: AsyncExitStack, rules: Rules, team_files: list[TeamFile], opponent: str | None
    ) -> None:
        self._simulator = await self.simulator_class.start()
        stack.push_async_callback(self._simulator.aclose)
        self._setup = await prepare(self._simulator, rules, team_files)
        if self._setup.rules.best_of:
            warnings.warn(f"An episode of {rules.format} is one game, not a set.", stacklevel=1)
        if opponent:
            session = await stack.enter_async_context(local_guard().session())
            kind = await stack.enter_async_context(aclosing(kind_of(opponent)))
            self._opponent = await kind.connect(session, self._setup.rules.format)

    @property
    def alive(self) -> bool:
        return self._simulator.alive

    def start(self, secret: str, seating: Seating) -> Observation | GameLog:
        if self._game and not self._game.done():
            self._loop.call_soon_threadsafe(self._caller.answer, None)
            self._game.exception()
        self._caller, self._journal = _Caller(), Journal()
        simulator, setup, questions = self._simulator, self._setup, self._caller.questions
        opponent = None
        if self._opponent:
            opponent = self._opponent.player(self._name, self._run(self._opponent.hello()).version)
        # As a built-in player it has no clock, and the seats are asked one at a time.
        players = seating(Player("learner", None, self._caller.ask, builtin=True), opponent)
        fixture = self._run(fixture_for(simulator, setup, secret, players))
        game = play_game(simulator, fixture, self._journal)
        self._game = asyncio.run_coroutine_threadsafe(game, self._loop)
        self._game.add_done_callback(lambda _: questions.put(None))
        return self._next()

    def answer(self, answer: Answer) -> Observation | GameLog:
        self._loop.call_soon_threadsafe(self._caller.answer, answer)
        return self._next()

    def _next(self) -> Observation | GameLog:
        assert self._game
        if question := self._caller.questions.get():
            return question
        log = self._result(self._game)
        for fault in self._journal.last_faults().values():
            warnings.warn(f"The opponent {self._name} erred: {fault}", RuntimeWarning, 1)
        return log

    def _run(self, work: Coroutine[Any, Any, Result]) -> Result:
        return self._result(asyncio.run_coroutine_threadsafe(work, self._loop))

    def _result(self, work: Future[Result]) -> Result:
        try:
            return work.result()
        except Unreachable as error:
            raise ConnectionError(f"The opponent {self._name} is unreachable. {error}") from None


def _shut_down(
    loop: asyncio.AbstractEventLoop, thread: threading.Thread, stack: AsyncExitStack
) -> None:
    async def close() -> None:
        try:
            await stack.aclose()
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)
        finally:
            loop.call_soon(loop.stop)

    # A forked process has the object, but neither the thread nor a simulator of its own.
    if thread.is_alive():
        asyncio.run_coroutine_threadsafe(close(), loop)
        if thread is not threading.current_thread():
            thread.join()
            loop.close()
