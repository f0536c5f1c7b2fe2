"""Plays one claimed match from wherever it stands, and stores it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import aiohttp

from battle.agent import Answer, GaveUp, Player, Unreachable
from battle.deal import derive, match_deals
from battle.game import Fixture, game_id, match_fixtures, play_game
from battle.journal import Journal
from battle.observation import Observation
from battle.simulator import Simulator
from battle.stalls import Stopwatch
from bots.endpoint import Endpoint
from bots.hosting.baselines import baseline_player
from bots.models.player import Model
from bots.reference import COSTLY_BOT, QUICK_BOTS, REFERENCE_BOTS, reference_player
from ladder.agents import record_hello
from ladder.keys import unseal
from ladder.models import Agent, Backend, Entrant, Match
from ladder.proof import required_proof
from ladder.results import seating
from ladder.schedule import fit_to_start
from ladder.signing import current_secrets
from ladder.teams import entrant_version
from worker.batches import Batches
from worker.broadcast import Broadcaster
from worker.claims import holding, release
from worker.database import Database
from worker.journal import Answered, StoredJournal
from worker.storing import Ended
from worker.waits import wait_for

SECONDS_AFTER_A_FALSE_START = 1
# By agent: the version that its endpoint says that it runs now, if it says.
Versions = dict[Agent, str | None]


class Stopping(Exception):
    """The lane is stopping, and so asks nothing more."""


@dataclass(frozen=True, slots=True)
class Tools:
    simulator: Simulator
    session: aiohttp.ClientSession
    database: Database
    answers: Batches[Answered]
    games: Batches[Ended]
    broadcaster: Broadcaster
    stopping: asyncio.Event
    # A match between bots holds one or the other. Many that think would starve the lane's chores.
    playing: asyncio.Semaphore
    thinking: asyncio.Semaphore


async def play_bots(tools: Tools, match: Match) -> list[Ended]:
    """The games still to be stored. If it is interrupted, it just starts again."""
    # An earlier release stored each game as it ended.
    played = await tools.database(match.games.count) if match.attempt > 1 else 0
    players = [(await _greet(tools, match, entrant))[0] for entrant in match.entrants]
    thinks = any(e.agent.bot in QUICK_BOTS and e.agent.bot != "random" for e in match.entrants)
    # The costly one thinks in another process, and would only keep the others waiting.
    thinks &= not any(e.agent.bot == COSTLY_BOT for e in match.entrants)
    async with tools.thinking if thinks else tools.playing:
        fixtures = await _fixtures(tools, match, players)
        return [
            await _play(tools, match, number, fixture, Journal())
            for number, fixture in enumerate(fixtures[played:], played + 1)
        ]


async def play_match(tools: Tools, match: Match) -> None:
    database = tools.database
    played = await database(match.games.count)
    players, versions = [], {}
    for entrant in match.entrants:
        clock = Stopwatch()
        try:
            player, versions[entrant] = await _greet(tools, match, entrant)
        except Unreachable as error:
            error.seconds = clock.seconds
            if clock.stalled:
                await database(release, match)
            else:
                await database(wait_for, match, entrant, game_id(match.key, played + 1), error)
            return
        players.append(player)
    if not match.begun and not await database(_begin, match, versions):
        return

    fixtures = await _fixtures(tools, match, players)
    for number, fixture in enumerate(fixtures[played:], played + 1):
        journal = StoredJournal(tools.answers, match, number)
        if match.attempt > 1:
            await database(journal.load)
        try:
            ended = await _play(tools, match, number, fixture, journal)
        except Unreachable as error:
            entrant = seating(match, number)[error.side]
            await database(wait_for, match, entrant, fixture.game_id, error)
            return
        await tools.games.add(ended)


async def _fixtures(tools: Tools, match: Match, players: list[Player]) -> list[Fixture]:
    setup, teams_secret = match.ladder.setup, derive(match.ladder.deal_secret, match.deal)
    deals = await match_deals(tools.simulator, setup, teams_secret, match.secret)
    return match_fixtures(match.key, match.secret, setup.rules, deals, *players)


async def _play(
    tools: Tools, match: Match, number: int, fixture: Fixture, journal: Journal
) -> Ended:
    with tools.broadcaster.showing(match, number) as spectator:
        log = await play_game(tools.simulator, fixture, journal, spectator)
    return Ended(match, number, log, journal.last_faults())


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


async def _greet(tools: Tools, match: Match, entrant: Entrant) -> tuple[Player, Versions]:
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


def _has_changed(entrant: Entrant, now: Versions) -> bool:
    agent, partner = entrant.agent, entrant.agent.partner
    if partner is None:
        return now.get(agent) not in (None, entrant.version)
    running = entrant_version(now.get(agent) or agent.version, now.get(partner) or partner.version)
    return running != entrant.version


def _begin(match: Match, versions: dict[Entrant, Versions]) -> bool:
    """Does not, if an agent now runs another version: that one has its own matches."""
    changed = [entrant for entrant, now in versions.items() if _has_changed(entrant, now)]
    for entrant in changed:
        # The partner first, since its version is a part of the team's.
        for agent in filter(None, (entrant.agent.partner, entrant.agent)):
            if (now := versions[entrant].get(agent)) is not None or agent == entrant.agent:
                record_hello(agent.pk, now)
    ready = Entrant.objects.filter(fit_to_start(), pk__in=[match.first_id, match.second_id])
    if changed or ready.count() < len(versions):
        release(match, SECONDS_AFTER_A_FALSE_START)
        return False
    with holding(match, begun=True):
        match.begun = True
    return True
