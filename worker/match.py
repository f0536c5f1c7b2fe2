"""Plays one claimed match from wherever it stands, and stores it."""

import time
from dataclasses import dataclass, replace

import aiohttp

from battle.agent import Answer, GaveUp, Player, Unreachable
from battle.deal import SIDES, derive, make_deal
from battle.game import GAMES_IN_A_MATCH, game_id, match_fixtures, play_game
from battle.journal import Journal
from battle.log import GameLog, Wait
from battle.observation import Observation
from battle.simulator import Simulator
from bots.endpoint import Endpoint
from bots.models.player import Model
from bots.reference import reference_player
from ladder.agents import record_hello
from ladder.keys import unseal
from ladder.models import Agent, Backend, Entrant, Match
from ladder.results import publish_match, store_game
from ladder.schedule import fit_to_start
from worker.broadcast import broadcasting
from worker.claims import holding, release
from worker.database import Database
from worker.journal import StoredJournal
from worker.waits import wait_for

SECONDS_AFTER_A_FALSE_START = 1


@dataclass(frozen=True, slots=True)
class Tools:
    simulator: Simulator
    session: aiohttp.ClientSession
    database: Database


async def play_match(tools: Tools, match: Match) -> None:
    database, ladder = tools.database, match.ladder
    played = await database(match.games.count)
    players, versions = [], {}
    for entrant in match.entrants:
        started = time.monotonic()
        try:
            player, versions[entrant] = await _greet(tools, match, entrant)
        except Unreachable as error:
            error.seconds = time.monotonic() - started
            await database(wait_for, match, entrant, game_id(match.key, played + 1), error)
            return
        players.append(player)
    if not match.begun and not await database(_begin, match, versions):
        return

    teams_secret = derive(ladder.deal_secret, match.deal)
    deal = await make_deal(tools.simulator, ladder.setup, teams_secret, match.secret)
    fixtures = match_fixtures(match.key, match.secret, ladder.rules, deal, *players)
    seatings = [match.entrants, match.entrants[::-1]]
    for number, fixture in enumerate(fixtures[played:], played + 1):
        seats = dict(zip(SIDES, seatings[number - 1], strict=True))
        journal = StoredJournal(database, match, fixture.game_id, seats)
        await database(journal.load)
        try:
            async with broadcasting(database, match, number) as spectator:
                log = await play_game(tools.simulator, fixture, journal, spectator)
        except Unreachable as error:
            await database(wait_for, match, seats[error.side], fixture.game_id, error)
            return
        await database(_store, match, seats, log, journal)


async def _greet(tools: Tools, match: Match, entrant: Entrant) -> tuple[Player, str | None]:
    """The entrant's player, and the version that its endpoint says that it runs now."""
    agent = entrant.agent
    if agent.bot:
        return reference_player(agent.bot, agent.name), None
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
        return reference_player(agent.bot, agent.name)
    return (await _open_server(tools, entrant)).player(agent.name, entrant.version or None)


async def _open_server(tools: Tools, entrant: Entrant) -> Endpoint | Model:
    if entrant.backend:
        return await open_model(tools, entrant.backend)
    return open_endpoint(tools, entrant.agent)


def open_endpoint(tools: Tools, agent: Agent) -> Endpoint:
    return Endpoint(tools.session, agent.url, agent.signing_secret)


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


def _store(match: Match, seats: dict[str, Entrant], log: GameLog, journal: Journal) -> None:
    with holding(match, failures_in_a_row=0):
        sides = {entrant.pk: side for side, entrant in seats.items()}
        waits = match.waits.filter(game_id=log.game_id).order_by("pk")
        log = replace(log, waits=[Wait(sides[w.entrant_id], round(w.seconds, 1)) for w in waits])
        store_game(match, log, *seats.values())
        match.journal.all().delete()
        if match.games.count() == GAMES_IN_A_MATCH:
            publish_match(match)
            Match.objects.filter(pk=match.pk).update(state=Match.State.FINISHED)
        # In the order in which all writers lock entrants.
        for pk, fault in sorted((seats[side].pk, f) for side, f in journal.last_faults().items()):
            Entrant.objects.filter(pk=pk).update(last_fault=fault)
