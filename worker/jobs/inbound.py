"""Finds the gateway that has an inbound agent at hand, and books the agent there."""

import asyncio
import logging
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

from aiohttp import ClientError, ClientSession, ClientWSTimeout, WSServerHandshakeError

from pokeladder.battle.base.shortages import trouble_in
from pokeladder.battle.play.agent import Unreachable
from pokeladder.bots.inbound.seat import GatewayLost, NotAtHand, Seat
from pokeladder.bots.kinds import Kind
from pokeladder.ladder.agents import presence
from pokeladder.ladder.agents.inbound import NOT_CONNECTED
from pokeladder.ladder.models import Gateway, Match, Presence
from pokeladder.worker.jobs.context import Context

logger = logging.getLogger(__name__)

CONNECT_SECONDS = 10


@dataclass(frozen=True)
class InboundKind(Kind):
    context: Context
    agent: int
    # None for a knock.
    match: Match | None
    _lines: AsyncExitStack = field(default_factory=AsyncExitStack)
    names_its_version = True

    async def connect(self, session: ClientSession, format_id: str) -> Seat:
        gateways = await self.context.database(_gateways, self.agent, format_id)
        key, may_be_held = (self.match.key, self.match.begun) if self.match else ("", False)
        # A knock is for no ladder, so it is no time to say that a team is not used.
        own_teams = self.match.ladder.own_teams if self.match else True
        error: Unreachable = NotAtHand(NOT_CONNECTED)
        for only_again in (True, False) if may_be_held and len(gateways) > 1 else (False,):
            for gateway in gateways:
                seat = await self._dial(gateway)
                try:
                    await seat.book(self.agent, key, format_id, only_again, own_teams)
                except Unreachable as refusal:
                    error = refusal
                    await self._lines.aclose()
                else:
                    return seat
        raise error

    async def aclose(self) -> None:
        await self._lines.aclose()

    async def _dial(self, gateway: Gateway) -> Seat:
        url, timeout = f"http://{gateway.address}{gateway.path}", ClientWSTimeout(ws_close=1)
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                dialling = self.context.gateways.ws_connect(url, max_msg_size=0, timeout=timeout)
                return Seat(await self._lines.enter_async_context(dialling))
        except (ClientError, TimeoutError) as error:
            if trouble := trouble_in(error):
                raise trouble from None
            # Its message would hold the key.
            refused = isinstance(error, WSServerHandshakeError)
            why = "another process answers there" if refused else str(error) or "no answer"
        logger.warning("The web process at %s cannot be reached: %s", gateway.address, why)
        # If it lives, it will say so again.
        await self.context.database(presence.forget, pk=gateway.pk)
        raise GatewayLost


def _gateways(agent: int, format_id: str) -> list[Gateway]:
    found = Presence.objects.filter(agent=agent, format=format_id).select_related("gateway")
    return [each.gateway for each in found.order_by("-is_free")]
