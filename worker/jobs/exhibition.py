"""Takes a person's game on to their next decision.

Like any interrupted game, it is played again from the start, with the answers already given.
"""

import json
import zlib
from dataclasses import asdict, replace
from typing import Any

from django.utils import timezone

from pokeladder.battle.play.agent import Answer, GaveUp, Player, Unreachable
from pokeladder.battle.play.game import match_fixtures, play_game
from pokeladder.battle.play.log import GameLog, dump_log
from pokeladder.battle.rules.deal import make_deal
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.models.holds import OverCap
from pokeladder.bots.models.problem import every_action
from pokeladder.bots.remote.protocol import STATE
from pokeladder.ladder.models import Agent, Entrant, Exhibition
from pokeladder.ladder.scheduling.budget import allowances
from pokeladder.ladder.unrated import exhibitions
from pokeladder.worker.jobs.context import Context
from pokeladder.worker.jobs.players import absent_player, kind_of, until_stopping
from pokeladder.worker.queue.leases import EXHIBITIONS, FAILURES_TO_GIVE_UP
from pokeladder.worker.store.answers import exhibition_answers, save_for_exhibitions
from pokeladder.worker.store.journal import StoredJournal


class _YourTurn(Exception):
    def __init__(self, observation: Observation) -> None:
        self.observation = observation.detached()


async def play_on(context: Context, exhibition: Exhibition) -> None:
    database, ladder, secret = context.database, exhibition.entrant.ladder, exhibition.secret

    async def save(**changes: Any) -> None:
        now = timezone.now()
        await database(EXHIBITIONS.release, exhibition, failures=0, touched_at=now, **changes)

    if exhibition.failures >= FAILURES_TO_GIVE_UP:
        await save(ended=True)
        return
    deal = await make_deal(context.simulator, ladder.setup, secret, secret)
    seats = {"p2": exhibition.entrant}
    journal = StoredJournal(context.answers, save_for_exhibitions, exhibition, "", seats)
    journal.outcomes = exhibition_answers(exhibition)

    async def play(opponent: Player) -> GameLog:
        # The key is what lets its holder play, so the agent is not told it.
        name, players = f"visitor{exhibition.pk}", (_person(exhibition.answers), opponent)
        fixture = match_fixtures(name, secret, ladder.rules, deal, *players)[0]
        return await play_game(context.simulator, fixture, journal)

    try:
        try:
            log = await play(await _opponent(context, exhibition.entrant))
        except OverCap:
            log = await play(absent_player(exhibition.entrant, "dollar_cap"))
        except Unreachable:
            log = await play(absent_player(exhibition.entrant))
    except _YourTurn as turn:
        await save(question=_question(turn.observation), asked=exhibition.asked + 1)
    else:
        compressed = zlib.compress(dump_log(log))
        await save(ended=True, compressed_log=compressed, question="", journal="{}")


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


async def _opponent(context: Context, entrant: Entrant) -> Player:
    kind = kind_of(context, entrant.agent, entrant.backend)
    connection = await kind.connect(context.session, entrant.ladder.format)
    player = connection.player(entrant.agent.name, entrant.version or None)

    async def within_its_cap(observation: Observation) -> Answer:
        if await context.database(_is_spent, entrant):
            raise GaveUp("dollar_cap")
        return await player.agent(observation)

    capped = player if player.is_instant else replace(player, agent=within_its_cap)
    return until_stopping(context, capped)


def _is_spent(entrant: Entrant) -> bool:
    """Whether all that is left of its cap is needed for its other games under way."""
    left = allowances(Agent.objects.filter(pk=entrant.agent_id)).get(entrant.agent_id)
    return left is not None and left.dollars + left.booked(entrant.pk) <= 0


def _question(observation: Observation) -> str:
    problem = every_action(observation)
    return json.dumps(
        {
            "phase": observation.phase,
            "state": STATE.dump_python(observation.state, mode="json"),
            "log": observation.log,
            "questions": [asdict(question) for question in problem.questions],
            "legal": {" ".join(labels): action for labels, action in problem.legal.items()},
            "parts": {
                action.id: [asdict(part) for part in action.parts]
                for action in observation.actions
                if observation.phase == "move"
            },
            "rule": problem.rule,
        }
    )
