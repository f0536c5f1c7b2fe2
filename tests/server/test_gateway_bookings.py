"""How long a gateway keeps an agent for a match that no worker is playing."""

import asyncio

from pokeladder.ladder.agents.inbound import Admission
from pokeladder.server.gateway import agents
from pokeladder.server.gateway.bookings import Booking

CALL = {"match": "m", "format": "gen9ou", "only_again": False}


class Obliging(Booking):
    is_deserted = False

    async def _ask(self, call, raw):
        return "{}"

    def release(self):
        return


async def test_a_rival_that_keeps_coming_back_without_a_move_does_not_keep_a_client():
    agent = agents.ConnectedAgent(Admission(1, "", 1, ("gen9ou",)), lambda agent: None)
    booking = agent._bookings["m"] = Obliging()

    async def kept_until(**call):
        agent.book(CALL, seat := object())
        await booking.answer({"seconds": 1, "game_id": "m-1", "side": "p1", **call}, b"")
        agent.leave("m", booking, seat)
        return booking.lingering.when()

    first = await kept_until(type="decide", number=1, message={})
    await asyncio.sleep(0.01)
    assert await kept_until(type="hello") == first
    assert await kept_until(type="decide", number=1, message={}) == first
    assert await kept_until(type="decide", number=2, message={}) > first
