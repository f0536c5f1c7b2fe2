"""Turns a command's AGENT argument into something that plays."""

import os
import re
from contextlib import aclosing
from dataclasses import dataclass, replace

import aiohttp
from yarl import URL

from battle.agent import Player, Unreachable
from battle.errors import UserError
from battle.formats import find_format
from battle.rules import Rules
from battle.simulator import Simulator
from bots.checkup import Checkup, check_endpoint
from bots.endpoint import Endpoint, new_signing_secret
from bots.guard import Guard
from bots.reference import REFERENCE_BOTS, reference_player

AGENT_HELP = f"a built-in agent ({', '.join(REFERENCE_BOTS)}) or an endpoint's URL"
SIGNING_SECRET = "POKELADDER_SIGNING_SECRET"


@dataclass(frozen=True, slots=True)
class Contender:
    player: Player
    endpoint: Endpoint | None = None


def local_guard() -> Guard:
    """Whoever runs a command may reach their own machine."""
    return Guard.from_environment(loopback=True)


def require_url(agent: str) -> str:
    if "://" not in agent:
        hint = f" Did you mean http://{agent}?" if agent.partition(":")[2][:1].isdigit() else ""
        raise UserError(f"{agent!r} is not an agent. Give {AGENT_HELP}.{hint}")
    local_guard().check_url(agent)
    return agent


def signing_secret() -> str:
    """The user's own, so that an endpoint that checks signatures can be tried."""
    secret = os.environ.get(SIGNING_SECRET) or new_signing_secret()
    if not re.fullmatch(
        r"whsec_([A-Za-z0-9+/]{4}){2,13}([A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?", secret
    ):
        raise UserError(f"{SIGNING_SECRET} must be whsec_ and then up to 40 bytes in base64.")
    return secret


async def contender(agent: str, session: aiohttp.ClientSession) -> Contender:
    if agent in REFERENCE_BOTS:
        return Contender(reference_player(agent))
    endpoint = Endpoint(session, require_url(agent), signing_secret())
    # Logs get shared, so they hold no password or token from the URL.
    name = agent if "@" not in agent and "?" not in agent else _without_secrets(agent)
    try:
        hello = await endpoint.hello()
    except Unreachable as error:
        raise UserError(f"{name} is unreachable. {error}") from None
    return Contender(endpoint.player(name, hello.version), endpoint)


def _without_secrets(url: str) -> str:
    return str(URL(url).with_user(None).with_query(None))


async def check_url(url: str, secret: str, rules: Rules) -> Checkup:
    async with aclosing(await Simulator.start()) as simulator, local_guard().session() as session:
        rules = replace(rules, format=(await find_format(simulator, rules.format)).id)
        return await check_endpoint(simulator, Endpoint(session, url, secret), rules)
