"""`showdown:` and `stream:` agents, as real processes."""

import json
import os
import signal
import subprocess
import sys
from contextlib import aclosing

import pytest

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.journal import Journal
from pokeladder.bots.arguments import kind_of, name_of
from pokeladder.bots.showdown.launcher import Launcher
from pokeladder.bots.showdown.stream import Streams
from tests.support.games import Script, asked, play
from tests.support.processes import COMMAND, ROOT, alive, environment, pokeladder, running, until

VGC = "gen9championsvgc2026regmb"
STOCK = f"showdown:{sys.executable} {ROOT}/benchmarks/stock_client.py {{url}}"
OURS = f"showdown:{sys.executable} {ROOT}/tests/support/clients.py {{url}}"
STREAM = """
import json, os, sys
record, planned = open(sys.argv[1], "a", buffering=1), sys.argv[2:]
for line in sys.stdin:
    record.write(line)
    if line.startswith(("|inactive|", "|error|[Invalid")):
        choice = planned.pop(0) if planned else "/choose default"
        if choice == "crash" and not os.path.exists(sys.argv[1] + ".crashed"):
            open(sys.argv[1] + ".crashed", "w")
            sys.exit(3)
        print("default" if choice == "crash" else choice, flush=True)
"""


@pytest.fixture
def stream(tmp_path):
    (tmp_path / "bot.py").write_text(STREAM)
    return f"{sys.executable} -IS {tmp_path}/bot.py {tmp_path}/read"


async def test_a_stream_gets_its_team_its_lines_and_its_clock(simulator, stream, tmp_path):
    async with aclosing(Streams(f"{stream} nonsense 'move 2'")) as streams:
        log = await play(simulator, "random", streams.player("bot", None), turn_cap=5)
    assert (
        log.input_log == (await play(simulator, "random", Script("move 2"), turn_cap=5)).input_log
    )
    lines = (tmp_path / "read").read_text().splitlines()
    own_team = json.loads(log.input_log[2].removeprefix(">player p2 "))["team"]
    assert (lines[:2], lines[-1]) == ([f"|utm|{own_team}", "|init|battle"], "|tie")
    request, clock, error = lines[lines.index("|turn|1") + 1 :][:3]
    assert json.loads(request.removeprefix("|request|"))["side"]["id"] == "p2"
    assert clock == "|inactive|Time left: 60.0 sec this turn | 60.0 sec total"
    assert error.startswith("|error|[Invalid choice] 'nonsense' is not")


async def test_a_stream_that_crashes_loses_one_decision(simulator, stream):
    journal = Journal()
    async with aclosing(Streams(f"{stream} default default crash")) as streams:
        log = await play(
            simulator, streams.player("bot", None), "random", None, journal, turn_cap=6
        )
    assert [d.source == "autopilot" for d in asked(log)[:5]] == [False, False, True, False, False]
    assert "exit status is 3" in journal.last_faults()["p1"]


async def test_a_command_that_gets_nowhere_is_an_error(simulator):
    async with aclosing(Streams("exit 7")) as streams:
        with pytest.raises(UserError, match="exit status is 7"):
            await play(simulator, streams.player("bot", None), "random")
    async with aclosing(Launcher("exit 7 {url}", "gen9randombattle")) as launcher:
        with pytest.raises(UserError, match="ended with status 7 before it played"):
            await launcher.hello()
    with pytest.raises(UserError, match=r"needs \{url\}"):
        kind_of("showdown:python bot.py")


def test_a_commands_secrets_stay_out_of_its_name():
    agent = "showdown:KEY=abc python run.py --ps-password 'a b' --api-key=k --depth 3 {url}"
    assert (
        name_of(agent) == "showdown:KEY=… python run.py --ps-password … --api-key=… --depth 3 {url}"
    )


@pytest.mark.stack
def test_a_client_that_leaves_is_started_again_and_its_output_goes_to_stderr():
    example = f"showdown:node --experimental-websocket {ROOT}/examples/client.js {{url}}"
    done = pokeladder("play", f"{OURS} 3", example, "--games", 8, "--json")
    report = json.loads(done.stdout)
    assert (report["games"], [p["autopilots"] for p in report["players"]]) == (8, [0, 0])
    assert done.stderr.count("played 3") == 2


@pytest.mark.stack
@pytest.mark.parametrize(
    ("format_id", "rules"), [("gen9randombattle", []), (VGC, []), (VGC, ["--open-sheets"])]
)
def test_poke_envs_stock_players_need_no_autopilot(format_id, rules, tmp_path):
    searching = f"{STOCK} SimpleHeuristicsPlayer {format_id} --at-once 3 --sheets"
    accepting = f"{STOCK} RandomPlayer {format_id} --accept"
    options = ("--format", format_id, *rules, "--games", 8, "--out", tmp_path, "--json")
    done = pokeladder("play", searching, accepting, *options)
    report = json.loads(done.stdout)
    assert [p["autopilots"] for p in report["players"]] == [0, 0]
    assert report["players"][0]["wins"] >= 5
    assert json.loads(pokeladder("verify", tmp_path, "--json").stdout)["verified"] == 8


@pytest.mark.stack
def test_check_plays_them_a_game_and_names_what_is_wrong(stream):
    assert json.loads(pokeladder("check", OURS, "--json").stdout)["passed"]
    failed = pokeladder("check", f"stream:{stream} default fly fly")
    assert failed.returncode == 1
    assert "'fly' is not the id of a legal action" in failed.stderr


@pytest.mark.stack
@pytest.mark.parametrize("kind", ["showdown", "stream"])
def test_no_child_outlives_us_even_if_we_are_killed(kind, tmp_path):
    pid = tmp_path / "pid"
    agent = f"{kind}:(trap '' TERM; exec sleep 600) & echo $! > {pid}; wait # {{url}}"
    command = [*COMMAND, "play", agent, "random", "--games", 1]
    with running(command, signal.SIGKILL, env=environment(), stderr=subprocess.DEVNULL):
        grandchild = int(until(lambda: pid.exists() and pid.read_text()))
        os.kill(grandchild, 0)
    until(lambda: not alive(grandchild), 10)
