"""Keeps our own thinking off the clocks of the outside agents that share its event loop."""

import asyncio
from weakref import WeakKeyDictionary

# Enough turns of the loop for a request to be sent, or a reply to be read and timed.
TURNS_YIELDED = 10

_gates = WeakKeyDictionary[asyncio.AbstractEventLoop, list[asyncio.Future[None]]]()


async def take_turn() -> None:
    """Lets callers on one at a time, so that a reply waits behind one of them at most."""
    loop = asyncio.get_running_loop()
    queue = _gates.setdefault(loop, [])
    queue.append(turn := loop.create_future())
    if len(queue) == 1:
        _count_down(queue, TURNS_YIELDED)
    await turn


def _count_down(queue: list[asyncio.Future[None]], turns: int) -> None:
    if turns:
        asyncio.get_running_loop().call_soon(_count_down, queue, turns - 1)
        return
    if not (first := queue.pop(0)).done():
        first.set_result(None)
    if queue:
        _count_down(queue, TURNS_YIELDED)
