"""Plays one claimed match from wherever it stands, and stores it."""

from contextlib import AsyncExitStack
from dataclasses import asdict, replace
from functools import partial

from pokeladder.battle.base.seats import SIDES
from pokeladder.battle.play.agent import Player, Unreachable
from pokeladder.battle.play.game import Fixture, game_id, match_fixtures, play_set
from pokeladder.battle.play.journal import Journal
from pokeladder.battle.rules.deal import derive, match_deals
from pokeladder.battle.rules.own_teams import LONGEST_FAULT, Brought, bring
from pokeladder.battle.timing.stopwatch import Stopwatch
from pokeladder.bots.inbound.seat import GatewayLost, NotAtHand
from pokeladder.bots.reference import COSTLY_BOTS, QUICK_BOTS
from pokeladder.bots.remote.protocol import clean_text
from pokeladder.ladder.agents.lifecycle import record_hello, record_unused_team
from pokeladder.ladder.agents.partners import entrant_version
from pokeladder.ladder.agents.rosters import version_with
from pokeladder.ladder.models import Entrant, Match, competition_on
from pokeladder.ladder.monitoring import troubles
from pokeladder.ladder.results.totals import seating
from pokeladder.ladder.scheduling.eligibility import may_begin
from pokeladder.worker.jobs.context import Context, Stopping
from pokeladder.worker.jobs.players import Versions, greet
from pokeladder.worker.queue.claims import fail
from pokeladder.worker.queue.leases import MATCHES, LeaseLost
from pokeladder.worker.queue.waits import count_greetings, put_back, seconds_waited, wait_for
from pokeladder.worker.store.answers import match_answers, save_for_matches
from pokeladder.worker.store.games import Ended
from pokeladder.worker.store.journal import StoredJournal

SECONDS_AFTER_A_FALSE_START = 1
TEAM_IS_LOCKED = (
    "In a competition it may choose only among the teams that its owner gave before the deadline, "
    "so the team that it chose was not played."
)


async def play_match(context: Context, match: Match) -> None:
    try:
        async with AsyncExitStack() as stack:
            if match.lane == Match.Lane.WAITING:
                await _play_outsiders(context, match, stack)
            else:
                await context.games.add(*await _play_bots(context, match, stack))
    except GatewayLost:
        await context.database(MATCHES.release, match, seconds=SECONDS_AFTER_A_FALSE_START)
    except (LeaseLost, Stopping):
        raise
    except Exception as error:
        if not troubles.diagnose(error):
            await context.database(fail, match, clean_text(repr(error), 2000))
        raise


async def _play_bots(context: Context, match: Match, stack: AsyncExitStack) -> list[Ended]:
    """The games still to be stored. If it is interrupted, it just starts again."""
    # An earlier release stored each game as it ended.
    played = await context.database(match.games.count) if match.attempt > 1 else 0
    players = [(await greet(context, match, entrant, stack))[0] for entrant in match.entrants]
    thinks = any(e.agent.bot in QUICK_BOTS and e.agent.bot != "random" for e in match.entrants)
    # A costly one thinks in another process, and would only keep the others waiting.
    thinks &= not any(e.agent.bot in COSTLY_BOTS for e in match.entrants)
    async with context.thinking if thinks else context.playing:
        # Bots choose nothing, so this comes out the same however often the match is begun.
        brought = await _bring_teams(context, match, {})
        fixtures = await _fixtures(context, match, players, brought)
        return [
            await _play(context, match, number, fixture, Journal())
            for number, fixture in enumerate(fixtures[played:], played + 1)
        ]


