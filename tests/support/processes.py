"""The product and its servers as real processes, on loopback."""

import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import closing, contextmanager
from itertools import takewhile
from pathlib import Path

import pytest

from tests.support import warm

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "pokeladder"]
LADDER = "api/v1/ladders/gen9randombattle"


def environment(extra=None):
    inherited = {k: v for k, v in os.environ.items() if k != "DJANGO_SETTINGS_MODULE"}
    return inherited | {name: str(value) for name, value in (extra or {}).items()}


def pokeladder(*arguments, env=None, cwd=None):
    arguments = list(map(str, arguments))
    # These two bear on how Python itself starts.
    if cwd or "PYTHONIOENCODING" in (env or {}):
        options = {"cwd": cwd, "capture_output": True, "text": True, "timeout": 120}
        done = subprocess.run([*COMMAND, *arguments], env=environment(env), **options)
    else:
        done = warm.run(arguments, environment(env), 120)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def until(condition, seconds=120):
    """The limit only keeps a failure from hanging."""
    due = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < due, "it never happened"
        time.sleep(0.15)
    return result


def require(*names, also=()):
    """A program's path. Without it the test skips, except in CI."""
    path = os.pathsep.join([*map(str, also), os.environ["PATH"]])
    for name in names:
        if found := shutil.which(name, path=path):
            return found
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, stop=signal.SIGTERM, **options):
    with subprocess.Popen(list(map(str, command)), text=True, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(stop)
            process.wait(30)


@contextmanager
def example_agent():
    command = [sys.executable, "-I", "-S", ROOT / "examples/agent.py", 0]
    with running(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as agent:
        yield agent.stdout.readline().split()[-1]


class Site:
    def __init__(self, process, env):
        self.process, self.env = process, env
        lines = iter(process.stdout.readline, "}\n")
        self.url = json.loads("".join(takewhile(bool, lines)) + "}")["url"]

    def read(self, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(self.url + path) as response:
            return response.read()

    def board(self):
        rows = json.loads(self.read(f"{LADDER}/leaderboard"))["entrants"]
        return {row["name"]: row for row in rows}

    def games(self, name):
        return json.loads(self.read(f"{LADDER}/games?agent={name}"))["items"]

    def descendants(self, of=None):
        """By pid, the command of every process that `up`, or one of them, started."""
        table = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,ppid=,args="], text=True)
        rows = [line.split(None, 2) for line in table.splitlines()]
        found, parents = {}, {of or self.process.pid}
        while parents:
            children = {int(row[0]): row[2] for row in rows if int(row[1]) in parents}
            found, parents = found | children, set(children)
        return found


@contextmanager
def site(home, program=COMMAND, cwd=None, port=0, **env):
    env = {"POKELADDER_HOME": home, **env}
    command = [*program, "up", "--port", port, "--json"]
    options = {"env": environment(env), "cwd": cwd, "stdout": subprocess.PIPE}
    with running(command, signal.SIGINT, **options) as process:
        yield Site(process, env)


def ask(port, path, body=None, **headers):
    """Status, headers and body, with no redirect followed."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        return response.status, response.headers, response.read()


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


@contextmanager
def redis_server():
    port = free_port()
    command = [require("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with running(command, stdout=subprocess.DEVNULL):
        until(lambda: listening(port))
        yield f"redis://127.0.0.1:{port}/0"


@contextmanager
def postgres_server():
    versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    tools = Path(require("initdb", also=versions)).resolve().parent
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="pokeladder-postgres-") as folder:
        if user:
            shutil.chown(folder, user)
        quiet = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        create = ["-D", "data", "-U", "ladder", "-A", "trust", "-E", "UTF8", "--locale=C", "-N"]
        subprocess.run([tools / "initdb", *create], check=True, **quiet)
        port = free_port()
        command = [tools / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
        with running(command, signal.SIGINT, **quiet):
            ready = [tools / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port), "-U", "ladder"]
            until(lambda: subprocess.run(ready).returncode == 0)
            yield f"postgresql://ladder@127.0.0.1:{port}/postgres"
