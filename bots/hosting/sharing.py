"""Asks one copy about many games at once, which takes far less time than waking a process for each.

It is only for a Player that keeps no notes, so whatever goes wrong, its games can be asked again
elsewhere with nothing lost.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from pokeladder.battle.play.agent import AgentFault
from pokeladder.battle.timing.stopwatch import Stopwatch
from pokeladder.bots.hosting.messages import Message

# Sharing ends if a batch takes longer.
BATCH_SECONDS = 2
HUNG_SECONDS = 60


class SharingEnded(Exception):
    """The shared copy has blocked, died or made a note. No game is to blame."""


class Batches:
    def __init__(self, exchange: Callable[[Message], Awaitable[Message]], is_ours: bool) -> None:
        """A Player that `is_ours` is known to keep no notes."""
        self.has_ended = False
        self._exchange, self._is_ours = exchange, is_ours
        self._waiting: list[tuple[Message, asyncio.Future[Message | None]]] = []
        self._sending: asyncio.Task[None] | None = None

    async def ask(self, message: Message) -> Message:
        self._waiting.append((message, future := asyncio.get_running_loop().create_future()))
        self._sending = self._sending or asyncio.create_task(self._send_all())
        reply: Message | None = await future
        if reply is None:
            raise SharingEnded
        return reply

    async def _send_all(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            answer: Message = {"replies": [None] * len(batch), "is_plain": False}
            if not self.has_ended:
                with suppress(AgentFault, TimeoutError):
                    async with Stopwatch().deadline(
                        HUNG_SECONDS if self._is_ours else BATCH_SECONDS
                    ):
                        answer = await self._exchange({"batch": [message for message, _ in batch]})
                    answer["is_plain"] |= self._is_ours
            self.has_ended = not answer["is_plain"]
            for (message, future), reply in zip(batch, answer["replies"], strict=True):
                # A choice may have been made on another game's note. An end must not be told twice.
                stands = not self.has_ended or message["type"] == "close"
                if not future.done():
                    future.set_result(reply if stands else None)
        self._sending = None
