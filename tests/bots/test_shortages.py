"""What this machine lacks is never taken for a failure of the server that it calls."""

import errno
import math
import socket
import subprocess

import pytest

from pokeladder.battle.base.errors import Shortage
from pokeladder.battle.play.agent import Ending, Unreachable
from pokeladder.bots.models.provider import Provider
from pokeladder.bots.remote import dialling
from pokeladder.bots.remote.address_guard import LOOPBACK, Guard
from pokeladder.bots.remote.endpoint import Endpoint
from tests.support.cast import after
from tests.support.processes import environment, free_port
from tests.support.scarcity import limited, no_files_to_spare, pokeladder_under


@pytest.fixture(autouse=True)
def none_lately(monkeypatch):
    monkeypatch.setattr(dialling, "_latest", (-math.inf, ""))


async def test_with_no_file_to_spare_an_endpoint_is_not_unreachable(serve, connect):
    endpoint = connect(serve())
    with no_files_to_spare():
        with pytest.raises(Shortage, match="open files"):
            await endpoint.hello()
        await endpoint.end(Ending("g", "gen9ou", "p1", "win", "p1", "win", 1, []))
    assert await endpoint.hello()


@pytest.mark.parametrize("hosted_as", [None, "openai"])
async def test_nor_is_a_provider_busy_or_down(session, provider, hosted_as):
    calls = Provider(session, provider(hosted_as=hosted_as).spec(), "")
    with no_files_to_spare(), pytest.raises(Shortage):
        await calls.post("/chat/completions", {}, 5)


class NoSuchName:
    async def resolve(self, *arguments, **options):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")


async def test_a_failed_lookup_is_ours_only_if_we_are_short():
    async with Guard(LOOPBACK).session(NoSuchName()) as session:
        endpoint = Endpoint(session, "http://agent.test/")
        with pytest.raises(Unreachable, match="not known"):
            await endpoint.hello()
        with no_files_to_spare(), pytest.raises(Shortage):
            await endpoint.hello()


@pytest.mark.parametrize(
    ("number", "failing", "raised"),
    [
        (errno.ENOBUFS, [socket.SOCK_STREAM], Shortage),
        (errno.ENOMEM, [socket.SOCK_STREAM], Shortage),
        (errno.EADDRNOTAVAIL, [socket.SOCK_STREAM], Shortage),
        # As for IPv6 on a machine that has none. An owner must not hold a game up for free by it.
        (errno.EADDRNOTAVAIL, [socket.SOCK_STREAM, socket.SOCK_DGRAM], Unreachable),
    ],
)
async def test_want_of_ports_is_told_from_want_of_a_route(
    session, monkeypatch, number, failing, raised
):
    def connect(self, address):
        if self.type in failing:
            raise OSError(number, "failed")

    endpoint = Endpoint(session, f"http://127.0.0.1:{free_port()}/")
    monkeypatch.setattr(socket.socket, "connect", connect)
    with pytest.raises(raised):
        await endpoint.hello()


@pytest.mark.parametrize(
    "start",
    ["from pokeladder.cli import main; main(['rate', '-'])", "import pokeladder.worker.app"],
    ids=["commands", "celery"],
)
@pytest.mark.stack
def test_the_soft_limit_is_raised(start):
    code = f"{start}; import resource as r; print(r.getrlimit(r.RLIMIT_NOFILE)[0])"
    command = [*limited("RLIMIT_NOFILE", 40, 900), "-c", code]
    assert subprocess.check_output(command, env=environment(), input=b"") == b"900\n"


@pytest.mark.stack
def test_play_with_too_few_files_waits_and_blames_nobody(serve, tmp_path):
    games = ["--games", 80, "--games-at-once", 40, "--turn-cap", 2, "--out", tmp_path]
    done = pokeladder_under(
        "RLIMIT_NOFILE", 40, "play", serve(decide=after(2)).url, "random", *games
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("run out of open files") == 1 and "unreachable" not in done.stderr
    logs = [path.read_text() for path in tmp_path.iterdir()]
    assert len(logs) == 80
    assert all('"waits":[]' in log and "autopilot" not in log for log in logs)
