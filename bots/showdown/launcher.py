"""`showdown:COMMAND`: starts a Showdown client, and is its server on a private loopback port."""

import asyncio
import logging
import re
import secrets

from aiohttp import web

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.agent import Answer, Ending, Player, Unreachable
from pokeladder.battle.timing.stopwatch import Stopwatch
from pokeladder.battle.view.feed import Feed
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.remote.protocol import Hello
from pokeladder.bots.showdown.children import Child
from pokeladder.bots.showdown.client import PATH, Client
from pokeladder.bots.showdown.lobby import Lobby, Place

logger = logging.getLogger(__name__)

PLACEHOLDER = "{url}"
PATIENCE_SECONDS = 300
REMARK_SECONDS = 30
POLL_SECONDS = 0.1
# For one that is between games when we are done, and may be saving its results.
EXIT_SECONDS = 1


class Launcher:
    def __init__(self, command: str, format_id: str) -> None:
        self._command, self._format = command, format_id
        self._lobby = Lobby([format_id], self._requeue, self._remark)
        self._secret = secrets.token_hex(16)
        server = web.Server(self._accept, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.1)
        self._places: dict[tuple[str, str], Place] = {}
        self._child: Child | None = None
        self._starting = asyncio.Lock()
        # Since the command was last started. One that gets nowhere is not started again.
        self._has_played = False
        self._team: str | None = None

    async def hello(self) -> Hello:
        if not self._places:
            place = Place(self._lobby, self._format)
            try:
                await self._wait_for_a_client(place)
            finally:
                place.release()
        # Its games may overlap, and then a match has the team that it sent last.
        for client in [self._lobby.free_client(self._format), *self._lobby.clients]:
            if client:
                self._team = client.take_team()
                break
        return Hello(team=self._team)

    def player(self, name: str, version: str | None) -> Player:
        return Player(name, version, self._decide, on_end=self._end, get_ready=self._get_ready)

    def abandon(self, feed: Feed) -> None:
        if place := self._places.pop(feed.set_key, None):
            place.release()

    async def aclose(self) -> None:
        is_idle = not any(client.is_ready(self._format) for client in self._lobby.clients)
        if self._child:
            await self._child.stop(EXIT_SECONDS if is_idle and not self._places else 0)
        await self._runner.cleanup()

    async def _accept(self, request: web.BaseRequest) -> web.StreamResponse:
        if not (found := re.fullmatch(f"/{self._secret}{PATH}", request.path)):
            raise web.HTTPNotFound
        client = Client(self._lobby, request, bool(found["sockjs"]))
        return await client.socket.serve(client)

    def _remark(self, text: str) -> None:
        logger.warning("The Showdown client: %s", text)

    def _requeue(self) -> None:
        """A game whose client has gone may hold its foe's, so no later game may overtake it."""
        for place in reversed(self._places.values()):
            if place.is_deserted:
                place.leave()

    async def _get_ready(self, feed: Feed, seconds: float) -> None:
        if feed.set_key not in self._places:
            self._places[feed.set_key] = Place(self._lobby, self._format)
        place = self._places[feed.set_key]
        if not (room := await place.go_on(feed)):
            await self._wait_for_a_client(place)
            room = await place.open_room(feed)
        await room.get_ready(feed, seconds)

    async def _decide(self, observation: Observation) -> Answer:
        assert observation.feed
        room = self._places[observation.feed.set_key].room
        if room is None:
            raise Unreachable("Its client has left the game.")
        answer = await room.decide(observation)
        self._has_played |= observation.number > 1
        return answer

    async def _end(self, ending: Ending) -> None:
        if place := self._places.get(ending.set_key):
            place.end(ending)
            if ending.final_result:
                self._places.pop(ending.set_key).release()
            self._has_played = True

    async def _wait_for_a_client(self, place: Place) -> None:
        """For as long as its other games last, and then with some patience."""
        clock, has_remarked, clients = Stopwatch(), False, self._lobby.clients
        while not await place.wait_for_a_client(POLL_SECONDS):
            await self._keep_running()
            if any(client.is_playing for client in clients):
                clock = Stopwatch()
            elif clients and all(client.asked_in_vain for client in clients):
                raise UserError(f"The Showdown client cannot play. {clients[0].asked_in_vain}")
            step = f"searched for {self._format} or accepted" if clients else "connected"
            if clock.seconds > PATIENCE_SECONDS:
                raise UserError(f"The Showdown client has not {step} in {PATIENCE_SECONDS} s.")
            if clock.seconds > REMARK_SECONDS and not has_remarked:
                has_remarked = True
                self._remark(f"It has not {step} yet. Waiting.")

    async def _keep_running(self) -> None:
        """One that leaves after some games is started again."""
        async with self._starting:
            if self._child is None:
                await self._runner.setup()
                await web.TCPSite(self._runner, "127.0.0.1", 0).start()
            elif (status := self._child.process.returncode) is None or self._lobby.clients:
                return
            elif not self._has_played:
                raise UserError(f"The Showdown client ended with status {status} before it played.")
            else:
                await self._child.stop()
            # PokéChamp takes any other host for one with TLS.
            url = f"ws://localhost:{self._runner.addresses[0][1]}/{self._secret}/showdown/websocket"
            self._has_played = False
            self._child = await Child.start(self._command.replace(PLACEHOLDER, url), piped=False)
