"""Admits websockets, and keeps the database told who is connected."""

import asyncio
import logging
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from hmac import compare_digest

from aiohttp import WSMsgType, web
from django.db import Error as DatabaseError

from pokeladder.battle.play.agent import Unreachable
from pokeladder.bots.hosting.messages import from_line
from pokeladder.bots.inbound.calls import NOBODY
from pokeladder.bots.showdown.client import PATH
from pokeladder.ladder.agents import inbound, presence
from pokeladder.ladder.models import Gateway
from pokeladder.ladder.reports.bulletins import Bulletins
from pokeladder.server.gateway.agents import ConnectedAgent
from pokeladder.server.gateway.bookings import Booking
from pokeladder.worker.queue.database import Database

logger = logging.getLogger(__name__)

CONNECT_PATH = re.compile(f"{inbound.PREFIX}(?P<secret>[^/]+){PATH}")
# Changes are written together, this far apart at least.
GATHER_SECONDS = 0.05
# While anyone is connected, how soon a rotation or a new rating is noticed.
LOOK_SECONDS = 2
# Longer than any deadline. Only a worker whose machine has vanished is silent for so long.
SEAT_SILENCE_SECONDS = 3 * 3600


class GatewayService:
    def __init__(self, row: Gateway) -> None:
        self._row = row
        self._database = Database()
        self._agents: dict[int, ConnectedAgent] = {}
        self._changed: set[int] = set()
        self._announced: presence.Presences = {}
        self._bulletins = Bulletins()
        self._wake = asyncio.Event()
        self._knocking: list[asyncio.Future[dict[str, inbound.Admission] | None]] = []
        self._looked_at = self._renewed_at = time.monotonic()

    def protocol(self, **_: object) -> asyncio.Protocol:
        """Takes over a connection from uvicorn, which can neither ping nor keep a path unlogged."""
        return self._server()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._server = web.Server(self._accept, access_log=None)
        keeping = asyncio.create_task(self._keep_in_step())
        try:
            yield
        finally:
            keeping.cancel()
            with suppress(DatabaseError):
                await self._database(presence.forget, pk=self._row.pk)
            self._database.close()

    async def _keep_in_step(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(
                    LOOK_SECONDS if self._agents else presence.RENEW_SECONDS
                ):
                    await self._wake.wait()
            self._wake.clear()
            knocking, self._knocking, admissions = self._knocking, [], None
            try:
                if knocking or (self._agents and time.monotonic() > self._looked_at + LOOK_SECONDS):
                    admissions = await self._look()
                await self._announce()
            except Exception as error:
                logger.warning("The gateway cannot use the database: %s", error)
                self._changed.update(self._agents, self._announced)
            for knock in knocking:
                if not knock.done():
                    knock.set_result(admissions)
            await asyncio.sleep(GATHER_SECONDS)

    async def _look(self) -> dict[str, inbound.Admission]:
        self._looked_at = time.monotonic()
        admissions = await self._database(inbound.admissions)
        for pk, agent in self._agents.items():
            agent.update(admissions.get(pk))
        if readers := [pk for pk, agent in self._agents.items() if agent.wants_bulletins]:
            for pk, bulletins in (await self._database(self._bulletins.read, readers)).items():
                self._agents[pk].publish(bulletins)
        return {admission.digest: admission for admission in admissions.values()}

    async def _announce(self) -> None:
        if time.monotonic() >= self._renewed_at + presence.RENEW_SECONDS - GATHER_SECONDS:
            if not await self._database(presence.renew, self._row):
                self._announced.clear()
                self._changed.update(self._agents)
            self._renewed_at = time.monotonic()
        changed, self._changed = self._changed, set()
        now = {pk: self._agents[pk].presence() if pk in self._agents else {} for pk in changed}
        if news := {pk: it for pk, it in now.items() if it != self._announced.get(pk, {})}:
            if not await self._database(presence.announce, self._row, news):
                self._renewed_at = 0
                self._wake.set()
            self._announced = {pk: it for pk, it in (self._announced | news).items() if it}
        for pk in changed:
            if pk in self._agents and self._agents[pk].is_gone:
                del self._agents[pk]

    def _on_change(self, agent: int) -> None:
        self._changed.add(agent)
        self._wake.set()

    async def _accept(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            if "sec-websocket-key" not in request.headers:
                raise web.HTTPBadRequest(text="That is not a websocket's handshake.")
            if compare_digest(request.raw_path.encode(errors="replace"), self._row.path.encode()):
                return await self._serve_a_worker(request)
            found = CONNECT_PATH.fullmatch(request.path)
            agent = await self._admit(found["secret"] if found else None)
            return await agent.serve(request, bool(found and found["sockjs"]))
        except web.HTTPException as refusal:
            response = web.Response(status=refusal.status, text=refusal.text)
            response.force_close()
            return response

    async def _admit(self, secret: str | None) -> ConnectedAgent:
        if secret is None:
            raise web.HTTPForbidden(text="That is not a connect URL.")
        # All who knock together share one reading, so that guessing costs the database nothing.
        self._knocking.append(knock := asyncio.get_running_loop().create_future())
        self._wake.set()
        if (admissions := await knock) is None:
            raise web.HTTPServiceUnavailable(text="The site cannot reach its database.")
        if (admission := admissions.get(inbound.digest(secret))) is None:
            raise web.HTTPForbidden(text="That connect URL is not valid. Has it been rotated?")
        if admission.agent not in self._agents:
            self._agents[admission.agent] = ConnectedAgent(admission, self._on_change)
        self._on_change(admission.agent)
        return self._agents[admission.agent]

    async def _serve_a_worker(self, request: web.BaseRequest) -> web.StreamResponse:
        line = web.WebSocketResponse(
            compress=False, max_msg_size=0, receive_timeout=SEAT_SILENCE_SECONDS
        )
        await line.prepare(request)
        held: tuple[ConnectedAgent, str, Booking] | None = None
        try:
            while (message := await line.receive()).type == WSMsgType.BINARY:
                call = from_line(message.data)
                if held is None:
                    try:
                        if (agent := self._agents.get(call["agent"])) is None:
                            raise Unreachable(inbound.NOT_CONNECTED)
                        held = agent, call["match"], agent.book(call, line)
                    except Unreachable as error:
                        await line.send_bytes(b"%s %s" % (NOBODY, str(error).encode()))
                        continue
                if held[2].seat is not line:
                    break
                seconds, body = await held[2].answer(call, message.data)
                await line.send_bytes(f"{seconds} {body}".encode())
        except (ConnectionError, TimeoutError):
            pass
        finally:
            if held:
                held[0].leave(held[1], held[2], line)
        return line
