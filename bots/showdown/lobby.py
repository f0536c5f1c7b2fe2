"""One agent's Showdown clients, and the games that wait for one."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from pokeladder.battle.play.agent import Unreachable
from pokeladder.battle.view.feed import Feed
from pokeladder.bots.showdown.client import Client
from pokeladder.bots.showdown.room import Room


class Lobby:
    def __init__(
        self,
        formats: Sequence[str],
        on_change: Callable[[], None] = lambda: None,
        on_remark: Callable[[str], None] = lambda text: None,
    ) -> None:
        self.formats, self.on_remark = formats, on_remark
        self.clients: list[Client] = []
        # Served in order, so that two games never each hold a client that the other needs.
        self.queue: list[Place] = []
        self._tell = on_change

    def on_change(self) -> None:
        for place in self.queue:
            if place.client and not place.client.is_ready(place.format):
                place.keep(None)
        for place in self.queue:
            if place.client is None:
                place.keep(self.free_client(place.format, place.last_client))
        self._tell()

    def free_client(self, format_id: str, preferred: Client | None = None) -> Client | None:
        """A match stays with its client, which may have come for an even number of games."""
        promised = {place.client for place in self.queue}
        awaited = {place.last_client for place in self.queue}
        for client in [preferred] if preferred in self.clients else self.clients:
            is_another_s = client in promised or (client in awaited and client is not preferred)
            if client and client.is_ready(format_id) and not is_another_s:
                return client
        return None


class Place:
    """A claim on a client, for one game after another."""

    def __init__(self, lobby: Lobby, format_id: str) -> None:
        self.format = format_id
        # The one that is kept for its next game, and the one that played the last.
        self.client: Client | None = None
        self.last_client: Client | None = None
        self.room: Room | None = None
        self._lobby = lobby
        self._has_a_client = asyncio.Event()
        lobby.queue.append(self)
        lobby.on_change()

    def keep(self, client: Client | None) -> None:
        self.client = client
        (self._has_a_client.set if client else self._has_a_client.clear)()

    def take_any_client(self) -> None:
        self.last_client = None
        self._lobby.on_change()

    async def wait_for_a_client(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self.client is None:
                    await self._has_a_client.wait()
        return self.client is not None

    def is_playing(self, feed: Feed) -> bool:
        """Gives up any other room, and one whose client has gone."""
        if self.room and (self.room.key != feed.key or self.room.is_deserted):
            self.leave_the_room()
        return self.room is not None

    async def open_room(self, feed: Feed) -> Room:
        if (client := self.client) is None:
            raise Unreachable(f"No client of its is searching for {self.format}.")
        room = self.room = client.open_room(feed)
        self.last_client = client
        self._lobby.queue.remove(self)
        self.keep(None)
        self._lobby.on_change()
        await client.hear_of_sheets(self.format)
        return room

    def leave_the_room(self, final_log: list[str] | None = None) -> None:
        """With no log, the game is not over. Either way it is first in line for another."""
        if (room := self.room) and self.last_client:
            if final_log:
                room.show_the_end(final_log)
            elif not room.is_deserted:
                room.put_off()
            self.room = None
            self._lobby.queue.insert(0, self)
            self.last_client.close_room(room)
            self._lobby.on_change()

    def release(self, final_log: list[str] | None = None) -> None:
        self.leave_the_room(final_log)
        if self in self._lobby.queue:
            self._lobby.queue.remove(self)
            self._lobby.on_change()
