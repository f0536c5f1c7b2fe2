"""Celery's workers as an operator starts them, on real Redis."""

import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from sqlite3 import connect

import psutil
import pytest

from pokeladder.ladder.monitoring.heartbeat import upkeep_is_recent
from tests.support.processes import environment, pokeladder, redis_server, running, until

pytestmark = pytest.mark.stack

CELERY = [sys.executable, "-m", "celery", "--quiet", "-A", "worker"]
DONE = "state = 'finished'"


class Cluster(ExitStack):
    def open(self, home, url):
        self.env = {"POKELADDER_HOME": home, "REDIS_URL": self.enter_context(redis_server())}
        self.env["POKELADDER_ALLOWED_NETWORKS"] = "127.0.0.1"
        assert pokeladder("register", "agent", url, env=self.env).returncode == 0
        self.count("UPDATE ladder_ladder SET turn_cap = 3")

    def start(self, *arguments):
        options = {"env": environment(self.env), "cwd": self.env["POKELADDER_HOME"]}
        return self.enter_context(running([*CELERY, *arguments], **options))

    def count(self, query):
        with closing(connect(self.env["POKELADDER_HOME"] / "ladder.db", 60)) as database, database:
            return (database.execute(query).fetchone() or [0])[0]

    def finished(self, lane):
        return self.count(f"SELECT count(*) FROM ladder_match WHERE lane = '{lane}' AND {DONE}")

    def agent_is_rated(self):
        return self.count("SELECT rating IS NOT NULL FROM ladder_entrant ORDER BY id DESC")


@pytest.fixture
def cluster(tmp_path, serve):
    with Cluster() as cluster:
        cluster.open(tmp_path, serve().url)
        yield cluster


def lanes_of(worker):
    with suppress(psutil.Error):
        children = psutil.Process(worker.pid).children()
        return {c.cmdline()[-1]: c for c in children if "pokeladder.worker.child" in c.cmdline()}


def test_one_worker_with_a_pool_of_one_does_everything(cluster):
    worker = cluster.start("worker", "--concurrency", 1)
    cluster.start("beat")
    until(lambda: cluster.finished("computing") and cluster.agent_is_rated())
    until(lambda: upkeep_is_recent(cluster.env["REDIS_URL"]))
    lanes = lanes_of(worker)
    assert lanes["computing"].nice() > lanes["waiting"].nice()
    worker.terminate()
    assert worker.wait(60) == 0
    assert not any(lane.is_running() for lane in lanes.values())
    assert cluster.count("SELECT count(*) FROM ladder_match WHERE state = 'running'") == 0


def test_each_queue_can_have_workers_of_its_own_and_a_chore_can_be_sent_by_hand(cluster):
    waiting = cluster.start("worker", "--queues", "waiting", "--hostname", "waiting")
    beat = cluster.start("beat")
    until(lambda: cluster.finished("waiting") >= 3)
    assert list(lanes_of(waiting)) == ["waiting"]
    assert not cluster.finished("computing") and not cluster.agent_is_rated()

    beat.terminate()
    beat.wait(60)
    celery = {"env": environment(cluster.env), "check": True}
    subprocess.run([*CELERY, "purge", "--force"], **celery)
    upkeep = cluster.start("worker", "--queues", "upkeep", "--hostname", "upkeep")
    subprocess.run([*CELERY, "call", "worker.tasks.refit"], **celery)
    until(cluster.agent_is_rated)
    assert lanes_of(upkeep) == {}
