"""Turns a command's AGENT argument into something that plays."""

import os
import re
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from yarl import URL

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.usage import UsageTotal
from pokeladder.battle.play.agent import Player, Unreachable
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.rules.setup import Setup
from pokeladder.battle.rules.talk import DEFAULT_MODE, Mode
from pokeladder.battle.rules.teams import Team, pool_digest
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.bots.hosting.baselines import baseline_id
from pokeladder.bots.hosting.host import is_code
from pokeladder.bots.kinds import (
    BotKind,
    CodeKind,
    CommandKind,
    Connection,
    EndpointKind,
    Kind,
    ModelKind,
)
from pokeladder.bots.reference import REFERENCE_BOTS
from pokeladder.bots.remote.address_guard import Guard
from pokeladder.bots.remote.checkup import Checkup
from pokeladder.bots.remote.endpoint import new_signing_secret
from pokeladder.bots.remote.protocol import marked_version
from pokeladder.bots.showdown.launcher import PLACEHOLDER
from pokeladder.terminal.model_files import is_model_file, read_model_file

AGENT_HELP = (
    f"a built-in agent ({', '.join(REFERENCE_BOTS)}), a URL, FILE.py:NAME, MODULE:NAME, "
    "a model's FILE.toml, showdown:COMMAND or stream:COMMAND"
)
COMMAND = re.compile(r"(showdown|stream):(.*)", re.DOTALL)
# Logs get shared, so a command is named without what looks like a password, or is set before it.
PRIVATE = re.compile(
    r"""(?i)((?:^|\s)(?:\w+=|-[\w-]*(?:pass|key|token|secret)[\w-]*[= ]\s*))("[^"]*"|'[^']*'|\S+)"""
)
SIGNING_SECRET = "POKELADDER_SIGNING_SECRET"


@dataclass(frozen=True, slots=True)
class Contender:
    player: Player
    servers: tuple[Connection, ...] = ()
    # Packed. With own teams, it plays one of these unless it chooses another.
    teams: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        partner = self.player.partner
        return f"{self.player.name} & {partner.name}" if partner else self.player.name

    @property
    def is_instant(self) -> bool:
        return all(_is_free(player) for player in (self.player, self.player.partner) if player)

    def usage(self, log: GameLog, side: str) -> UsageTotal:
        """Leaves out a bot's decisions, which use nothing and would lower the coverage."""
        seats = (self.player, self.player.partner or self.player)
        return UsageTotal.of(
            d.usage for d in log.asked(side) if not _is_free(seats[d.side != side])
        )

    async def greet(self) -> str | None:
        """Returns the team that it chooses, if it does."""
        hellos = [await server.hello() for server in self.servers]
        return next((hello.team for hello in hellos if hello.team), None)

    def given(self, teams: list[Team]) -> Self:
        """They are part of its version, as on a ladder, so that `rate` tells teams apart."""
        if not (digest := pool_digest(teams)):
            return self
        version = marked_version(self.player.version or "", f"teams-{digest[:6]}")
        packed = tuple(team.packed for team in teams)
        return replace(self, player=replace(self.player, version=version), teams=packed)


def _is_free(player: Player) -> bool:
    return player.is_instant or baseline_id(player.name) is not None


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


def signing_secret() -> str:
    """The user's own, so that an endpoint that checks signatures can be tried."""
    secret = os.environ.get(SIGNING_SECRET) or new_signing_secret()
    if not re.fullmatch(
        r"whsec_([A-Za-z0-9+/]{4}){2,13}([A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?", secret
    ):
        raise UserError(f"{SIGNING_SECRET} must be whsec_ and then up to 40 bytes in base64.")
    return secret


def kind_of(agent: str, at_once: int = 1) -> Kind:
    if found := COMMAND.fullmatch(agent):
        if not found[2].strip():
            raise UserError(f"{agent!r} needs a command after the colon.")
        if found[1] == "showdown" and PLACEHOLDER not in agent:
            raise UserError(f"The command needs {PLACEHOLDER} where the server's URL is to go.")
        return CommandKind(found[2], found[1] == "showdown")
    if agent in REFERENCE_BOTS:
        return BotKind(agent)
    if is_model_file(agent):
        spec, key = read_model_file(Path(agent))
        local_guard().check_url(spec.base_url)
        return ModelKind(spec, key)
    if is_code(agent):
        return CodeKind(agent, at_once)
    if "://" not in agent:
        hint = f" Did you mean http://{agent}?" if agent.partition(":")[2][:1].isdigit() else ""
        raise UserError(f"{agent!r} is not an agent. Give {AGENT_HELP}.{hint}")
    local_guard().check_url(agent)
    return EndpointKind(agent, [signing_secret()])


def served_kind(agent: str) -> Kind:
    """For the commands that run none of the user's Python."""
    if baseline := baseline_id(agent):
        return BotKind(baseline)
    if isinstance(kind := kind_of(agent), CodeKind):
        raise UserError(f"This takes a URL. `pokeladder serve {agent}` gives that agent one.")
    return kind


async def contender(agent: str, format_id: str, at_once: int, stack: AsyncExitStack) -> Contender:
    """What it needs while it plays is closed with `stack`."""
    kind, name = await stack.enter_async_context(aclosing(kind_of(agent, at_once))), _name(agent)
    session = await stack.enter_async_context(local_guard().session())
    connection = await kind.connect(session, format_id)
    try:
        hello = await connection.hello()
    except Unreachable as error:
        raise UserError(f"{name} is unreachable. {error}") from None
    return Contender(connection.player(name, hello.version), (connection,))


async def posable(agent: str, format_id: str, at_once: int, stack: AsyncExitStack) -> Player:
    """One that can be asked about a position without having played up to it."""
    if isinstance(kind_of(agent), CommandKind):
        raise UserError("A program made for Showdown plays only whole games.")
    return (await contender(agent, format_id, at_once, stack)).player


def _name(agent: str) -> str:
    if found := COMMAND.fullmatch(agent):
        return f"{found[1]}:" + PRIVATE.sub(r"\1…", found[2])
    if is_model_file(agent):
        return Path(agent).stem
    # Logs get shared, so they hold no password or token from the URL.
    has_secrets = "://" in agent and ("@" in agent or "?" in agent)
    return str(URL(agent).with_user(None).with_query(None)) if has_secrets else agent


async def check(kind: Kind, setup: Setup) -> Checkup:
    async with (
        aclosing(await Simulator.start()) as simulator,
        local_guard().session() as session,
        aclosing(kind),
    ):
        return await kind.check(session, simulator, setup)
