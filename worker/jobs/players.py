"""Makes a player of an entrant: a bot, an endpoint or a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from pokeladder.battle.play.agent import Answer, GaveUp, Player, Unreachable
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.harnesses.player import Model
from pokeladder.bots.hosting.baselines import baseline_player
from pokeladder.bots.reference import REFERENCE_BOTS, reference_player
from pokeladder.bots.remote.endpoint import Endpoint
from pokeladder.ladder.agents.keys import unseal
from pokeladder.ladder.agents.proof import required_proof
from pokeladder.ladder.agents.signing import current_secrets
from pokeladder.ladder.models import Agent, Backend, Entrant, Match
from pokeladder.worker.jobs.context import Stopping, Tools

# By agent: the version that its endpoint says that it runs now, if it says.
Versions = dict[Agent, str | None]


def until_stopping(tools: Tools, player: Player) -> Player:
    async def decide(observation: Observation) -> Answer:
        if tools.stopping.is_set() and observation.error is None:
            raise Stopping
        return await player.agent(observation)

    return player if player.is_instant else replace(player, agent=decide)


def bot_player(agent: Agent, format_id: str) -> Player:
    if agent.bot in REFERENCE_BOTS:
        return reference_player(agent.bot, agent.name)
    return baseline_player(agent.bot, format_id, agent.name)


async def greet(tools: Tools, match: Match, entrant: Entrant) -> tuple[Player, Versions]:
    """The entrant's player, with its partner if it has one."""
    versions: Versions = {}

    async def seat(agent: Agent, backend: Backend | None, version: str) -> Player:
        if agent.bot:
            return bot_player(agent, match.ladder.format)
        if match.given_up_by_id == entrant.pk:
            return replace(absent_player(entrant), name=agent.name, version=version or None)
        server = await open_server(tools, agent, backend)
        hello = await server.hello()
        # A model's version is of our making, and cannot change under us.
        versions[agent] = None if backend else hello.version
        return until_stopping(tools, server.player(agent.name, version or None))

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
    return player, versions


@contextmanager
def blamed_on(partner: Agent) -> Iterator[None]:
    """The team is what waits, so its owner has to be told which server to look at."""
    try:
        yield
    except Unreachable as error:
        error.args = (f"Its partner, {partner}: {error}",)
        raise


async def player_for(tools: Tools, entrant: Entrant) -> Player:
    """With no greeting."""
    agent = entrant.agent
    if agent.bot:
        return bot_player(agent, entrant.ladder.format)
    server = await open_server(tools, agent, entrant.backend)
    return server.player(agent.name, entrant.version or None)


async def open_server(tools: Tools, agent: Agent, backend: Backend | None) -> Endpoint | Model:
    return await open_model(tools, backend) if backend else open_endpoint(tools, agent)


def open_endpoint(tools: Tools, agent: Agent) -> Endpoint:
    return Endpoint(
        tools.session,
        agent.url,
        *agent.signing_secrets,
        proof=required_proof(agent),
        reload_secrets=lambda: tools.database(current_secrets, agent.pk),
    )


async def open_model(tools: Tools, backend: Backend) -> Model:
    spec = backend.spec
    return await Model.open(tools.session, spec, unseal(backend.sealed_key, spec.base_url))


def absent_player(entrant: Entrant) -> Player:
    async def give_up(observation: Observation) -> Answer:
        raise GaveUp("unreachable")

    return Player(entrant.agent.name, entrant.version or None, give_up)
