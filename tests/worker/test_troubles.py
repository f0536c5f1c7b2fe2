"""A trouble of this machine's counts against nobody, and the operator hears of it once."""

import errno
import logging
import socket
import sqlite3
import sys
from datetime import timedelta
from functools import partial
from threading import Event
from unittest.mock import Mock

import pytest
from celery import Celery
from django.db import OperationalError, connection
from django.db.backends.signals import connection_created
from django.utils import timezone

from pokeladder.battle.base.errors import BrokenInstall, Shortage
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.bots.remote.address_guard import LOOPBACK, Guard
from pokeladder.bots.training.battle_env import BattleEnv
from pokeladder.ladder.agents import registration
from pokeladder.ladder.models import Agent, Exhibition, Game, Match, SituationRun, Wait
from pokeladder.ladder.monitoring import troubles
from pokeladder.ladder.unrated import exhibitions, situations
from pokeladder.worker import tasks
from pokeladder.worker.queue import batches, pauses
from pokeladder.worker.supervisor import _do_chores
from pokeladder.worker.upkeep import CHORES, recover
from tests.support.cast import first_action
from tests.support.lanes import all_finished, enter, fresh, lane_running, set_rules
from tests.support.processes import environment, free_port, redis_server, running, until

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def calm(ladder, settings, tmp_path, monkeypatch):
    set_rules(ladder, turn_cap=3)
    settings.HOME = tmp_path
    monkeypatch.setattr(troubles, "_logged_at", {})
    monkeypatch.setattr(pauses, "PAUSE_SECONDS", 0.05)


def told(caplog):
    return [record.getMessage() for record in caplog.records if record.name == troubles.__name__]


def failing_parts(client):
    response = client.get("/health")
    return {part for part, works in response.json().items() if works is False} - {"ok"}


def out_of_files_while(short):
    def open_socket(*kind):
        if short.is_set():
            raise OSError(errno.EMFILE, "Too many open files")
        return socket.socket(*kind)

    class Scarce(Guard):
        def session(self):
            return super().session(open_socket=open_socket)

    return Scarce(LOOPBACK)


def test_a_check_that_a_shortage_cuts_short_counts_what_it_spent(ladder, serve):
    short = Event()

    def decide(message):
        short.set()
        return first_action(message, usage={"cost_usd": 0.25})

    # Long enough to have a second sample, a forced switch.
    set_rules(ladder, turn_cap=30)
    agent = registration.register("new", [ladder], url=serve(decide=decide).url)
    with lane_running(guard=out_of_files_while(short)) as wait:
        wait(lambda: fresh(agent).attempt > 4 or agent.entrants.exists())
    assert (fresh(agent).status, fresh(agent).checks_usd) == (Agent.Status.CHECKING, 0.25)


def test_no_kind_of_work_is_charged_for_a_shortage(ladder, serve, admin_client, caplog):
    short = Event()

    def decide(message):
        if len(server.received("decide")) == 2:
            short.set()
        return first_action(message)

    server = serve(decide=decide)
    entrant = enter(ladder, "agent", server, matches=1, game_cap=1000)
    with lane_running(guard=out_of_files_while(short)) as wait:
        wait(short.is_set)
        newcomer = registration.register("new", [ladder], url=serve().url)
        visit = Exhibition.objects.create(entrant=entrant, answers=["move 1"])
        run = SituationRun.objects.create(
            entrant=entrant, sheets="shown", edition=situations.edition()
        )
        work = [Match.objects.get(), newcomer, visit, run]
        wait(lambda: all(fresh(row).attempt > 8 for row in work))
        assert fresh(entrant.agent).status == Agent.Status.READY
        assert fresh(newcomer).status == Agent.Status.CHECKING
        assert not fresh(visit).ended and fresh(run).state == SituationRun.State.RUNNING
        assert Match.objects.get().failures_in_a_row == 0 and not Wait.objects.exists()
        assert failing_parts(admin_client) == {"capacity"}
        assert "run out of open files" in admin_client.get("/operator/").text
        situations.stop(situations.under_way(), "Enough.")
        Agent.objects.filter(pk=newcomer.pk).update(contact_at=None)
        exhibitions.answer(fresh(visit), exhibitions.RESIGNED)
        short.clear()
        wait(lambda: fresh(work[0]).state == Match.State.FINISHED)
    assert not any(b"autopilot" in game.log_json for game in Game.objects.all())
    assert not fresh(entrant).last_fault
    (line,) = told(caplog)
    assert "open files" in line


def test_a_lane_whose_simulator_cannot_be_repaired_waits_for_it(ladder, client, caplog):
    mended = Event()

    class Broken(Simulator):
        @classmethod
        async def start(cls, engine):
            if not mended.is_set():
                raise BrokenInstall("The install is damaged.")
            return await super().start(engine)

    enter(ladder, "twin", bot="random", matches=1)
    with lane_running(Match.Lane.COMPUTING, simulators=Broken) as wait:
        wait(lambda: failing_parts(client) == {"install"})
        assert Match.objects.get().attempt == 0
        mended.set()
        wait(all_finished)
    assert len(told(caplog)) == 1


