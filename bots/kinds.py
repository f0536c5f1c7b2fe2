"""The kinds of agent. A command's AGENT argument and a registered agent each become one."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from typing import ClassVar, Protocol

from aiohttp import ClientSession

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.battle.play.agent import AgentFault, Player
from pokeladder.battle.rules.setup import Setup
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.battle.view.feed import Feed
from pokeladder.bots.harnesses.checkup import check_model, require_a_locked_server
from pokeladder.bots.harnesses.player import Model
from pokeladder.bots.hosting.baselines import Baselines, require_playable
from pokeladder.bots.hosting.host import Host, hosted_player, hosting
from pokeladder.bots.models.spec import ModelSpec
from pokeladder.bots.reference import REFERENCE_BOTS, reference_player
from pokeladder.bots.remote.checkup import Checkup, check_by_playing, check_endpoint
from pokeladder.bots.remote.endpoint import Endpoint
from pokeladder.bots.remote.protocol import Hello
from pokeladder.bots.showdown.launcher import Launcher
from pokeladder.bots.showdown.stream import Streams


class Connection(Protocol):
    async def hello(self) -> Hello: ...

    def player(self, name: str, version: str | None) -> Player: ...


class Kind(ABC):
    # Its owner may deploy another version at any time, and hello says which one runs.
    names_its_version: ClassVar[bool] = False
    # Whether an answer to hello shows that an outage is over.
    hello_is_enough: ClassVar[bool] = True

    @abstractmethod
    async def connect(self, session: ClientSession, format_id: str) -> Connection: ...

    async def check(self, session: ClientSession, simulator: Simulator, setup: Setup) -> Checkup:
        return Checkup([])

    def abandon(self, game: Feed) -> None:
        """That game will not go on soon, so whatever it holds may be freed."""
        return

    async def aclose(self) -> None:
        """Ends whatever `connect` started."""
        return


@dataclass(frozen=True, slots=True)
class _AtHand:
    """A player on this machine, which is always there."""

    ready: Player

    async def hello(self) -> Hello:
        return Hello()

    def player(self, name: str, version: str | None) -> Player:
        return replace(self.ready, name=name)


@dataclass(frozen=True, slots=True)
class _Hosted(_AtHand):
    host: Host
    format_id: str

    async def hello(self) -> Hello:
        try:
            return Hello(team=await self.host.next_team(self.format_id))
        except AgentFault as fault:
            raise UserError(f"{self.host.name} could not give its team. {fault}") from None


@dataclass(frozen=True)
class BotKind(Kind):
    """A reference bot, or one of poke-env's baselines."""

    bot: str
    # A lane's.
    baselines: Baselines | None = None

    async def connect(self, session: ClientSession, format_id: str) -> Connection:
        require_playable(self.bot, format_id)
        if self.bot in REFERENCE_BOTS:
            return _AtHand(reference_player(self.bot))
        assert self.baselines
        return _AtHand(await self.baselines.player(self.bot, format_id))


@dataclass(frozen=True)
class CodeKind(Kind):
    """A user's own Python. Only a command runs it, on their machine."""

    source: str
    copies: int
    _hosts: list[Host] = field(default_factory=list)
    _closing: AsyncExitStack = field(default_factory=AsyncExitStack)

    async def connect(self, session: ClientSession, format_id: str) -> Connection:
        host = hosting(self.source, format_id, self.copies, seeded=True)
        self._hosts.append(await self._closing.enter_async_context(host))
        return _Hosted(hosted_player(self._hosts[-1]), self._hosts[-1], format_id)

    def abandon(self, game: Feed) -> None:
        for host in self._hosts:
            host.copies.release(game.key)

    async def aclose(self) -> None:
        await self._closing.aclose()


@dataclass(frozen=True)
class CommandKind(Kind):
    """A user's own program, made for Showdown. Only a command runs it, on their machine."""

    command: str
    is_a_client: bool
    _running: list[Launcher | Streams] = field(default_factory=list)

    async def connect(self, session: ClientSession, format_id: str) -> Connection:
        if format_id == TWO_AGAINST_TWO:
            raise UserError(f"A program made for Showdown cannot play {format_id} here.")
        command = self.command
        self._running.append(Launcher(command, format_id) if self.is_a_client else Streams(command))
        return self._running[-1]

    async def check(self, session: ClientSession, simulator: Simulator, setup: Setup) -> Checkup:
        connection = await self.connect(session, setup.rules.format)
        team = (await connection.hello()).team
        return await check_by_playing(simulator, connection.player("agent", None), setup, team)

    def abandon(self, game: Feed) -> None:
        for running in self._running:
            running.abandon(game)

    async def aclose(self) -> None:
        for running in self._running:
            await running.aclose()


@dataclass(frozen=True, repr=False)
class EndpointKind(Kind):
    url: str
    secrets: list[str]
    proof: str | None = None
    reload_secrets: Callable[[], Awaitable[list[str]]] | None = None
    names_its_version = True

    async def connect(self, session: ClientSession, format_id: str) -> Endpoint:
        return Endpoint(
            session,
            self.url,
            *self.secrets,
            format_id=format_id,
            proof=self.proof,
            reload_secrets=self.reload_secrets,
        )

    async def check(self, session: ClientSession, simulator: Simulator, setup: Setup) -> Checkup:
        endpoint = await self.connect(session, setup.rules.format)
        return await check_endpoint(simulator, endpoint, setup)


@dataclass(frozen=True, repr=False)
class ModelKind(Kind):
    spec: ModelSpec
    key: str
    needs_proof: bool = False
    hello_is_enough = False

    async def connect(self, session: ClientSession, format_id: str) -> Model:
        return await Model.open(session, self.spec, self.key)

    async def check(self, session: ClientSession, simulator: Simulator, setup: Setup) -> Checkup:
        if self.needs_proof and not self.spec.is_hosted:
            await require_a_locked_server(session, self.spec)
        return await check_model(simulator, await self.connect(session, setup.rules.format), setup)
