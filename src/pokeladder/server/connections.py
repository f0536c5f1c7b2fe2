"""Limits on HTTP connections that uvicorn lacks. One that becomes a websocket leaves them."""

import asyncio
import socket
import time
from collections import Counter
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

from pokeladder.server.pages import visitor_at

MOST_CONNECTIONS = 500
SILENCE_SECONDS = 120
# The kernel would take megabytes for a reader who reads nothing, and we would have to make them.
UNSENT_BYTES = 16 * 1024
# Of requests sent ahead of their turn. uvicorn reads on with each answer, however many it holds.
BYTES_AHEAD = 64 * 1024


class Connection(H11Protocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        transport.set_write_buffer_limits(0)
        line = transport.get_extra_info("socket")
        line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if option := getattr(socket, "TCP_NOTSENT_LOWAT", None):
            line.setsockopt(socket.IPPROTO_TCP, option, UNSENT_BYTES)
        self._moved_at = time.monotonic()
        self._timer = self.loop.call_later(SILENCE_SECONDS, self._drop_if_silent)
        if len(self.connections) > MOST_CONNECTIONS:
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        # After a reset uvicorn leaves its own timer, which would keep all that was received.
        self._unset_keepalive_if_required()
        super().connection_lost(exc)

    def handle_websocket_upgrade(self, event: Any) -> None:
        self._timer.cancel()
        super().handle_websocket_upgrade(event)

    def data_received(self, data: bytes) -> None:
        self._moved_at = time.monotonic()
        super().data_received(data)
        if self.flow.read_paused and len(self.conn.trailing_data[0]) > BYTES_AHEAD:
            self._drop()

    def pause_writing(self) -> None:
        self._moved_at = time.monotonic()
        super().pause_writing()

    def shutdown(self) -> None:
        """A request that has begun to arrive is under way too."""
        if self.conn.trailing_data[0] and (self.cycle is None or self.cycle.response_complete):
            self.retire(0)
        else:
            super().shutdown()

    def _is_our_turn(self) -> bool:
        cycle = self.cycle
        is_asked = cycle is not None and not cycle.more_body and not cycle.response_complete
        return is_asked and not self.flow.write_paused

    def _drop_if_silent(self) -> None:
        left = self._moved_at + SILENCE_SECONDS - time.monotonic()
        if self._is_our_turn():
            left = SILENCE_SECONDS
        if left > 0:
            self._timer = self.loop.call_later(left, self._drop_if_silent)
        else:
            self._drop()

    def _make_room(self) -> None:
        """At the cost of whoever holds most, so that nobody can keep the others out."""
        held = [one for one in self.connections if isinstance(one, Connection)]
        if len(held) > MOST_CONNECTIONS:
            whose = {one: one._visitor() for one in held if one is not self}
            count = Counter(whose.values())
            min(whose, key=lambda c: (-count[whose[c]], c._is_our_turn(), c._moved_at))._drop()

    def _visitor(self) -> bytes:
        # BehindProxies has written into the last request whom a proxy sent it for.
        client = self.scope["client"] if self.scope else self.client
        return visitor_at(client[0] if client else "")

    def _drop(self) -> None:
        self.connections.discard(self)
        self.transport.abort()
