"""Turns a command's AGENT argument into something that plays."""

from collections.abc import Callable
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass, replace
from typing import Self

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.usage import UsageTotal
from pokeladder.battle.play.agent import Player, Unreachable
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.rules.setup import Setup
from pokeladder.battle.rules.talk import DEFAULT_MODE, Mode
from pokeladder.battle.rules.teams import Team, pool_digest
from pokeladder.battle.view.feed import Feed
from pokeladder.bots.arguments import kind_of, local_guard, name_of
from pokeladder.bots.hosting.baselines import baseline_id
from pokeladder.bots.kinds import (
    BotKind,
    CodeKind,
    CommandKind,
    Connection,
    Kind,
)
from pokeladder.bots.remote.checkup import Checkup
from pokeladder.bots.remote.protocol import marked_version
from pokeladder.terminal.rule_arguments import start_simulator


@dataclass(frozen=True, slots=True)
class Contender:
    player: Player
    servers: tuple[Connection, ...] = ()
    # Packed. With own teams, it plays one of these unless it chooses another.
    teams: tuple[str, ...] = ()
    # Frees whatever a game that will not go on holds of it. A team's partners each have their own.
    abandon: Callable[[Feed], None] = lambda game: None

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


def served_kind(agent: str) -> Kind:
    """For the commands that run none of the user's Python."""
    if baseline := baseline_id(agent):
        return BotKind(baseline)
    if isinstance(kind := kind_of(agent), CodeKind):
        raise UserError(f"This takes a URL. `pokeladder serve {agent}` gives that agent one.")
    return kind


async def contender(agent: str, format_id: str, at_once: int, stack: AsyncExitStack) -> Contender:
    """What it needs while it plays is closed with `stack`."""
    kind, name = await stack.enter_async_context(aclosing(kind_of(agent, at_once))), name_of(agent)
    session = await stack.enter_async_context(local_guard().session())
    connection = await kind.connect(session, format_id)
    try:
        hello = await connection.hello()
    except Unreachable as error:
        raise UserError(f"{name} is unreachable. {error}") from None
    return Contender(connection.player(name, hello.version), (connection,), abandon=kind.abandon)


async def posable(agent: str, format_id: str, at_once: int, stack: AsyncExitStack) -> Player:
    """One that can be asked about a position without having played up to it."""
    if isinstance(kind_of(agent), CommandKind):
        raise UserError("A program made for Showdown plays only whole games.")
    return (await contender(agent, format_id, at_once, stack)).player


async def check(kind: Kind, setup: Setup) -> Checkup:
    async with (
        aclosing(await start_simulator(setup.rules.engine)) as simulator,
        local_guard().session() as session,
        aclosing(kind),
    ):
        return await kind.check(session, simulator, setup)
