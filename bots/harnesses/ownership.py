"""A model's server cannot return a proof token. A key that it insists on is proof instead."""

import asyncio
import json

import aiohttp

from pokeladder.battle.play.agent import AgentFault, Unreachable
from pokeladder.bots.models.backends import backend
from pokeladder.bots.models.provider import GREETING_SECONDS, LONGEST_REPLY_BYTES
from pokeladder.bots.models.spec import ModelSpec
from pokeladder.bots.remote.outbound import exchange

KEY_WANTED = (401, 403)


async def require_a_locked_server(session: aiohttp.ClientSession, spec: ModelSpec) -> None:
    """Raises Unreachable unless a call with no key is turned away. With no prompt, it is free."""
    url, body = spec.base_url + backend(spec).path, json.dumps({"model": spec.model}).encode()
    try:
        async with asyncio.timeout(GREETING_SECONDS):
            reply = await exchange(session, url, {}, body, GREETING_SECONDS, LONGEST_REPLY_BYTES)
    except TimeoutError:
        raise Unreachable(f"No answer came within {GREETING_SECONDS:.3g} s.") from None
    except AgentFault as fault:
        raise Unreachable(str(fault)) from None
    if reply.status not in KEY_WANTED:
        raise Unreachable(
            f"A call with no key got HTTP {reply.status}, not 401 or 403, so nothing shows that "
            "this server is yours to use. Make it require a key, and enter that key here."
        )
