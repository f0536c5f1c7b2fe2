"""A worker's line to a gateway."""

import asyncio
import json

from aiohttp import ClientSession, web
from aiohttp.test_utils import RawTestServer

from pokeladder.bots.inbound.seat import Seat


async def test_the_reply_to_a_call_that_was_cut_off_is_not_taken_for_the_next():
    """As when a time bank has less left than it takes to write the call."""
    asked, may_reply = asyncio.Event(), asyncio.Event()

    async def gateway(request):
        await (line := web.WebSocketResponse()).prepare(request)
        async for message in line:
            asked.set()
            await may_reply.wait()
            await line.send_bytes(f"1.5 {json.loads(message.data)['type']}".encode())
        return line

    async with (
        RawTestServer(gateway) as server,
        ClientSession() as session,
        session.ws_connect(server.make_url("/")) as line,
    ):
        seat = Seat(line)
        deciding = asyncio.create_task(seat._call("decide", {}, 1))
        await asked.wait()
        deciding.cancel()
        may_reply.set()
        assert await seat._call("end", {}, 1) == (1.5, b"end")
        assert await seat._call("ready", {}, 1) == (1.5, b"ready")
