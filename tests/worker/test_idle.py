"""A worker with nothing to do searches for nothing, and still misses no work."""

import asyncio
import subprocess
import sys
from datetime import timedelta

import pytest
from django.utils import timezone

from pokeladder.battle.timing import stopwatch
from pokeladder.ladder.models import Match
from pokeladder.worker.queue import changes
from tests.support.lanes import all_finished, enter, lane_running, set_rules
from tests.support.lookouts import check_lookouts
from tests.support.processes import ROOT, environment, postgres_server


@pytest.mark.django_db(transaction=True)
def test_a_lookout_tells_news_from_none_on_sqlite(ladder):
    check_lookouts(ladder)


@pytest.mark.stack
def test_a_lookout_tells_news_from_none_on_postgresql(tmp_path):
    with postgres_server() as database:
        env = environment({"POKELADDER_HOME": tmp_path, "DATABASE_URL": database})
        command = [sys.executable, "-m", "tests.support.lookouts"]
        done = subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.django_db(transaction=True)
def test_a_lane_takes_a_match_that_falls_due_with_nothing_written(ladder, monkeypatch):
    monkeypatch.setattr(changes, "NEWS_AT_LEAST_EVERY", timedelta(days=1))
    set_rules(ladder, turn_cap=3, game_cap=0)
    enter(ladder, "agent", bot="random", matches=1)
    Match.objects.update(held_until=timezone.now() + timedelta(days=1))
    with lane_running(Match.Lane.COMPUTING) as until:
        Match.objects.update(held_until=timezone.now() + timedelta(seconds=1.5))
        assert until(all_finished)


def test_time_with_no_stopwatch_in_use_has_no_ticks_and_is_no_stall(monkeypatch):
    monkeypatch.setattr(stopwatch, "TICK_SECONDS", 0)

    async def scenario():
        watch = stopwatch.Stopwatch()._watch
        await asyncio.sleep(0.01)
        assert not watch._is_ticking
        watch._seen -= 3600
        clock = stopwatch.Stopwatch()
        await asyncio.sleep(0.01)
        assert watch._is_ticking and watch.stalled() < 3600
        watch._seen -= 3600
        assert clock.stalled >= 3600

    loop = asyncio.new_event_loop()
    loop.run_until_complete(scenario())
    loop.close()
