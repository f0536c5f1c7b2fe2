"""Takes a person's game on to their next decision.

Like any interrupted game, it is played again from the start, with the answers already given.
"""

import json
import zlib
from dataclasses import asdict, replace
from functools import partial

from django.db.models import F, QuerySet
from django.utils import timezone

from pokeladder.battle.play.agent import Answer, GaveUp, Player, Unreachable
from pokeladder.battle.play.asking import Outcome, parse_outcome
from pokeladder.battle.play.game import match_fixtures, play_game
from pokeladder.battle.play.log import GameLog, dump_log
from pokeladder.battle.rules.deal import make_deal
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.models.problem import every_action
from pokeladder.bots.remote.protocol import STATE
from pokeladder.ladder.models import Agent, Entrant, Exhibition
from pokeladder.ladder.scheduling.budget import allowances, record_unrated
from pokeladder.ladder.unrated import exhibitions
from pokeladder.worker.jobs.context import Tools
from pokeladder.worker.jobs.players import absent_player, player_for, until_stopping
from pokeladder.worker.queue.claims import LeaseLost, lease_end
from pokeladder.worker.queue.database import Database
from pokeladder.worker.store.billing import BilledJournal, Tab

FAILURES_TO_END = 3


class _YourTurn(Exception):
    def __init__(self, observation: Observation) -> None:
        self.observation = observation.detached()


def renew_exhibitions(held: list[Exhibition]) -> None:
    for exhibition in held:
        _held(exhibition).filter(asked=exhibition.asked).update(held_until=lease_end())


def _held(exhibition: Exhibition) -> QuerySet[Exhibition]:
    return Exhibition.objects.filter(pk=exhibition.pk, attempt=exhibition.attempt)


def _save(exhibition: Exhibition, failures: F | int = 0, **changes: object) -> None:
    if not _held(exhibition).update(failures=failures, touched_at=timezone.now(), **changes):
        raise LeaseLost


class _Journal(BilledJournal):
    def __init__(self, database: Database, exhibition: Exhibition) -> None:
        stored = json.loads(exhibition.journal)
        super().__init__({("p2", int(n)): parse_outcome(json.loads(stored[n])) for n in stored})
        self._database, self._exhibition = database, exhibition

    async def _write(self, side: str, number: int, outcome: Outcome, tab: Tab) -> None:
        stored = json.dumps({n: json.dumps(asdict(kept)) for (_, n), kept in self.outcomes.items()})
        failures = F("failures") if outcome.interrupted else 0

        def write() -> None:
            tab.settle(outcome, partial(record_unrated, self._exhibition.entrant.agent_id))
            _save(self._exhibition, journal=stored, failures=failures)

        await self._database(write)


async def play_on(tools: Tools, exhibition: Exhibition) -> None:
    database, ladder, secret = tools.database, exhibition.entrant.ladder, exhibition.secret
    if exhibition.failures >= FAILURES_TO_END:
        await database(_save, exhibition, ended=True)
        return
    deal = await make_deal(tools.simulator, ladder.setup, secret, secret)
    journal = _Journal(database, exhibition)

    async def play(opponent: Player) -> GameLog:
        # The key is what lets its holder play, so the agent is not told it.
        name, players = f"visitor{exhibition.pk}", (_person(exhibition.answers), opponent)
        fixture = match_fixtures(name, secret, ladder.rules, deal, *players)[0]
        return await play_game(tools.simulator, fixture, journal)

    try:
        try:
            log = await play(await _opponent(tools, exhibition.entrant))
        except Unreachable:
            log = await play(absent_player(exhibition.entrant))
    except _YourTurn as turn:
        question = _question(turn.observation)
        asked = exhibition.asked + 1
        await database(_save, exhibition, question=question, asked=asked, held_until=timezone.now())
    else:
        compressed = zlib.compress(dump_log(log))
        await database(
            _save, exhibition, ended=True, compressed_log=compressed, question="", journal="{}"
        )


def _person(answers: list[str]) -> Player:
    given = iter(answers)

    async def decide(observation: Observation) -> Answer:
        if (action := next(given, None)) is None:
            raise _YourTurn(observation)
        if action in (exhibitions.RESIGNED, exhibitions.ABANDONED):
            raise GaveUp(action)
        return Answer(action)

    # As a built-in player, a person has no clock, and is asked before any money is spent.
    return Player("You", None, decide, builtin=True)


async def _opponent(tools: Tools, entrant: Entrant) -> Player:
    player = await player_for(tools, entrant)

    async def within_its_cap(observation: Observation) -> Answer:
        if await tools.database(_is_spent, entrant):
            raise GaveUp("dollar_cap")
        return await player.agent(observation)

    capped = player if player.is_instant else replace(player, agent=within_its_cap)
    return until_stopping(tools, capped)


def _is_spent(entrant: Entrant) -> bool:
    """Whether all that is left of its cap is needed for its other games under way."""
    left = allowances(Agent.objects.filter(pk=entrant.agent_id)).get(entrant.agent_id)
    return left is not None and left.dollars + (left.match_costs[entrant.pk] or 0) <= 0


def _question(observation: Observation) -> str:
    problem = every_action(observation)
    return json.dumps(
        {
            "phase": observation.phase,
            "state": STATE.dump_python(observation.state, mode="json"),
            "log": observation.log,
            "questions": [asdict(question) for question in problem.questions],
            "legal": {" ".join(labels): action for labels, action in problem.legal.items()},
            "rule": problem.rule,
        }
    )
