"""Every kind of work is held in the same way, and its journal is as patient."""

from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone

from pokeladder.battle.base.usage import Usage
from pokeladder.battle.play.asking import Decision, Outcome
from pokeladder.ladder.agents.lifecycle import request_check
from pokeladder.ladder.models import Exhibition, Match
from pokeladder.ladder.scheduling.budget import spent
from pokeladder.ladder.unrated import situations
from pokeladder.worker.lane import JOBS
from pokeladder.worker.queue import leases
from pokeladder.worker.queue.batches import Batches
from pokeladder.worker.queue.claims import recover_expired_leases
from pokeladder.worker.queue.database import Database
from pokeladder.worker.store import answers
from pokeladder.worker.store.journal import StoredJournal, write_answers
from tests.support.lanes import enter, fresh

WAITING = Match.Lane.WAITING
KINDS = {
    "match": (leases.MATCHES, lambda entrant: None),
    "visitor": (leases.EXHIBITIONS, lambda entrant: Exhibition.objects.create(entrant=entrant)),
    "situations": (leases.SITUATION_RUNS, lambda entrant: situations.start(entrant, "shown")),
    "checkup": (leases.CHECKUPS, lambda entrant: request_check(entrant.agent)),
}


@pytest.fixture
def entrant(transactional_db, ladder):
    return enter(ladder, "agent", matches=1)


@pytest.fixture
def job(request, entrant):
    lease, make_due = KINDS[request.param]
    make_due(entrant)
    return next(job for job in JOBS if job.lease is lease)


@pytest.fixture
def taken(job):
    return job.claim(WAITING, 1)[0]


def let_time_run_out(job):
    for _ in range(2):
        job.lease.table.update(held_until=timezone.now() - timedelta(seconds=1))
        recover_expired_leases()


@pytest.mark.parametrize("job", KINDS, indirect=True)
def test_work_has_one_holder_and_a_replaced_one_can_do_nothing(job, taken):
    assert job.claim(WAITING, 1) == job.lease.renew([taken]) == []
    let_time_run_out(job)
    (current,) = job.claim(WAITING, 1)
    with pytest.raises(leases.LeaseLost), job.lease.holding(taken):
        pass
    job.lease.release(taken)
    assert [row.attempt for row in job.lease.renew([taken, current])] == [taken.attempt]
    assert job.claim(WAITING, 1) == []


@pytest.mark.parametrize("job", KINDS, indirect=True)
def test_work_that_is_given_back_is_free_at_once_and_has_not_failed(job, taken):
    for _ in range(leases.FAILURES_TO_GIVE_UP):
        job.lease.release(taken)
        assert job.lease.renew([taken]) == [taken]
        (taken,) = job.claim(WAITING, 1)
    assert getattr(taken, "failures", 0) == getattr(taken, "failures_in_a_row", 0) == 0


@pytest.mark.parametrize(
    ("job", "save", "read"),
    [
        ("match", answers.save_for_matches, lambda _: answers.match_answers("key")),
        ("visitor", answers.save_for_exhibitions, answers.exhibition_answers),
        ("situations", answers.save_for_runs, situations.answers_of),
    ],
    indirect=["job"],
)
async def test_an_answer_outlasts_an_outage_and_is_billed_once(job, taken, entrant, save, read):
    outages, database = [OperationalError()], Database()

    def after_an_outage(batch):
        if outages:
            raise outages.pop()
        return save(batch)

    writer = Batches(database, write_answers, lambda: 0)
    journal = StoredJournal(writer, after_an_outage, taken, "key", {"p2": entrant})
    decision = Decision("p2", 1, "move 1", "agent", 1.0, usage=Usage(cost_usd=0.25))
    await journal.record("p2", 1, Outcome(decision))
    stored, billed = await database(lambda: (read(fresh(taken)), spent(fresh(entrant.agent))))
    database.close()
    assert [getattr(kept, "decision", kept) for kept in stored.values()] == [decision]
    assert (outages, billed) == ([], 0.25)
