"""One agent's Showdown clients, and the games that wait for one."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from pokeladder.battle.play.agent import Ending, Unreachable
from pokeladder.battle.view.feed import Feed
from pokeladder.bots.showdown.client import Client
from pokeladder.bots.showdown.room import Room
from pokeladder.bots.showdown.set_room import SetRoom, best_of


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
        self._set_room: SetRoom | None = None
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

    @property
    def is_seated(self) -> bool:
        """In a game, or between those of a set."""
        return bool(self.room or self._set_room)

    @property
    def is_deserted(self) -> bool:
        """Its client has left it in the middle."""
        held = self.room or self._set_room
        return held is not None and held.is_deserted

    async def go_on(self, feed: Feed) -> Room | None:
        """With the client that it has, if this game or its set is under way there.

        It gives up any other room, and one whose client has gone.
        """
        if self.room and self.room.key == feed.key and not self.room.is_deserted:
            return self.room
        if self._set_room and self._set_room.key == feed.set_key and not self.room:
            await self._set_room.wait_until_ready()
            if self._set_room and self.last_client and not self.is_deserted:
                self.room = self.last_client.open_room(feed, self._set_room)
                return self.room
        self.leave()
        return None

    async def open_room(self, feed: Feed) -> Room:
        if (client := self.client) is None:
            raise Unreachable(f"No client of its is searching for {self.format}.")
        self._set_room = client.open_set_room(feed) if best_of(feed) else None
        room = self.room = client.open_room(feed, self._set_room)
        self.last_client = client
        self._lobby.queue.remove(self)
        self.keep(None)
        self._lobby.on_change()
        if not self._set_room:
            await client.hear_of_sheets(self.format)
        return room

    def end(self, ending: Ending) -> None:
        """A set that resumes may tell again of a game that is past."""
        room, set_room = self.room, self._set_room
        is_present = room is not None and room.key == (ending.game_id, ending.side)
        if room and is_present:
            room.show_the_end(ending.log)
        if ending.final_result:
            if is_present or (set_room and set_room.key == ending.set_key):
                self.leave(ending)
        elif room and is_present and set_room and self.last_client:
            self.room = None
            self.last_client.close_room(room)
            set_room.ask_if_ready()

    def leave(self, ending: Ending | None = None) -> None:
        """With no ending, its game is not over. Either way it is first in line for another."""
        room, set_room, client = self.room, self._set_room, self.last_client
        if not (client and self.is_seated):
            return
        if room and not ending and not room.is_deserted:
            room.put_off()
        if set_room and not set_room.is_deserted:
            set_room.end(ending.final_result if ending else None)
        self.room = self._set_room = None
        self._lobby.queue.insert(0, self)
        for each in (room, set_room):
            if each:
                client.close_room(each)
        self._lobby.on_change()

    def release(self) -> None:
        self.leave()
        if self in self._lobby.queue:
            self._lobby.queue.remove(self)
            self._lobby.on_change()
