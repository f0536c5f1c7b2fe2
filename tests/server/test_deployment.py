"""docker-compose.yml with no Docker engine: its own commands and health checks, on loopback."""

import json
import os
import re
import secrets
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import psycopg
import pytest
import yaml

from pokeladder.bots.reference import QUICK_BOTS
from tests.support.processes import (
    LADDER,
    ROOT,
    alive,
    ask,
    environment,
    free_port,
    listening,
    pokeladder,
    postgres_server,
    require,
    running,
    site,
    until,
)

pytestmark = pytest.mark.stack

HOST = "localhost"
PUBLIC = {"POKELADDER_URL": f"https://{HOST}", "POKELADDER_SECRET_KEY": secrets.token_hex(32)}
REQUIRED = PUBLIC | {"POSTGRES_PASSWORD": "p@ss/word"}
THROUGH_THE_PROXY = {"Host": HOST, "X_Forwarded_Proto": "https", "X_Forwarded_For": "203.0.113.7"}
OURS = ("migrate", "web", "worker", "beat")


def compose_config(folder, variables):
    (folder / "env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    command = [require("docker-compose"), "--env-file", folder / "env", "config"]
    # It needs no engine, and is told of none.
    env = {"PATH": os.environ["PATH"], "DOCKER_HOST": f"unix://{folder}/none", "HOME": folder}
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    chosen = {"POKELADDER_SIGNUP": "closed", "POKELADDER_TRUSTED_PROXIES": "127.0.0.1"}
    done = compose_config(tmp_path_factory.mktemp("compose"), REQUIRED | chosen)
    assert done.returncode == 0, done.stderr
    return yaml.safe_load(done.stdout)["services"]


@pytest.mark.parametrize("missing", REQUIRED)
def test_no_secret_has_a_default(tmp_path, missing):
    done = compose_config(tmp_path, {k: v for k, v in REQUIRED.items() if k != missing})
    assert done.returncode != 0 and missing in done.stderr


def test_the_services_can_be_left_alone_and_only_the_proxy_can_reach_them(services):
    assert set(services) == {"postgres", "redis", *OURS}
    for name, service in services.items():
        if name != "migrate":
            assert service["restart"] == "unless-stopped" and service["healthcheck"]
        assert ("127.0.0.1" in str(service["ports"])) if name == "web" else "ports" not in service
        assert not {"container_name", "user"} & set(service)
    assert all(services[name]["init"] and services[name]["stop_grace_period"] for name in OURS)
    assert "database" in str(services["postgres"]["volumes"])
    assert re.findall("^USER (.*)", (ROOT / "Dockerfile").read_text(), re.M) == ["ladder"]


def test_every_setting_of_the_sites_is_passed_on(services):
    read = set(
        re.findall(r"POKELADDER_[A-Z_]+", (ROOT / "ladder/config/environment.py").read_text())
    )
    assert read - set(services["web"]["environment"]) == {"POKELADDER_HOME"}
    assert services["web"]["environment"]["POKELADDER_SIGNUP"] == "closed"


class Container:
    """A service as a process, with its addresses moved to loopback and a folder of its own."""

    def __init__(self, service, folder, moves):
        folder.mkdir()
        self.service, self.folder = service, folder
        self.moves = moves | {"/tmp/": f"{folder}/", "$$": "$"}
        stated = {k: self.moved(v) for k, v in service.get("environment", {}).items() if v}
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        env = environment({"PATH": path, "POKELADDER_HOME": folder, **stated})
        self.options = {"env": env, "cwd": folder}

    def moved(self, text):
        return re.sub("|".join(map(re.escape, self.moves)), lambda m: self.moves[m[0]], str(text))

    def command(self):
        return list(map(self.moved, self.service["command"]))

    def is_healthy(self):
        kind, *check = map(self.moved, self.service["healthcheck"]["test"])
        command = ["sh", "-c", *check] if kind == "CMD-SHELL" else check
        return subprocess.run(command, capture_output=True, **self.options).returncode == 0


def test_the_services_own_commands_rate_games_and_stop_cleanly(services, tmp_path):
    port, redis_port = free_port(), free_port()
    require("redis-server")
    with ExitStack() as stack:
        database = stack.enter_context(postgres_server())
        moves = {
            "postgresql://ladder@postgres:5432/ladder": database,
            "redis://redis:": "redis://127.0.0.1:",
            **{"5432": str(urlsplit(database).port), "6379": str(redis_port), "8000": str(port)},
            "0.0.0.0": "127.0.0.1",
        }
        named = services | {"worker-2": services["worker"]}
        boxes = {name: Container(named[name], tmp_path / name, moves) for name in named}

        def start(name, *more):
            command = [*boxes[name].command(), *more]
            quiet = {"stdout": subprocess.DEVNULL}
            return stack.enter_context(running(command, **quiet, **boxes[name].options))

        def health():
            status, _, body = ask(port, "/health")
            return status, json.loads(body)

        assert [name for name in boxes if name != "migrate" and boxes[name].is_healthy()] == [
            "postgres"
        ]
        redis = start("redis", "--bind", "127.0.0.1", "--port", redis_port)
        early = pokeladder(*boxes["web"].command()[1:], env=boxes["web"].options["env"])
        assert "pokeladder prepare" in early.stderr
        assert start("migrate").wait() == 0
        with psycopg.connect(database) as connection:
            connection.execute("UPDATE ladder_ladder SET turn_cap = 7")
        until(boxes["redis"].is_healthy)
        web = start("web")
        until(boxes["web"].is_healthy)
        working = dict.fromkeys(["database", "redis", "capacity", "install"], True)
        assert health() == (503, {"ok": False, "upkeep": False} | working)

        processes = [web, *map(start, ("worker", "worker-2", "beat"))]
        for name in ("worker", "worker-2", "beat"):
            until(boxes[name].is_healthy)

        def rated():
            status, _, body = ask(port, f"/{LADDER}/leaderboard", **THROUGH_THE_PROXY)
            assert status == 200
            return {row["name"] for row in json.loads(body)["entrants"] if row["rating"]} >= {
                *QUICK_BOTS
            }

        until(rated)
        until(lambda: health()[0] == 200)
        # Django asks for a Referer only over https.
        assert b"Referer" in ask(port, "/admin/login/", b"", **THROUGH_THE_PROXY)[2]
        assert b"Referer" not in ask(port, "/admin/login/", b"", Host=HOST)[2]
        assert ask(port, "/api/v1/agents", b"", Content_Length=str(10**9))[0] == 413

        children = [c.pid for p in processes for c in psutil.Process(p.pid).children(True)]
        for process in processes[1:]:
            process.terminate()
        assert [process.wait(60) for process in processes[1:]] == [0, 0, 0]
        with psycopg.connect(database) as connection:
            left = connection.execute("SELECT DISTINCT state FROM ladder_match").fetchall()
            assert set(left) <= {("queued",), ("finished",)}
            connection.execute("ALTER TABLE ladder_ladder RENAME TO gone")
        assert not boxes["web"].is_healthy()
        redis.terminate()
        redis.wait()
        assert health()[1]["redis"] is False
        web.terminate()
        assert web.wait(60) == 0
        until(lambda: not any(map(alive, children)))


def test_a_request_under_way_is_answered_while_the_web_server_stops(tmp_path):
    env, port = {"POKELADDER_HOME": tmp_path}, free_port()
    assert json.loads(pokeladder("prepare", "--json", env=env).stdout)["ladders"]
    assert "not an IP address" in pokeladder("web", "--host", "example", env=env).stderr
    command = [sys.executable, "-m", "pokeladder", "web", "--port", port]
    with running(command, env=environment(env), stdout=subprocess.PIPE) as web:
        assert str(port) in web.stdout.readline()
        assert "Cannot listen on port" in pokeladder("web", "--port", port, env=env).stderr
        with socket.create_connection(("127.0.0.1", port)) as visitor:
            visitor.sendall(b"GET /health HTTP/1.1\r\n")
            # Once a later request is answered, the server has read that much.
            assert ask(port, "/health")[0] == 200
            web.send_signal(signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                web.wait(0.5)
            visitor.sendall(b"Host: localhost\r\n\r\n")
            assert visitor.recv(100).startswith(b"HTTP/1.1 200")
        assert web.wait(60) == 0 and not listening(port)


def test_up_on_a_public_site_dials_nothing_on_loopback(tmp_path, serve):
    server, env = serve(), {"POKELADDER_HOME": tmp_path, **PUBLIC}

    def shell(script):
        return pokeladder("shell", "-v0", "-c", script, env=env).stdout

    shell(
        "from pokeladder.server.startup import open_site; open_site(); "
        "Match.objects.all().delete(); "
        "from pokeladder.ladder.agents.registration import register; "
        f"register('local', Ladder.objects.all(), url={server.url!r})"
    )
    with site(tmp_path, **PUBLIC):
        findings = "print(*Agent.objects.get(name='local').findings, end='')"
        assert "not a public address" in until(lambda: shell(findings))
    assert not server.requests