async def _play_outsiders(context: Context, match: Match, stack: AsyncExitStack) -> None:
    database = context.database
    played = await database(match.games.count)
    players, versions, chosen, greetings = [], {}, {}, {}
    for entrant in match.entrants:
        clock = Stopwatch()
        try:
            player, versions[entrant], chosen[entrant] = await greet(context, match, entrant, stack)
        except Unreachable as error:
            error.seconds = clock.seconds
            if clock.stalled:
                await database(MATCHES.release, match)
            elif isinstance(error, NotAtHand) and not match.begun:
                await database(put_back, match, [entrant], SECONDS_AFTER_A_FALSE_START)
            else:
                await database(wait_for, match, entrant, game_id(match.key, played + 1), error)
            return
        players.append(player)
        greetings[entrant] = clock.seconds
    if match.begun:
        await database(count_greetings, match, greetings)
    elif not await database(_begin, match, versions, await _bring_teams(context, match, chosen)):
        return
    for entrant in match.entrants:
        if chosen[entrant] and not match.ladder.own_teams:
            await database(record_unused_team, entrant.agent_id)

    fixtures = await _fixtures(context, match, players, [Brought(**one) for one in match.brought])
    for number, fixture in enumerate(fixtures[played:], played + 1):
        seats = seating(match, number)
        journal = StoredJournal(context.answers, save_for_matches, match, fixture.game_id, seats)
        if match.attempt > 1:
            journal.outcomes = await database(match_answers, fixture.game_id)
            journal.waited.update(await database(seconds_waited, fixture.game_id, match, seats))
        try:
            ended = await _play(context, match, number, fixture, journal)
        except Unreachable as error:
            await database(wait_for, match, seats[error.side], fixture.game_id, error)
            return
        await context.games.add(ended)


async def _bring_teams(
    context: Context, match: Match, chosen: dict[Entrant, str | None]
) -> list[Brought]:
    brought = []
    for seat, entrant in enumerate(match.entrants if match.ladder.own_teams else ()):
        given, secret = (
            entrant.roster.packed if entrant.roster else [],
            derive(match.secret, "seat", seat),
        )
        choose = partial(bring, context.simulator, match.ladder.format, given=given, secret=secret)
        one = await choose(chosen.get(entrant))
        if competition_on(match.ladder) and one.packed and one.packed not in given:
            one = replace(await choose(None), fault=TEAM_IS_LOCKED)
        brought.append(replace(one, fault=clean_text(one.fault, LONGEST_FAULT)))
    return brought


async def _fixtures(
    context: Context, match: Match, players: list[Player], brought: list[Brought]
) -> list[Fixture]:
    setup, teams_secret = match.ladder.setup, derive(match.ladder.deal_secret, match.deal)
    teams = [one.packed for one in brought]
    deals = await match_deals(context.simulator, setup, teams_secret, match.secret, teams)
    return match_fixtures(match.key, match.secret, setup.rules, deals, *players)


async def _play(
    context: Context, match: Match, number: int, fixture: Fixture, journal: Journal
) -> Ended:
    with context.broadcaster.showing(match, number) as spectator:
        logs = await play_set(context.simulator, fixture, journal, spectator)
    *earlier, log = (replace(log, knockout=True) for log in logs) if match.series_id else logs
    faults = journal.last_faults()
    # An illegal team is a fault in both games, or the second would wipe it from the owner's page.
    for side, brought in zip(SIDES if number == 1 else SIDES[::-1], match.brought, strict=False):
        if brought["fault"]:
            faults[side] = f"{brought['fault']} {faults.get(side, '')}".strip()
    return Ended(match, number, log, faults, earlier=tuple(earlier))


def _has_changed(entrant: Entrant, now: Versions) -> bool:
    agent, partner = entrant.agent, entrant.agent.partner
    if partner is None:
        return (own := now.get(agent)) is not None and version_with(
            own, entrant.roster
        ) != entrant.version
    running = entrant_version(now.get(agent) or agent.version, now.get(partner) or partner.version)
    return running != entrant.version


def _begin(match: Match, versions: dict[Entrant, Versions], brought: list[Brought]) -> bool:
    """Does not, if an agent now runs another version: that one has its own matches."""
    changed = [entrant for entrant, now in versions.items() if _has_changed(entrant, now)]
    for entrant in changed:
        # The partner first, since its version is a part of the team's.
        for agent in filter(None, (entrant.agent.partner, entrant.agent)):
            if (now := versions[entrant].get(agent)) is not None or agent == entrant.agent:
                record_hello(agent.pk, now)
    if changed or not Match.objects.filter(may_begin(), pk=match.pk).exists():
        put_back(match, changed, SECONDS_AFTER_A_FALSE_START)
        return False
    stored = [asdict(one) for one in brought]
    with MATCHES.holding(match, begun=True, brought=stored):
        match.begun, match.brought = True, stored
    return True
