"""Makes a player of an entrant, whatever kind of agent it is."""

from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import replace
from functools import partial

from pokeladder.battle.play.agent import Answer, GaveUp, Player, Refused, Unreachable
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.kinds import BotKind, EndpointKind, Kind, ModelKind
from pokeladder.ladder.agents.keys import unseal
from pokeladder.ladder.agents.proof import required_proof
from pokeladder.ladder.agents.signing import current_secrets
from pokeladder.ladder.models import Agent, Backend, Entrant, Match
from pokeladder.ladder.scheduling.reserving import CLOSED, NO_KEY
from pokeladder.worker.jobs.context import Context, Stopping
from pokeladder.worker.jobs.inbound import InboundKind

# By agent: the version that its endpoint says that it runs now, if it says.
Versions = dict[Agent, str | None]


def until_stopping(context: Context, player: Player) -> Player:
    async def decide(observation: Observation) -> Answer:
        if context.stopping.is_set() and observation.error is None:
            raise Stopping
        return await player.agent(observation)

    return player if player.is_instant else replace(player, agent=decide)


def kind_of(
    context: Context, agent: Agent, backend: Backend | None, match: Match | None = None
) -> Kind:
    """`backend` is the model of the version that is to play. Raises Refused if its key is lost."""
    if agent.bot:
        return BotKind(agent.bot, context.baselines)
    if agent.closed:
        raise Refused(CLOSED)
    if agent.is_inbound:
        return InboundKind(context, agent.pk, match)
    proof = required_proof(agent)
    if backend:
        spec = backend.spec
        if spec.is_hosted and not backend.sealed_key:
            raise Refused(NO_KEY)
        return ModelKind(spec, unseal(backend.sealed_key, spec.base_url), bool(proof))
    reload_secrets = partial(context.database, current_secrets, agent.pk)
    return EndpointKind(agent.url, agent.signing_secrets, proof, reload_secrets)


async def greet(
    context: Context, match: Match, entrant: Entrant, stack: AsyncExitStack
) -> tuple[Player, Versions, str | None]:
    """Its player, with any partner, and the team that it chooses. `stack` lets them go."""
    versions: Versions = {}
    teams: dict[Agent, str | None] = {}

    async def seat(agent: Agent, backend: Backend | None, version: str) -> Player:
        is_gone = match.given_up_by_id == entrant.pk or entrant.agent.closed == Agent.Closed.DELETED
        if is_gone and not agent.bot:
            return replace(absent_player(entrant), name=agent.name, version=version or None)
        kind = kind_of(context, agent, backend, match)
        stack.push_async_callback(kind.aclose)
        connection = await kind.connect(context.session, match.ladder.format)
        hello = await connection.hello()
        versions[agent] = hello.version if kind.names_its_version else None
        teams[agent] = hello.team
        # A bot has no version of its own, but the teams that it was given make one.
        player = replace(connection.player(agent.name, version or None), version=version or None)
        return until_stopping(context, player)

    agent, backend = entrant.agent, entrant.partner_backend
    player = replace(await seat(agent, entrant.backend, entrant.version), talk=agent.mode)
    if partner := agent.partner:
        version = backend.version if backend else partner.version
        with blamed_on(partner):
            second = await seat(partner, backend, version)

        async def decide(observation: Observation) -> Answer:
            with blamed_on(partner):
                return await second.agent(observation)

        player = replace(player, partner=replace(second, agent=decide))
    return player, versions, teams.get(agent)


@contextmanager
def blamed_on(partner: Agent) -> Iterator[None]:
    """The team is what waits, so its owner has to be told which server to look at."""
    try:
        yield
    except Unreachable as error:
        error.args = (f"Its partner, {partner}: {error}",)
        raise


def absent_player(entrant: Entrant, cause: str = "unreachable") -> Player:
    async def give_up(observation: Observation) -> Answer:
        raise GaveUp(cause)

    return Player(entrant.agent.name, entrant.version or None, give_up)
