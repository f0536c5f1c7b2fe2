"""A hosted agent as an endpoint."""

import asyncio
import json
import logging

from aiohttp import web
from standardwebhooks import Webhook, WebhookVerificationError

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.agent import AgentFault
from pokeladder.bots.hosting.host import Host

logger = logging.getLogger(__name__)

LONGEST_REQUEST_BYTES = 16 * 2**20


def endpoint_app(
    host: Host, version: str | None, secret: str | None, proof: str | None
) -> web.Application:
    """With a secret, it answers signed requests only."""

    async def handle(request: web.Request) -> web.Response:
        body = await request.read()
        try:
            message = (
                Webhook(secret).verify(body, dict(request.headers)) if secret else json.loads(body)
            )
            if message["type"] not in ("decide", "end"):
                await host.copies.idlest()
                team = await host.next_team(message["format"]) if "format" in message else None
                hello = {"version": version, "omit": host.omit, "proof": proof}
                return web.json_response(hello | ({"team": team} if team else {}))
            # A game that begins is on the clock, so its copy must be there before it.
            asyncio.get_running_loop().call_soon(host.copies.keep_a_spare)
            return web.json_response(await host.answer(message))
        except WebhookVerificationError as error:
            return web.json_response({"error": str(error)}, status=401)
        except (ValueError, KeyError, TypeError) as error:
            return web.json_response({"error": f"Not a protocol 1 message: {error!r}"}, status=400)
        except UserError:
            # The ladder waits for an agent that is down; one that times out forfeits.
            return web.json_response({"error": "The agent cannot be loaded."}, status=503)
        except AgentFault as fault:
            logger.error("%s", fault)
            return web.json_response({"error": "The agent failed; see its own output."}, status=500)

    app = web.Application(client_max_size=LONGEST_REQUEST_BYTES)
    app.router.add_post("/{path:.*}", handle)
    return app
