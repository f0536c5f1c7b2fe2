import json
import subprocess
import sys

import pytest

from pokeladder.terminal.console import table
from tests.support.cast import HANG_UP, Raw, first_action, in_turn
from tests.support.processes import ROOT, environment, example_agent, free_port, pokeladder


def played(folder):
    logs = [json.loads(path.read_text()) for path in sorted(folder.iterdir())]
    return [(log["game_id"], log["input_log"], log["log"]) for log in logs]


@pytest.mark.stack
def test_play_with_the_same_seed_gives_the_same_games_and_they_verify(tmp_path):
    runs = {"a": (7, 4), "b": (7, 1), "c": (8, 4)}
    for folder, (seed, at_once) in runs.items():
        options = ["--seed", seed, "--games-at-once", at_once, "--out", tmp_path / folder]
        done = pokeladder("play", "random", "minimax", "--games", 5, "--json", *options)
    result = json.loads(done.stdout)
    assert (result["games"], result["draws"]) == (5, 0)
    assert [(p["name"], p["wins"], p["autopilots"]) for p in result["players"]] == [
        ("random", 0, 0),
        ("minimax", 5, 0),
    ]
    assert played(tmp_path / "a") == played(tmp_path / "b") != played(tmp_path / "c")
    assert pokeladder("verify", tmp_path).stdout == "15 games replayed exactly.\n"

    victim = next((tmp_path / "a").iterdir())
    victim.write_text(victim.read_text().replace('"turns":', '"turns":1'))
    done = pokeladder("verify", tmp_path / "a")
    assert done.returncode == 1 and victim.name in done.stderr


def test_play_needs_no_database_and_keeps_secrets_out_of_logs(tmp_path, serve):
    url = serve(decide=Raw(b"?")).url + "?token=hunter2"
    command = ["play", url, "random", "--games", 2, "--seed", 1, "--out", tmp_path / "logs"]
    done = pokeladder(*command, env={"POKELADDER_HOME": tmp_path / "home"})
    assert "6 autopilots, 2 forfeits" in done.stdout and "not JSON" in done.stdout
    assert not any("hunter2" in path.read_text() for path in (tmp_path / "logs").iterdir())
    assert not (tmp_path / "home").exists()
    assert "would be overwritten" in pokeladder(*command).stderr


def test_play_waits_for_an_endpoint_that_is_briefly_down(tmp_path, serve):
    server = serve(decide=in_turn(first_action, HANG_UP), hello=in_turn({}, {}, HANG_UP, then={}))
    done = pokeladder("play", server.url, "random", "--games", 1, "--json", "--out", tmp_path)
    assert json.loads(done.stdout)["players"][0]["autopilots"] == 0
    assert json.loads(next(tmp_path.iterdir()).read_text())["waits"][0]["side"] == "p1"


def test_the_example_is_short_and_passes_its_check():
    assert len((ROOT / "examples/agent.py").read_text().splitlines()) < 30
    with example_agent() as url:
        result = json.loads(pokeladder("check", url, "--json").stdout)
    assert [(f["step"], f["verdict"]) for f in result["findings"]] == [
        ("hello", "ok"),
        ("move", "ok"),
        ("switch", "ok"),
    ]


def test_check_says_what_to_mend(serve):
    done = pokeladder("check", serve(decide={"action": "Thunderbolt"}).url)
    assert done.returncode == 1
    assert "'Thunderbolt' is not the id of a legal action. Use one of: 'move 1'" in done.stdout


@pytest.mark.stack
def test_register_checks_first_and_may_be_repeated(tmp_path, serve):
    def register(*arguments):
        return pokeladder("register", *arguments, env={"POKELADDER_HOME": tmp_path})

    server = serve(decide=Raw(status=500))
    assert "HTTP 500" in register("agent", server.url).stderr
    server.decide = first_action
    first, again = (json.loads(register("agent", server.url, "--json").stdout) for _ in range(2))
    assert first == again
    assert "already registered" in register("Agent", "random").stderr
    assert "There is: gen9randombattle" in register("x", "random", "--ladder", "ou").stderr
    assert register("twin", "random").returncode == 0


@pytest.mark.parametrize(
    ("arguments", "env", "told"),
    [
        (["play", "random", "maxdamage"], {}, "'maxdamage' is not an agent"),
        (["play", "random", "localhost:8001"], {}, "Did you mean http://localhost:8001"),
        (["play", "random", "random", "--games", "0"], {}, "at least 1"),
        (["play", "random", "random", "--deadline", "nan"], {}, "is not a number from"),
        (["play", "random", "random", "--format", "chess"], {}, "no format called 'chess'"),
        (["play", "random", "random", "--out", __file__], {}, "it is a file"),
        (["play", "random", "{closed}"], {}, "Connection refused"),
        (["verify", "no-such-file"], {}, "No such file"),
        (["ply"], {}, "no command 'ply'"),
        (["up"], {"DATABASE_URL": "mysql://x"}, "DATABASE_URL must look like"),
        (["up"], {"DATABASE_URL": "postgresql://127.0.0.1:{port}/x"}, "Cannot use the database"),
        (["up"], {"REDIS_URL": "redis://127.0.0.1:{port}"}, "Cannot use Redis"),
        (["up"], {"POKELADDER_HOME": __file__}, "POKELADDER_HOME"),
    ],
)
def test_a_mistake_is_named_without_a_traceback(arguments, env, told):
    port = free_port()
    arguments = [a.format(closed=f"http://127.0.0.1:{port}/") for a in arguments]
    done = pokeladder(*arguments, env={k: v.format(port=port) for k, v in env.items()})
    assert (bool(done.returncode), done.stdout) == (True, "")
    assert told in done.stderr


def test_output_survives_an_ascii_terminal():
    assert "Pok\\xe9mon" in pokeladder("--help", env={"PYTHONIOENCODING": "ascii"}).stdout


def test_a_port_in_use_is_named(serve):
    assert "Choose another with --port" in pokeladder("up", "--port", serve().port).stderr


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        (["play", "--help"], "--deadline"),
        (["check"], "no issues"),
        (["makemigrations", "--check", "--dry-run"], "No changes"),
    ],
)
def test_manage_py_reaches_our_commands_and_djangos(arguments, printed):
    command = [sys.executable, ROOT / "manage.py", *arguments]
    assert printed in subprocess.check_output(command, env=environment(), text=True)


def test_a_tables_cells_stay_text():
    lines = table([["\x01", "007"], ["\x1b[2J", "1e5"]], "lr").splitlines()
    assert [line.split()[-1] for line in lines] == ["007", "1e5"]
    assert all(line.isprintable() for line in lines)
