"""What a lookout must notice. Run as a module, it checks the database at DATABASE_URL."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest.mock import patch

from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone


def check_lookouts(ladder):
    from pokeladder.battle.play.agent import Unreachable
    from pokeladder.ladder.agents import lifecycle
    from pokeladder.ladder.models import Agent, Backend, Entrant, Exhibition, Ladder, Match
    from pokeladder.worker.queue.changes import NEWS_AT_LEAST_EVERY, Change, Lookout
    from tests.support.lanes import enter

    entrant, lookout, now = enter(ladder, "agent", matches=1), Lookout(), timezone.now()
    match, agent = Match.objects.filter(first=entrant), Agent.objects.filter(entrants=entrant)

    def seen(after=0):
        with patch("django.utils.timezone.now", lambda: now + timedelta(seconds=after)):
            return [lookout.look(), lookout.look()]

    news, slight, nothing = ([change, Change.NONE] for change in reversed(Change))
    assert seen() == news
    with CaptureQueriesContext(connection) as queries:
        assert seen() == nothing
    assert len(queries) == 2

    with ThreadPoolExecutor(1) as thread:

        def elsewhere(work):
            return thread.submit(work).result()

        for write in (
            lambda: Entrant.objects.filter(pk=entrant.pk).update(paused=True),
            lambda: agent.update(closed="disabled"),
            lambda: agent.update(reserved_usd=1),
            lambda: Backend.objects.create(agent=entrant.agent, worst_call_usd=1),
            lambda: Ladder.objects.update(game_cap=7),
            lambda: Exhibition.objects.create(entrant=entrant, asked=1, held_until=now),
            lambda: Exhibition.objects.update(answered=1),
            lambda: match.update(attempt=1, held_until=now),
            lambda: lifecycle.record_unreachable(entrant.agent_id, Unreachable("away")),
        ):
            elsewhere(write)
            assert seen() == news
        elsewhere(lambda: lifecycle.record_unreachable(entrant.agent_id, Unreachable("still")))
        assert seen() == slight

        # A write counts when it is committed, however long ago it was made.
        block = transaction.atomic()
        elsewhere(block.__enter__)
        elsewhere(lambda: agent.update(dollar_cap=3))
        assert Change.NEWS not in seen()
        elsewhere(lambda: block.__exit__(None, None, None))
        assert seen() == news
        elsewhere(lambda: connection.close())

    agent.update(contact_at=now + timedelta(seconds=2), held_until=now + timedelta(seconds=4))
    Exhibition.objects.update(held_until=now + timedelta(seconds=6))
    match.update(held_until=now + timedelta(seconds=8))
    assert [seen(second) for second in range(10)] == [
        *(news, nothing),
        *(slight, nothing) * 3,
        *(news, nothing),
    ]
    assert seen(8 + NEWS_AT_LEAST_EVERY.seconds) == news
    # The clock was set back.
    assert seen(9) == news

    connection.close()
    agent.update(dollar_cap=4)
    assert seen(9) == news
    match.update(state=Match.State.RUNNING)
    assert seen(9) == [Change.NEWS] * 2


if __name__ == "__main__":
    from pokeladder.server.startup import open_site, set_up_django

    set_up_django()
    with patch("pokeladder.ladder.scheduling.placement.REFERENCE_MATCHES", 0):
        open_site()
    from pokeladder.ladder.models import Ladder

    check_lookouts(Ladder.objects.get())
