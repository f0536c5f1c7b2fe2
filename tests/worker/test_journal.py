"""A decision that is bought in parts is counted once and whole, whatever cuts it off."""

import asyncio
import gc
import weakref
from dataclasses import replace

import pytest
from django.db import OperationalError

from pokeladder.battle.base.usage import Usage
from pokeladder.battle.play.agent import AgentFault, Answer, Player
from pokeladder.battle.play.journal import Journal
from pokeladder.battle.situations.posing import observe
from pokeladder.battle.situations.suite import find
from pokeladder.ladder.models import JournalEntry, Match
from pokeladder.ladder.results.totals import seating
from pokeladder.ladder.scheduling.budget import spent
from pokeladder.worker.queue import batches, claims
from pokeladder.worker.queue.batches import Batches
from pokeladder.worker.queue.database import Database
from pokeladder.worker.store.answers import match_answers, save_for_matches
from pokeladder.worker.store.journal import StoredJournal, write_answers
from tests.support.lanes import enter, fresh

CALL = Usage(cost_usd=0.25, calls=1)
TWO_CALLS = Usage(cost_usd=0.5, calls=2)


@pytest.fixture(scope="module")
async def seen(simulator):
    return (await observe(simulator, find("pikachu-mewtwo-1"), "hidden"))["p1"]


@pytest.fixture
def match(transactional_db, ladder, serve):
    enter(ladder, "agent", serve(), matches=1)
    Match.objects.update(failures_in_a_row=2)
    return claims.claim(Match.Lane.WAITING, 1)[0]


@pytest.fixture
def database():
    database = Database()
    yield database
    database.close()


def two_calls(between):
    async def decide(observation):
        observation.draft.keep("shortlist", ["move 1"], CALL)
        await between()
        return Answer("move 1", usage=TWO_CALLS)

    return Player("agent", None, decide)


def journal_of(writer, match):
    return StoredJournal(writer, save_for_matches, match, "game", seating(match, 1))


def stored(match):
    (outcome,) = match_answers("game").values()
    return outcome.decision.action, spent(fresh(match.first.agent)), fresh(match).failures_in_a_row


async def test_an_answer_behind_its_unwritten_part_outlives_a_stop(match, database, seen):
    writer = Batches(database, write_answers, lambda: 0.2)
    journal = journal_of(writer, match)
    asking = asyncio.create_task(journal.ask(two_calls(lambda: asyncio.sleep(0)), seen))
    while not any(outcome.decision.action for outcome in journal.outcomes.values()):
        await asyncio.sleep(0)
    asking.cancel()
    await writer.finish(60)
    assert await database(stored, match) == ("move 1", 0.5, 0)


async def test_a_part_that_could_not_be_written_is_counted_with_the_answer(
    match, database, seen, monkeypatch
):
    monkeypatch.setattr(batches, "PATIENCE_SECONDS", -1)
    writes = []

    def failing_once(answers):
        writes.append(answers)
        if len(writes) == 1:
            raise OperationalError
        return write_answers(answers)

    async def until_it_has_failed():
        while not writes:
            await asyncio.sleep(0.01)

    journal = journal_of(Batches(database, failing_once, lambda: 0), match)
    await journal.ask(two_calls(until_it_has_failed), seen)
    assert await database(stored, match) == ("move 1", 0.5, 0)


async def test_an_unusable_answer_is_counted_at_once_but_is_no_progress(match, database, seen):
    async def decide(observation):
        if observation.error is None:
            raise AgentFault("malformed", "Unusable.", CALL)
        while not await database(JournalEntry.objects.exists):
            await asyncio.sleep(0.01)
        raise RuntimeError

    journal = journal_of(Batches(database, write_answers, lambda: 0), match)
    with pytest.raises(RuntimeError):
        await journal.ask(Player("agent", None, decide), seen)
    assert await database(stored, match) == ("", 0.25, 2)


async def test_calls_made_before_the_deadline_cut_it_off_are_in_its_usage(seen):
    late = two_calls(lambda: asyncio.sleep(60))
    decision = (await Journal().ask(late, replace(seen, deadline_ms=50))).decision
    assert (decision.cause, decision.usage) == ("timeout", CALL)


async def test_a_part_is_never_recorded_over_the_answer(seen):
    async def at_once():
        pass

    journal = Journal()
    outcome = await journal.ask(two_calls(at_once), seen)
    await asyncio.sleep(0.01)
    assert list(journal.outcomes.values()) == [outcome]


async def test_an_observation_is_freed_without_the_collector(seen, request):
    asked = []

    async def decide(observation):
        asked.append(weakref.ref(observation))
        return Answer("move 1")

    gc.disable()
    request.addfinalizer(gc.enable)
    await Journal().ask(Player("agent", None, decide), seen)
    assert [reference() for reference in asked] == [None]
