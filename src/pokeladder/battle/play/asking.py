"""Gets one decision from one agent: the deadline, the second asking and the autopilot."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

from pydantic import JsonValue

from pokeladder.battle.base.usage import Usage, add_usage
from pokeladder.battle.play.agent import (
    Agent,
    AgentFault,
    Answer,
    Busy,
    Cause,
    Refused,
    Stage,
    Unreachable,
)
from pokeladder.battle.timing.stopwatch import Stopwatch
from pokeladder.battle.view.observation import Observation

Result = TypeVar("Result")

ASKINGS = 2
MOST_ACTIONS_IN_AN_ERROR = 16
PAUSES_WHEN_BUSY = (1.0, 2.0, 4.0, 8.0)
LONGEST_PAUSE_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Decision:
    """As the game log shows it."""

    side: str
    turn: int
    action: str
    source: Literal["agent", "forced", "autopilot"]
    latency_ms: float
    cause: Cause | None = None
    thought: str | None = None
    weights: dict[str, float] | None = None
    usage: Usage | None = None
    # The simulator's reason, if it refused this action and the player was asked again.
    refused: str | None = None
    # In 2v2: how many messages its team had sent when it chose, and whether its partner had chosen.
    heard: int | None = None
    after_partner: bool | None = None
    # Set on both halves of a choice for two seats. The first holds the time and the usage.
    half: Literal[1, 2] | None = None
    stages: tuple[Stage, ...] | None = None
    # Set if its agent broke off and was waited for: the part of the latency that no clock took.
    excused_ms: float | None = None

    @property
    def charged_ms(self) -> float:
        return self.latency_ms - (self.excused_ms or 0)

    @property
    def was_asked(self) -> bool:
        """Whether it counts as a question put to an agent."""
        return self.source != "forced" and self.half != 2


@dataclass(frozen=True, slots=True)
class Outcome:
    """A decision with its private parts: all that is needed never to ask it again."""

    decision: Decision
    memory: JsonValue = None
    fault: str | None = None
    # Set if it has not been made yet. Then only `decision.usage` and `draft` hold anything.
    interrupted: bool = False
    say: str | None = None
    draft: dict[str, Any] | None = None
    # If its agent broke it off: the seconds that the game had waited for that team until then.
    waited_before: float | None = None
    # In a set, the cause for which it forfeited this game in place of answering.
    gave_up: str | None = None


def parse_outcome(stored: dict[str, Any]) -> Outcome:
    """From what `asdict` made of it."""
    decision = dict(stored["decision"])
    usage, stages = decision.pop("usage"), decision.pop("stages", None)
    usage, stages = usage and Usage(**usage), stages and tuple(Stage(**each) for each in stages)
    private = {name: value for name, value in stored.items() if name != "decision"}
    return Outcome(Decision(**decision, usage=usage, stages=stages), **private)


async def ask_builtin(agent: Agent, observation: Observation) -> Outcome:
    """With no deadline and no autopilot: if our own bot fails, the failure is ours."""
    started = time.monotonic()
    answer = await agent(observation)
    _require_legal(answer, observation)
    return _answered(observation, answer, time.monotonic() - started, answer.usage, None)


async def ask_repeatable(agent: Agent, observation: Observation) -> Outcome:
    return await _ask_on_the_clock(agent, observation, None, instant=True)


async def ask(agent: Agent, observation: Observation, usage: Usage | None = None) -> Outcome:
    """`usage` is what was spent on this decision before it was interrupted."""

    async def asking(spent: Usage | None) -> Outcome:
        return await _ask_on_the_clock(agent, observation, spent)

    return await despite_outages(asking, usage)


async def despite_outages(
    attempt: Callable[[Usage | None], Awaitable[Result]], usage: Usage | None = None
) -> Result:
    """Tries again while a known provider is busy. `attempt` is told what has been spent."""
    pauses, paused = list(PAUSES_WHEN_BUSY), 0.0
    while True:
        try:
            return await attempt(usage)
        except Busy as busy:
            if not pauses or busy.retry_after > LONGEST_PAUSE_SECONDS:
                busy.seconds += paused
                raise
            usage, pause = busy.usage, max(busy.retry_after, pauses.pop(0))
        await asyncio.sleep(pause)
        paused += pause


async def _ask_on_the_clock(
    agent: Agent, observation: Observation, usage: Usage | None, instant: bool = False
) -> Outcome:
    clock, deadline = Stopwatch(), observation.deadline_ms / 1000
    question, fault, askings = observation, None, 0
    try:
        # One that never waits cannot be timed out.
        async with nullcontext() if instant else clock.deadline(deadline):
            while askings < ASKINGS:
                stalled = clock.stalled
                try:
                    answer = await agent(question)
                    _require_legal(answer, observation)
                except (AgentFault, Unreachable) as error:
                    usage = add_usage(usage, error.usage)
                    if error.usage and observation.draft:
                        observation.draft.has_cost(usage)
                    if clock.stalled == stalled or instant or not _may_be_ours(error):
                        if isinstance(error, Unreachable):
                            error.seconds, error.usage = clock.seconds, usage
                            raise
                        fault, askings = error, ASKINGS if error.final else askings + 1
                    left_ms = max(1, round(1000 * (deadline - clock.seconds)))
                    told = str(fault) if fault else None
                    question = replace(observation, error=told, deadline_ms=left_ms)
                else:
                    usage = add_usage(usage, answer.usage)
                    return _answered(observation, answer, clock.seconds, usage, fault)
    except TimeoutError:
        fault = AgentFault("timeout", f"No answer came within the deadline of {deadline:.3g} s.")
    assert fault is not None
    return on_autopilot(observation, fault, clock.seconds, usage)


def on_autopilot(
    observation: Observation, fault: AgentFault, seconds: float, usage: Usage | None
) -> Outcome:
    decision = Decision(
        observation.side,
        observation.turn,
        observation.random_action().id,
        "autopilot",
        _milliseconds(seconds),
        cause=fault.cause,
        usage=usage,
    )
    return Outcome(decision, observation.memory, str(fault))


def _may_be_ours(error: AgentFault | Unreachable) -> bool:
    """While we stand still, connections time out and servers hang up."""
    if isinstance(error, Unreachable):
        return not error.retry_after and not isinstance(error, Refused)
    return error.cause in ("timeout", "http_error")


def _answered(
    observation: Observation,
    answer: Answer,
    seconds: float,
    usage: Usage | None,
    first_fault: AgentFault | None,
) -> Outcome:
    decision = Decision(
        observation.side,
        observation.turn,
        answer.action,
        "agent",
        _milliseconds(seconds),
        thought=answer.thought,
        weights=answer.weights,
        stages=answer.stages,
        usage=usage,
    )
    memory = answer.memory if answer.sets_memory else observation.memory
    say = answer.say if observation.can_say else None
    return Outcome(decision, memory, str(first_fault) if first_fault else None, say=say)


def _require_legal(answer: Answer, observation: Observation) -> None:
    if answer.say and not answer.action:
        if observation.can_say:
            return
        why = 'You may not "say" anything now. Give "action": the id of one of "actions".'
        raise AgentFault("malformed", why, answer.usage)
    ids = [action.id for action in observation.actions]
    if answer.action not in ids:
        listed = ", ".join(map(repr, ids[:MOST_ACTIONS_IN_AN_ERROR]))
        more = ", ..." if len(ids) > MOST_ACTIONS_IN_AN_ERROR else ""
        message = f"{answer.action[:80]!r} is not the id of a legal action. Use one of: "
        raise AgentFault("illegal", message + listed + more, answer.usage)


def _milliseconds(seconds: float) -> float:
    return round(1000 * seconds, 2)
