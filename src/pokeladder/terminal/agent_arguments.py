"""Turns a command's AGENT argument into something that plays."""

import os
import re
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass, replace
from pathlib import Path

from yarl import URL

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.agent import Player, Unreachable
from pokeladder.battle.rules.setup import Setup
from pokeladder.battle.rules.talk import DEFAULT_MODE, Mode
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.bots.harnesses.checkup import check_model
from pokeladder.bots.harnesses.player import Model
from pokeladder.bots.hosting.baselines import baseline_id, baseline_player, require_playable
from pokeladder.bots.hosting.host import MOST_COPIES, hosted_player, hosting, is_code
from pokeladder.bots.models.spec import ModelSpec
from pokeladder.bots.reference import REFERENCE_BOTS, reference_player
from pokeladder.bots.remote.address_guard import Guard
from pokeladder.bots.remote.checkup import Checkup, check_endpoint
from pokeladder.bots.remote.endpoint import Endpoint, new_signing_secret
from pokeladder.bots.remote.protocol import DEFAULT_GAMES_AT_ONCE
from pokeladder.terminal.model_files import is_model_file, read_model_file

AGENT_HELP = (
    f"a built-in agent ({', '.join(REFERENCE_BOTS)}), a URL, FILE.py:NAME, MODULE:NAME, "
    "or a model's FILE.toml"
)
# Enough to keep the simulator and Python both busy, each on a core of its own.
INSTANT_GAMES_AT_ONCE = 24
SIGNING_SECRET = "POKELADDER_SIGNING_SECRET"


@dataclass(frozen=True, slots=True)
class Contender:
    player: Player
    servers: tuple[Endpoint | Model, ...] = ()

    @property
    def name(self) -> str:
        partner = self.player.partner
        return f"{self.player.name} & {partner.name}" if partner else self.player.name

    async def greet(self) -> None:
        for server in self.servers:
            await server.hello()


def team(first: Contender, second: Contender | None, talk: Mode | None) -> Contender:
    """For 2v2. With no second, the first takes both seats."""
    if second and talk == "solo":
        raise UserError("In solo one agent chooses for both seats, so it takes no partner.")
    if talk is None:
        talk = DEFAULT_MODE if second and not second.player.builtin else first.player.talk
    player = replace(first.player, partner=second.player if second else None, talk=talk)
    return Contender(player, first.servers + (second.servers if second else ()))


def local_guard() -> Guard:
    """Whoever runs a command may reach their own machine."""
    return Guard.from_environment(loopback=True)


def require_url(agent: str) -> str:
    if is_code(agent):
        raise UserError(f"This takes a URL. `pokeladder serve {agent}` gives that agent one.")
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


def games_at_once(wanted: int | None, agents: list[str]) -> int:
    if wanted:
        return wanted
    instant = all(agent in REFERENCE_BOTS or baseline_id(agent) for agent in agents)
    return INSTANT_GAMES_AT_ONCE if instant else DEFAULT_GAMES_AT_ONCE


async def contender(agent: str, format_id: str, at_once: int, stack: AsyncExitStack) -> Contender:
    """What it needs while it plays is closed with `stack`."""
    if agent in REFERENCE_BOTS:
        require_playable(agent, format_id)
        return Contender(reference_player(agent))
    if baseline_id(agent):
        return Contender(baseline_player(agent, format_id))
    if is_model_file(agent):
        spec, key = read_model(agent)
        model = await Model.open(
            await stack.enter_async_context(local_guard().session()), spec, key
        )
        return await _greeted(model, Path(agent).stem)
    if is_code(agent):
        host = await stack.enter_async_context(
            hosting(agent, format_id, min(at_once, MOST_COPIES), seeded=True)
        )
        return Contender(hosted_player(host))
    url, session = require_url(agent), await stack.enter_async_context(local_guard().session())
    endpoint = Endpoint(session, url, signing_secret())
    # Logs get shared, so they hold no password or token from the URL.
    name = agent if "@" not in agent and "?" not in agent else _without_secrets(agent)
    return await _greeted(endpoint, name)


def read_model(agent: str) -> tuple[ModelSpec, str]:
    spec, key = read_model_file(Path(agent))
    local_guard().check_url(spec.base_url)
    return spec, key


async def _greeted(server: Endpoint | Model, name: str) -> Contender:
    try:
        hello = await server.hello()
    except Unreachable as error:
        raise UserError(f"{name} is unreachable. {error}") from None
    return Contender(server.player(name, hello.version), (server,))


def _without_secrets(url: str) -> str:
    return str(URL(url).with_user(None).with_query(None))


async def check_url(url: str, secret: str, setup: Setup, proof: str | None = None) -> Checkup:
    async with aclosing(await Simulator.start()) as simulator, local_guard().session() as session:
        return await check_endpoint(simulator, Endpoint(session, url, secret, proof=proof), setup)


async def try_model(spec: ModelSpec, key: str, setup: Setup) -> Checkup:
    async with aclosing(await Simulator.start()) as simulator, local_guard().session() as session:
        return await check_model(simulator, await Model.open(session, spec, key), setup)
