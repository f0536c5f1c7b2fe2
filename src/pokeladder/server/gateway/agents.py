"""All that one gateway holds of one inbound agent."""

import asyncio
from collections.abc import Callable
from functools import partial

from aiohttp import web

from pokeladder.battle.play.agent import Unreachable
from pokeladder.bots.inbound.calls import SUBPROTOCOL, Call
from pokeladder.bots.showdown.client import Client
from pokeladder.bots.showdown.lobby import Lobby
from pokeladder.ladder.agents.inbound import Admission
from pokeladder.ladder.reports.bulletins import Bulletin
from pokeladder.server.gateway.bookings import Booking, ClientBooking
from pokeladder.server.gateway.relays import Relay, RelayBooking

# Beyond one for each of its games at once.
SPARE_CONNECTIONS = 16
# How long a game's room stays open for a worker to come back to it.
LINGER_SECONDS = 120


class ConnectedAgent:
    def __init__(self, admission: Admission, on_change: Callable[[int], None]) -> None:
        self.admission = admission
        self._on_change = partial(on_change, admission.agent)
        self._lobby = Lobby(admission.formats, self._on_change)
        self._relays: list[Relay] = []
        self._bookings: dict[str, Booking] = {}
        # Each connection, with what it has been told.
        self._connections: dict[Client | Relay, list[Bulletin]] = {}

    @property
    def is_gone(self) -> bool:
        return not self._connections and not self._bookings

    @property
    def wants_bulletins(self) -> bool:
        return bool(self._relays) or not self._bookings

    def presence(self) -> dict[str, bool]:
        """For each format that it may come to play, whether it could begin a match now."""
        lobby, has_a_free_relay = self._lobby, any(relay.is_free for relay in self._relays)
        return {
            each: has_a_free_relay or lobby.free_client(each) is not None
            for each in lobby.formats
            if self._relays or any(each in client.formats for client in lobby.clients)
        }

    def update(self, admission: Admission | None) -> None:
        if admission is None or admission.digest != self.admission.digest:
            for peer in self._peers():
                peer.dismiss("Its connect URL is no longer valid.")
        if admission and admission != self.admission:
            self.admission, self._lobby.formats = admission, admission.formats
            self._on_change()

    def publish(self, bulletins: list[Bulletin]) -> None:
        for peer in self._peers():
            for bulletin in (each for each in bulletins if each not in self._connections[peer]):
                if isinstance(peer, Relay):
                    peer.tell(0, type="news", text=str(bulletin), fault=bulletin.fault)
                elif bulletin.why_idle:
                    # Or it would search for ever, and its owner wonder.
                    peer.popup(str(bulletin))
            self._connections[peer] = bulletins

    async def serve(self, request: web.BaseRequest, is_sockjs: bool) -> web.StreamResponse:
        if len(self._connections) >= (most := self.admission.games_at_once + SPARE_CONNECTIONS):
            raise web.HTTPTooManyRequests(text=f"This agent already has {most} connections.")
        offered = request.headers.get("sec-websocket-protocol", "")
        peer: Client | Relay
        if offered == SUBPROTOCOL:
            peer = Relay(request, self._lobby.formats, self._relays, self._on_change)
        elif offered.startswith("pokeladder."):
            raise web.HTTPBadRequest(text="This site is of an older release than your `connect`.")
        else:
            peer = Client(self._lobby, request, is_sockjs)
        self._connections[peer] = []
        try:
            return await peer.socket.serve(peer)
        finally:
            del self._connections[peer]
            self._on_change()

    def book(self, call: Call, seat: object) -> Booking:
        match, format_id = call["match"], call["format"]
        if (booking := self._bookings.get(match)) and booking.is_deserted:
            self._release(match, booking)
        if match not in self._bookings:
            if call["only_again"]:
                raise Unreachable("Its match is not here.")
            if self._lobby.free_client(format_id):
                self._bookings[match] = ClientBooking(self._lobby, format_id)
            elif free := [relay for relay in self._relays if relay.is_free]:
                self._bookings[match] = RelayBooking(min(free, key=lambda r: len(r.bookings)))
            else:
                raise Unreachable(f"It is connected, but not ready for a game of {format_id}.")
        booking = self._bookings[match]
        booking.seat = seat
        if booking.lingering:
            booking.lingering.cancel()
        self._on_change()
        return booking

    def leave(self, match: str, booking: Booking, seat: object) -> None:
        """Its worker has hung up, or died."""
        if booking.seat is not seat:
            return
        booking.seat = None
        if booking.is_mid_game and not booking.is_deserted:
            loop = asyncio.get_running_loop()
            # Not afresh, or a rival that answers hello and nothing else would keep it all day.
            until = booking.lingering.when() if booking.lingering else loop.time() + LINGER_SECONDS
            booking.lingering = loop.call_at(until, self._release, match, booking)
        else:
            self._release(match, booking)

    def _peers(self) -> list[Client | Relay]:
        return [*self._lobby.clients, *self._relays]

    def _release(self, match: str, booking: Booking) -> None:
        if self._bookings.get(match) is booking:
            del self._bookings[match]
            booking.seat = None
            booking.release()
            self._on_change()
