"""The whole stack, with PostgreSQL, two Celery workers and two web processes, and harms to it."""

import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import psutil
import psycopg
import redis

from tests.support.processes import (
    COMMAND,
    ROOT,
    environment,
    free_port,
    pokeladder,
    postgres_server,
    redis_server,
    running,
    site,
    until,
)

LEASE_SECONDS = 4
DEADLINE_SECONDS = 5


class Stack(ExitStack):
    def __init__(self, home, ports):
        """`ports` are the endpoints'."""
        super().__init__()
        self.home, self.ports = home, ports
        self.stop_seconds = []
        self.up_port, self.web_port = free_port(), free_port()

    def __enter__(self):
        self.env = {
            "POKELADDER_HOME": self.home,
            "POKELADDER_LEASE_SECONDS": LEASE_SECONDS,
            "POKELADDER_ALLOWED_NETWORKS": "127.0.0.1",
            "DATABASE_URL": self.enter_context(postgres_server()),
            "REDIS_URL": self.enter_context(redis_server()),
        }
        self._restarts = self.enter_context(ExitStack())
        self._site = self.enter_context(ExitStack())
        self.callback(self.stop)
        self.second = None
        return self

    def shell(self, code):
        done = pokeladder("shell", "-v", 0, "-c", code, env=self.env, cwd=ROOT)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def rows(self, query):
        with psycopg.connect(self.env["DATABASE_URL"]) as connection:
            return connection.execute(query).fetchall()

    def start(self):
        self.up = self._site.enter_context(site(self.home, port=self.up_port, **self.env))
        self._start_second()
        self._start_web()

    def _start_web(self):
        command = [*COMMAND, "web", "--port", str(self.web_port)]
        self.web = subprocess.Popen(command, env=environment(self.env), stdout=subprocess.DEVNULL)

    def _start_second(self):
        command = [sys.executable, "-m", "celery", "--quiet", "-A", "worker", "worker"]
        self.second = subprocess.Popen(command, env=environment(self.env), cwd=ROOT)

    def stop(self):
        """With Ctrl-C for `up`, and SIGTERM for the other worker."""
        if self.second:
            started = time.monotonic()
            self.second.terminate()
            self.web.terminate()
            self._site.close()
            self.second.wait(60)
            self.web.wait(60)
            self.second = None
            self.stop_seconds.append(time.monotonic() - started)

    def processes(self):
        """All that were started with this stack's settings, whoever their parent is now."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("POKELADDER_HOME") == str(self.home):
                    found.append(process)
        return found

    def orphans(self):
        roots = [
            psutil.Process(process.pid) for process in (self.up.process, self.second, self.web)
        ]
        everyone = self.processes()
        family = {member for root in roots for member in (root, *root.children(recursive=True))}
        return [process for process in everyone if process not in family]

    def _simulators(self):
        def running():
            with suppress(psutil.Error):
                return [p for p in self.processes() if "host.js" in " ".join(p.cmdline())]

        return until(running)

    def _lanes(self):
        return {simulator.parent() for simulator in self._simulators()}

    def kill_simulators(self):
        _send(self._simulators(), signal.SIGKILL)

    def kill_lanes(self):
        _send(self._lanes(), signal.SIGKILL)

    def kill_workers(self):
        """Celery's main processes alone: their pools have to notice."""
        mains = [
            p for p in psutil.Process(self.up.process.pid).children() if "worker" in p.cmdline()
        ]
        _send(mains, signal.SIGKILL)
        self.second.kill()
        self.second.wait()
        self._start_second()

    def freeze_a_worker(self):
        """The one that is talking to endpoints, for longer than its lease and their deadline."""

        def talking():
            with suppress(psutil.Error):
                for lane in self._lanes():
                    if any(c.raddr and c.raddr.port in self.ports for c in lane.net_connections()):
                        return lane

        worker = until(talking).parent()
        frozen = [worker, *worker.children(recursive=True)]
        _send(frozen, signal.SIGSTOP)
        try:
            time.sleep(LEASE_SECONDS + DEADLINE_SECONDS)
        finally:
            _send(frozen, signal.SIGCONT)

    def kill_a_gateway(self):
        self.web.kill()
        self.web.wait()
        self._start_web()

    def freeze_a_gateway(self):
        self.web.send_signal(signal.SIGSTOP)
        try:
            time.sleep(DEADLINE_SECONDS + 1)
        finally:
            self.web.send_signal(signal.SIGCONT)

    def flush_redis(self):
        with redis.Redis.from_url(self.env["REDIS_URL"]) as client:
            client.flushall()

    def restart_postgres(self):
        """With no warning, and down for longer than a lease."""
        [(backend,)] = self.rows(
            "SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'"
        )
        server = psutil.Process(backend).parent()
        command, options = server.cmdline(), {"cwd": f"{server.cwd()}/..", "user": server.uids()[0]}
        server.send_signal(signal.SIGQUIT)
        # PostgreSQL takes a pid that has not been reaped for a server that still runs.
        server.wait()
        time.sleep(LEASE_SECONDS + 1)
        self._restarts.enter_context(running(command, signal.SIGINT, **options))

        def answers():
            with suppress(psycopg.OperationalError):
                return self.rows("SELECT 1")

        until(answers)

    def stop_and_start(self):
        self.stop()
        self.start()


def _send(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
