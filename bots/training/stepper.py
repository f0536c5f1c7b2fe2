"""Runs the game loop on a thread, and hands its questions to a caller who steps through them."""

import asyncio
import threading
import weakref
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from pokeladder.battle.play.agent import Answer, Player
from pokeladder.battle.play.game import match_fixtures, play_game
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.rules.deal import make_deal
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.setup import prepare
from pokeladder.battle.rules.teams import TeamFile
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.battle.view.observation import Observation

Result = TypeVar("Result")


class Stepper:
    def __init__(self, rules: Rules, team_files: list[TeamFile]) -> None:
        self._loop = asyncio.new_event_loop()
        thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        thread.start()
        simulators: list[Simulator] = []
        self.close = weakref.finalize(self, _shut_down, self._loop, thread, simulators)
        self._game: Future[GameLog] | None = None
        try:
            self._simulator = self._run(Simulator.start())
            simulators.append(self._simulator)
            self._setup = self._run(prepare(self._simulator, rules, team_files))
        except BaseException:
            self.close()
            raise

    def start(
        self, secret: str, seat: Callable[[Player], tuple[Player, Player]]
    ) -> Observation | GameLog:
        """`seat` is given a player that asks the caller, and returns both teams' players."""
        if self._game:
            self._game.cancel()
        # Nothing that the loop holds may refer to self, or a forgotten one would never be closed.
        events = self._events = SimpleQueue[tuple[Observation, Future[Answer]] | None]()

        async def ask_the_caller(observation: Observation) -> Answer:
            answer = Future[Answer]()
            # Worked out now, before the game moves on.
            assert observation.state
            events.put((observation, answer))
            return await asyncio.wrap_future(answer)

        # As a built-in player it has no clock, and the seats are asked one at a time.
        players = seat(Player("learner", None, ask_the_caller, builtin=True))
        deal = self._run(make_deal(self._simulator, self._setup, secret, secret))
        fixture = match_fixtures(f"m{secret[:15]}", secret, self._setup.rules, deal, *players)[0]
        game = play_game(self._simulator, fixture)
        self._game = asyncio.run_coroutine_threadsafe(game, self._loop)
        self._game.add_done_callback(lambda _: events.put(None))
        return self._next()

    def answer(self, answer: Answer) -> Observation | GameLog:
        self._waiting.set_result(answer)
        return self._next()

    def _next(self) -> Observation | GameLog:
        assert self._game
        if (event := self._events.get()) is None:
            return self._game.result()
        observation, self._waiting = event
        return observation

    def _run(self, work: Coroutine[Any, Any, Result]) -> Result:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()


def _shut_down(
    loop: asyncio.AbstractEventLoop, thread: threading.Thread, simulators: list[Simulator]
) -> None:
    async def close() -> None:
        for simulator in simulators:
            await simulator.aclose()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        loop.call_soon(loop.stop)

    # A forked process has the object, but neither the thread nor a simulator of its own.
    if thread.is_alive():
        asyncio.run_coroutine_threadsafe(close(), loop)
        if thread is not threading.current_thread():
            thread.join()
            loop.close()