def test_in_trouble_no_wait_grows_and_no_lease_that_runs_out_voids_a_match(ladder, serve):
    entrant = enter(ladder, "agent", serve(), matches=2)
    waiting, running = Match.objects.all()
    ago = timezone.now() - timedelta(seconds=50)
    Match.objects.filter(pk=waiting.pk).update(state="waiting", begun=True)
    wait = waiting.waits.create(entrant=entrant, game_id="g", seconds=0, counted_at=ago)
    Match.objects.filter(pk=running.pk).update(state="running", held_until=ago, failures_in_a_row=2)
    troubles.report(Shortage("No files."))
    recover()
    assert fresh(wait).seconds < 50
    assert (fresh(running).state, fresh(running).failures_in_a_row) == ("queued", 2)


@pytest.mark.parametrize(
    ("error", "part"), [(MemoryError(), "capacity"), (BrokenInstall("No scripts."), "install")]
)
def test_a_page_in_trouble_stops_no_clock(ladder, serve, client, monkeypatch, error, part):
    entrant = enter(ladder, "agent", serve(), matches=1)
    Match.objects.update(state="waiting", begun=True)
    ago = timezone.now() - timedelta(seconds=30)
    wait = Match.objects.get().waits.create(entrant=entrant, game_id="g", counted_at=ago)
    client.raise_request_exception = False
    with monkeypatch.context() as patch:
        patch.setattr("pokeladder.ladder.views.operator.health", Mock(side_effect=error))
        assert client.get("/health").status_code == 500
    assert failing_parts(client) == {part}
    recover()
    assert fresh(wait).seconds >= 30


def test_on_a_full_disk_answers_wait_for_room(ladder, serve, client, caplog, monkeypatch):
    def fill(connection, **_):
        if not room.is_set():
            connection.connection.execute("PRAGMA max_page_count = 1")

    monkeypatch.setattr(batches, "PATIENCE_SECONDS", 0)
    room, server = Event(), serve(decide=lambda m: first_action(m, memory="x" * 30_000))
    enter(ladder, "agent", server, matches=1)
    connection.cursor().execute("VACUUM")
    connection_created.connect(fill)
    with lane_running() as wait:
        wait(lambda: failing_parts(client) == {"database"})
        assert client.get("/health?only=database").status_code == 200
        room.set()
        wait(all_finished)
    asked = [message["decision_id"] for message in server.received("decide")]
    assert len(asked) == len(set(asked)) and Match.objects.get().attempt == 1
    (line,) = told(caplog)
    assert "disk is full" in line


@pytest.mark.parametrize("code", [sqlite3.SQLITE_FULL, sqlite3.SQLITE_CANTOPEN])
def test_chores_that_keep_failing_are_logged_once(monkeypatch, code):
    def chore():
        cause = sqlite3.OperationalError("no good")
        cause.sqlite_errorcode = code
        raise OperationalError("no good") from cause

    lines = []
    (handler,) = [each for each in logging.getLogger().handlers if each.name == "stderr"]
    monkeypatch.setattr(handler, "emit", lines.append)
    monkeypatch.setattr("pokeladder.worker.supervisor.CHORES", {"a": chore, "b": chore})
    _do_chores(), _do_chores()
    (line,) = lines
    assert bool(line.exc_info) == (code != sqlite3.SQLITE_FULL)


def test_a_trouble_reaches_another_machine_and_passes(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(troubles, "SHOWN_SECONDS", 3)
    with redis_server() as settings.REDIS_URL:
        troubles.report(MemoryError())
        troubles.share()
        settings.HOME = tmp_path / "elsewhere"
        assert troubles.recent() == {"capacity", troubles.GAMES}
        settings.HOME = tmp_path
        until(lambda: not troubles.recent())


def test_each_chore_is_a_task_of_celery(monkeypatch):
    done = []
    for name in CHORES:
        monkeypatch.setitem(CHORES, name, partial(done.append, name))
    for name in (*CHORES, "run_upkeep"):
        tasks.app.tasks[f"worker.tasks.{name}"]()
    assert done == [*CHORES, *CHORES]


@pytest.mark.stack
def test_under_celery_a_database_that_is_away_is_logged_once(tmp_path):
    with redis_server() as url:
        away = f"postgresql://nobody@127.0.0.1:{free_port()}/ladder"
        env = environment({"REDIS_URL": url, "DATABASE_URL": away, "POKELADDER_HOME": tmp_path})
        with Celery(broker=url, set_as_current=False) as sender:
            for name in ("plan",) * 12 + ("the_last",):
                sender.send_task(f"worker.tasks.{name}", queue="upkeep")
        worker = "-m celery -A pokeladder.worker.app worker --pool solo --without-mingle"
        log = tmp_path / "log"
        with running([sys.executable, *worker.split(), "--logfile", log], env=env):
            until(lambda: log.exists() and "the_last" in log.read_text())
    assert log.read_text().count("raised unexpected") == 1


def test_a_broken_install_is_named_on_the_form_and_to_a_trainer(admin_client, monkeypatch):
    monkeypatch.setattr(Simulator, "start", Mock(side_effect=BrokenInstall("It is damaged.")))
    form = {"name": "OU", "slug": "ou", "format": "gen9ou", "clock": "tournament", "turn_cap": 50}
    assert "It is damaged." in admin_client.post("/admin/ladder/ladder/add/", form).text
    with pytest.raises(ValueError, match="It is damaged"):
        BattleEnv().reset()
