"""Plays one claimed match from wherever it stands, and stores it."""

import asyncio
from contextlib import nullcontext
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
from bots.reference import REFERENCE_BOTS, reference_player
from ladder.agents import record_hello
from ladder.keys import unseal
from ladder.models import Agent, Backend, Entrant, Match
from ladder.proof import required_proof
from ladder.results import seating
from ladder.schedule import fit_to_start
from ladder.signing import current_secrets
from worker.batches import Batches
from worker.broadcast import Broadcaster
from worker.claims import holding, release
from worker.database import Database
from worker.journal import Answered, StoredJournal
from worker.storing import Ended
from worker.waits import wait_for

SECONDS_AFTER_A_FALSE_START = 1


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
    # Held by a match of bots that think, since many at once would starve the lane's chores.
    thinking: asyncio.Semaphore


async def play_bots(tools: Tools, match: Match) -> list[Ended]:
    """The games still to be stored. If it is interrupted, it just starts again."""
    # An earlier release stored each game as it ended.
    played = await tools.database(match.games.count) if match.attempt > 1 else 0
    players = [_bot(entrant.agent, match.ladder.format) for entrant in match.entrants]
    thinks = any(e.agent.bot in REFERENCE_BOTS and e.agent.bot != "random" for e in match.entrants)
    async with tools.thinking if thinks else nullcontext():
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
        players.append(until_stopping(tools, player))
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


def _bot(agent: Agent, format_id: str) -> Player:
    if agent.bot in REFERENCE_BOTS:
        return reference_player(agent.bot, agent.name)
    return baseline_player(agent.bot, format_id, agent.name)


async def _greet(tools: Tools, match: Match, entrant: Entrant) -> tuple[Player, str | None]:
    """The entrant's player, and the version that its endpoint says that it runs now."""
    agent = entrant.agent
    if agent.bot:
        return _bot(agent, match.ladder.format), None
    if match.given_up_by_id == entrant.pk:
        return absent_player(entrant), None
    server = await _open_server(tools, entrant)
    hello = await server.hello()
    # A model's version is of our making, and cannot change under us.
    running = None if entrant.backend else hello.version
    return server.player(agent.name, entrant.version or None), running


async def player_for(tools: Tools, entrant: Entrant) -> Player:
    """With no greeting."""
    agent = entrant.agent
    if agent.bot:
        return _bot(agent, entrant.ladder.format)
    return (await _open_server(tools, entrant)).player(agent.name, entrant.version or None)


async def _open_server(tools: Tools, entrant: Entrant) -> Endpoint | Model:
    if entrant.backend:
        return await open_model(tools, entrant.backend)
    return open_endpoint(tools, entrant.agent)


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


def _begin(match: Match, versions: dict[Entrant, str | None]) -> bool:
    """Does not, if an agent now runs another version: that one has its own matches."""
    changed = [entrant for entrant, now in versions.items() if now not in (None, entrant.version)]
    for entrant in changed:
        record_hello(entrant.agent_id, versions[entrant])
    ready = Entrant.objects.filter(fit_to_start(), pk__in=[match.first_id, match.second_id])
    if changed or ready.count() < len(versions):
        release(match, SECONDS_AFTER_A_FALSE_START)
        return False
    with holding(match, begun=True):
        match.begun = True
    return True
