"""A connection from `pokeladder connect`. What it says is passed on unread.

It is sent `CALL BOOKING JSON`, and replies `CALL JSON`. Call 0 wants no reply.
"""

import asyncio
import json
from collections.abc import Callable, Sequence
from itertools import count

from aiohttp import web

from pokeladder.battle.play.agent import Unreachable
from pokeladder.bots.inbound.calls import SUBPROTOCOL, Call
from pokeladder.bots.remote.protocol import LONGEST_REPLY_BYTES
from pokeladder.bots.showdown.sockets import Socket
from pokeladder.server.gateway.bookings import Booking


class Relay:
    def __init__(
        self,
        request: web.BaseRequest,
        formats: Sequence[str],
        others: list["Relay"],
        on_change: Callable[[], None],
    ) -> None:
        self._formats = formats
        self.socket = Socket(request, LONGEST_REPLY_BYTES + 32, on_change, SUBPROTOCOL)
        self.bookings: set[RelayBooking] = set()
        self._process = request.query.get("process")
        stated = request.query.get("games", "")
        self._games_at_once = int(stated) if stated.isdecimal() and len(stated) < 5 else 1
        self._others, self.on_change = others, on_change
        self._replies: dict[str, asyncio.Future[str | None]] = {}
        self.numbers = count(1)

    @property
    def is_free(self) -> bool:
        return len(self.bookings) < self._games_at_once and self.socket.why_closed is None

    async def call(self, booking: int, raw: bytes) -> str:
        number = str(next(self.numbers))
        reply = self._replies[number] = asyncio.Future[str | None]()
        self.socket.send(f"{number} {booking} {raw.decode()}", answers=1)
        try:
            body = None if self.socket.why_closed else await reply
        finally:
            del self._replies[number]
        if body is None:
            raise Unreachable(self.socket.why_closed or "")
        return body

    def tell(self, booking: int, **message: object) -> None:
        self.socket.send(f"0 {booking} {json.dumps(message)}")

    def dismiss(self, why: str) -> None:
        self.socket.close(why)
        self._give_up()

    def on_open(self) -> None:
        for other in self._others:
            # After a change of network, we would otherwise wait out a deadline on the dead line.
            if self._process and other._process == self._process:
                other.dismiss("It has connected again.")
        self._others.append(self)
        self.tell(0, type="formats", formats=self._formats)
        self.on_change()

    def on_message(self, text: str) -> None:
        number, _, body = text.partition(" ")
        if (reply := self._replies.get(number)) and not reply.done():
            reply.set_result(body)

    def on_close(self, why: str) -> None:
        self._others.remove(self)
        self._give_up()

    def _give_up(self) -> None:
        for reply in self._replies.values():
            if not reply.done():
                reply.set_result(None)
        self.on_change()


class RelayBooking(Booking):
    def __init__(self, relay: Relay) -> None:
        super().__init__()
        self._relay, self._number = relay, next(relay.numbers)
        relay.bookings.add(self)

    @property
    def is_deserted(self) -> bool:
        return self._relay.socket.why_closed is not None

    def release(self) -> None:
        self._relay.bookings.discard(self)
        self._relay.tell(self._number, type="release")

    async def _ask(self, call: Call, raw: bytes) -> str:
        return await self._relay.call(self._number, raw)

    def _on_timeout(self, call: Call) -> None:
        if call["type"] in ("hello", "ready"):
            self._relay.dismiss(f"It gave no sign of life for {call['seconds']:.0f} s.")
