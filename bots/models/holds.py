"""Keeps a dollar cap: a call is made only if money that was set aside covers its worst cost."""

import json
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from math import inf
from typing import Any

from pokeladder.battle.base.errors import Trouble
from pokeladder.battle.base.usage import Usage
from pokeladder.battle.play.agent import AgentFault, Answer, Busy, Refused, Unreachable
from pokeladder.bots.models.pricing import most_cost
from pokeladder.bots.models.spec import ModelSpec

# So that rounding does not refuse what fits exactly.
CRUMB_USD = 1e-9
# For the first call to a model whose price only its replies tell.
UNLISTED_CALL_USD = 0.01
# Before any request has been seen.
LARGE_REQUEST_BYTES = 16_000


class OverCap(Refused):
    """The call was not made."""

    def __init__(self, needed: float, left: float) -> None:
        super().__init__(
            f"A call could cost ${needed:.4f}, and ${max(left, 0):.4f} of the dollar cap is free. "
            "Raise the cap, or lower max_tokens."
        )
        self.needed = needed


def worst_cost(
    spec: ModelSpec, request_bytes: int = LARGE_REQUEST_BYTES, dearest: float = 0
) -> float:
    """No token is shorter than a byte. `dearest` is the most that a call has been billed."""
    listed = most_cost(spec, request_bytes, spec.preset.dearest_tier)
    return (2 * dearest or UNLISTED_CALL_USD) if listed is None else max(listed, dearest)


@dataclass(slots=True)
class Hold:
    """The money for one decision or one check."""

    left: float = inf
    # If set, no call may be made, for this reason.
    refusal: str = ""
    # Set if the last call failed because a known provider was down.
    outage: str = ""
    # The worst cost of calls that were cut off before they could say what they had cost.
    unsettled: float = 0
    # By a model's version: the most that one call has cost, and the most that one could have.
    dearest: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    worst: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    @contextmanager
    def in_force(self) -> Iterator[None]:
        """For every call that this task makes meanwhile."""
        token = _IN_FORCE.set(self)
        try:
            yield
        finally:
            _IN_FORCE.reset(token)


_IN_FORCE: ContextVar[Hold | None] = ContextVar("hold", default=None)


async def within_the_hold(
    spec: ModelSpec, request: Callable[[], dict[str, Any]], call: Callable[[], Awaitable[Answer]]
) -> Answer:
    if (hold := _IN_FORCE.get()) is None:
        return await call()
    if hold.refusal:
        raise Refused(hold.refusal)
    version, size = spec.version, len(json.dumps(request(), ensure_ascii=False).encode())
    worst = worst_cost(spec, size, hold.dearest[version])
    hold.worst[version] = max(hold.worst[version], worst)
    if worst > max(hold.left, 0) + CRUMB_USD:
        # If an outage has used up this decision's share, the cap itself may have room to spare.
        raise Busy(hold.outage) if hold.outage else OverCap(worst, hold.left)

    def settle(usage: Usage | None) -> None:
        hold.unsettled -= worst
        if usage:
            hold.left -= usage.dollars_at_most
            hold.dearest[version] = max(hold.dearest[version], usage.cost_usd or 0)

    hold.unsettled += worst
    hold.outage = ""
    try:
        answer = await call()
    except (AgentFault, Unreachable) as error:
        settle(error.usage)
        hold.outage = str(error) if isinstance(error, Busy) else ""
        raise
    except Trouble:
        settle(None)
        raise
    settle(answer.usage)
    return answer
