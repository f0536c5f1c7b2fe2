"""Steps through a game on the caller's own thread, when no player needs an event loop.

One game has nothing to do while it waits, and waking a loop and its thread for each step would
take a quarter of Python's time.
"""

import os
import select
from collections.abc import Coroutine, Generator
from contextlib import suppress
from typing import Any

from pokeladder.battle.base.errors import SimulatorError
from pokeladder.battle.play.agent import Answer, Player
from pokeladder.battle.play.game import play_game
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.showdown.simulator import HUNG_SECONDS, Simulator, from_line, to_line
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.reference import reference_player
from pokeladder.bots.training.stepper import Seating, Stepper, fixture_for

READ_BYTES = 2**16


class BlockingSimulator(Simulator):
    """Its calls never suspend. Only starting and closing it take an event loop."""

    def __init__(self, process: Any, *arguments: Any) -> None:
        super().__init__(process, *arguments)
        self._stdout = process._transport.get_pipe_transport(1)
        self._stdout.pause_reading()
        self._input = process.stdin.get_extra_info("pipe")
        self._output = self._stdout.get_extra_info("pipe").fileno()
        self._readable = select.poll()
        self._readable.register(self._output, select.POLLIN)
        self._unread, self._has_stopped = b"", False

    @property
    def alive(self) -> bool:
        return not self._has_stopped

    async def aclose(self) -> None:
        self._stdout.resume_reading()
        await super().aclose()

    async def require_unharmed(self) -> None:
        self._check_install()

    async def call(self, op: str, **arguments: object) -> Any:
        call_id = self._send(op, arguments)
        try:
            self._write()
            # The others answer a drop, or a call that was interrupted.
            while (message := from_line(self._read_line()))["id"] != call_id:
                pass
            if "error" in message:
                raise SimulatorError(message["error"])
        except SimulatorError:
            await self.require_unharmed()
            raise
        return message["result"]

    def _send(self, op: str, arguments: dict[str, object]) -> int:
        call_id = next(self._ids)
        self._unsent.append(to_line({"id": call_id, "op": op, **arguments}))
        return call_id

    def _write(self) -> None:
        unsent, self._unsent = b"".join(self._unsent), []
        try:
            while unsent:
                with suppress(BlockingIOError):
                    unsent = unsent[os.write(self._input.fileno(), unsent) :]
        except (OSError, ValueError):
            raise self._stopped("has stopped") from None

    def _read_line(self) -> bytes:
        while b"\n" not in self._unread:
            # In slices, so that the time for which we were suspended counts as one.
            if not any(self._readable.poll(1000) for _ in range(HUNG_SECONDS)):
                raise self._stopped("hung")
            if not (more := os.read(self._output, READ_BYTES)):
                raise self._stopped("has stopped")
            self._unread += more
        line, _, self._unread = self._unread.partition(b"\n")
        return line

    def _stopped(self, how: str) -> SimulatorError:
        self._has_stopped = True
        return SimulatorError(f"the simulator {how}")


class _Asking:
    def __init__(self, observation: Observation) -> None:
        self._observation = observation

    def __await__(self) -> Generator[Observation, Answer, Answer]:
        return (yield self._observation)


class DirectStepper(Stepper):
    """Against one of the quick reference bots, or with every seat the caller's."""

    simulator_class = BlockingSimulator
    _playing: Coroutine[Any, Any, GameLog] | None = None

    def start(self, secret: str, seating: Seating) -> Observation | GameLog:
        if self._playing:
            self._playing.close()
        simulator, setup = self._simulator, self._setup
        opponent = reference_player(self._name) if self._name else None
        players = seating(Player("learner", None, _Asking, builtin=True), opponent)

        async def play() -> GameLog:
            return await play_game(simulator, await fixture_for(simulator, setup, secret, players))

        self._playing = play()
        return self.answer(None)

    def answer(self, answer: Answer | None) -> Observation | GameLog:
        assert self._playing
        try:
            reached: Observation | GameLog = self._playing.send(answer)
        except StopIteration as end:
            reached = end.value
        return reached
