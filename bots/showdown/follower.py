"""One game, as it is shown to a program that keeps its own state and answers each request."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from math import floor

import orjson

from pokeladder.battle.play.agent import Answer, GaveUp
from pokeladder.battle.view.feed import Feed, Step
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.remote.protocol import clean_text
from pokeladder.bots.showdown.orders import action_id

LONGEST_CHOICE = 200
LEAST_WAIT_FOR_A_LATE_ANSWER = 5.0


@dataclass(frozen=True, slots=True)
class Question:
    """About the last step of its feed."""

    feed: Feed
    deadline_ms: int
    bank_ms: int | None = None
    # What was wrong with the first answer.
    error: str | None = None

    def time_left(self, decimals: int) -> str:
        spans = (self.deadline_ms, self.bank_ms or self.deadline_ms)
        turn, total = (
            f"{floor(ms / 10 ** (3 - decimals)) / 10**decimals:.{decimals}f}" for ms in spans
        )
        return f"|inactive|Time left: {turn} sec this turn | {total} sec total"


class Follower(ABC):
    # Whether a request that it is not to answer is sent as one to wait, or not at all.
    reads_every_request = True

    def __init__(self) -> None:
        self._steps_shown = self._lines_shown = 0
        self._choice: asyncio.Future[str | None] | None = None
        # Makes the error that any further question raises.
        self._failure: Callable[[], Exception] | None = None

    @property
    def is_deserted(self) -> bool:
        """Its program has gone, and another may take the game up."""
        return self._failure is not None and not isinstance(self._failure(), GaveUp)

    @property
    def owes_a_choice(self) -> bool:
        return self._choice is not None and not self._choice.done()

    async def get_ready(self, feed: Feed, seconds: float) -> None:
        if feed.steps and not self._steps_shown:
            # Few programs can join midway. The journalled choice stands, whatever this one is.
            self._ask(Question(feed, round(1000 * seconds)))
        if self._choice and self.owes_a_choice:
            # Or that answer would be taken for the next.
            await asyncio.wait([self._choice], timeout=max(seconds, LEAST_WAIT_FOR_A_LATE_ANSWER))
            if self.owes_a_choice:
                await self._on_silence()
                self.hear(None)

    async def choose(self, question: Question) -> str:
        """The caller holds the deadline."""
        choice = None if self._failure else await asyncio.shield(self._ask(question))
        if choice is None:
            raise (self._failure or TimeoutError)()
        return clean_text(choice, LONGEST_CHOICE)

    async def decide(self, observation: Observation) -> Answer:
        assert observation.feed
        choice = await self.choose(
            Question(
                observation.feed, observation.deadline_ms, observation.bank_ms, observation.error
            )
        )
        return Answer(action_id(choice, observation.actions, observation.request))

    def show_the_end(self, log: list[str]) -> None:
        self._show(log[self._lines_shown :])

    def hear(self, choice: str | None) -> None:
        if self._choice and self.owes_a_choice:
            self._choice.set_result(choice)

    def fail(self, failure: Callable[[], Exception]) -> None:
        self._failure = self._failure or failure
        self.hear(None)

    def _ask(self, question: Question) -> asyncio.Future[str | None]:
        steps, is_in_step = question.feed.steps, True
        for number, step in enumerate(steps[self._steps_shown :], self._steps_shown + 1):
            self._show(step.lines)
            self._lines_shown += len(step.lines)
            if step.request and number < len(steps):
                is_in_step &= not step.asks
                if is_in_step or self.reads_every_request:
                    self._tell(_as_a_wait(step))
        follows_its_choice = self._steps_shown == len(steps) - 1 and self._has_chosen()
        self._steps_shown = len(steps)
        self.hear(None)
        self._choice = asyncio.get_running_loop().create_future()
        self._prompt(question, question.error or steps[-1].refusal, follows_its_choice)
        return self._choice

    def _has_chosen(self) -> bool:
        return bool(self._choice and self._choice.done() and self._choice.result())

    async def _on_silence(self) -> None:
        return

    @abstractmethod
    def _show(self, lines: list[str]) -> None: ...

    @abstractmethod
    def _tell(self, request: str) -> None:
        """A request that wants no choice."""

    @abstractmethod
    def _prompt(self, question: Question, objection: str | None, is_refusal: bool) -> None:
        """With `is_refusal`, any objection is the simulator's own, to this program's choice."""


def _as_a_wait(step: Step) -> str:
    side = orjson.loads(step.request or "")["side"]
    return orjson.dumps({"wait": True, "side": side}).decode()
