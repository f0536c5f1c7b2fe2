"""`pokeladder crossplay`, on the real simulator."""

import json
import signal
import sys
import threading
from itertools import cycle

import pytest

from pokeladder.cli import main
from pokeladder.files.archives import game_logs
from tests.support.cast import first_action, in_turn
from tests.support.own_teams import FURRET, PIKACHU, previewed
from tests.support.processes import COMMAND, environment, pokeladder, running

SHORT = ("--turn-cap", 4, "--seed", 1)


@pytest.fixture
def crossplay(tmp_path):
    def crossplay(*arguments):
        done = pokeladder("crossplay", *arguments, "--out", tmp_path / "out", "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout) | {"notes": done.stderr}

    return crossplay


def refusal(out, *arguments):
    done = pokeladder("crossplay", *arguments, "--out", out)
    assert (done.returncode, done.stdout) == (1, "")
    return done.stderr


def written(folder):
    return {path.name: path.stat().st_mtime_ns for path in (folder / "games").iterdir()}


def paid(dollars):
    return lambda message: first_action(message, usage={"cost_usd": dollars})


def asked(server):
    return [message["decision_id"] for message in server.received("decide")]


def test_every_pair_meets_on_the_same_deals_and_rate_agrees(crossplay, serve, tmp_path, capsys):
    found = crossplay(f"mine={serve().url}", "random", "max-damage", "--games", 1, "--seed", 1)
    assert "--games is taken as 2" in found["notes"]
    logs = [*game_logs(out := tmp_path / "out")]
    assert found["games"] == len(logs) == 6
    assert len({tuple(log.input_log[:3]) for log in logs}) == 1
    winners = [p.name for log in logs for p in log.players if p.side == log.winner]
    first, second, _ = found["pairs"]
    assert [(pair["a"], pair["b"]) for pair in found["pairs"]] == [
        *(("max-damage", "mine"), ("max-damage", "random"), ("mine", "random"))
    ]
    assert first["wins"] + second["wins"] == winners.count("max-damage") > 2
    assert main(["rate", str(out), "--json"]) == 0
    rated = json.loads(capsys.readouterr().out)
    assert (rated["anchor"], rated["ratings"]) == ("max-damage", found["ratings"])
    costs = {agent["name"]: agent["cost_usd"] for agent in found["agents"]}
    assert costs == {"max-damage": 0, "random": 0, "mine": None}
    assert "unknown" in (out / "tables.md").read_text()
    assert "The seed was 1" in (out / "methods.md").read_text()


@pytest.mark.stack
def test_agents_are_added_dropped_and_reordered_and_no_game_is_played_again(crossplay, tmp_path):
    out = tmp_path / "out"
    # With no max-damage, the anchor does not depend on the order.
    assert crossplay("random", "minimax", "--games", 2, "--turn-cap", 4)["anchor"] == "minimax"
    before = written(out)
    added = crossplay("heuristic", "minimax", "random", "--games", 2, "--turn-cap", 4)
    assert (added["games"], added["anchor"]) == (6, "minimax")
    assert before.items() < written(out).items()
    assert json.loads(pokeladder("rate", out, "--json").stdout)["anchor"] == "minimax"

    # As a power cut may leave it.
    cut = out / "games" / min(written(out))
    whole = json.loads(cut.read_text())
    cut.write_text(cut.read_text()[:500])
    (out / "games" / f".{'0' * 16}.partial").write_text("{")
    dropped = crossplay("minimax", "heuristic", "--games", 4, "--turn-cap", 4)
    assert [pair["draws"] for pair in dropped["pairs"]] == [4, 2, 2]
    assert "keep their games: random" in dropped["notes"] and "not whole" in dropped["notes"]
    assert json.loads(cut.read_text())["input_log"] == whole["input_log"]
    assert not [*out.rglob(".*.partial")]
    assert pokeladder("verify", out).stdout == "8 games replayed exactly.\n"


@pytest.mark.stack
@pytest.mark.parametrize("format_id", ["gen9ou", "gen9championsvgc2026regmbbo3"])
def test_it_resumes_where_it_was_killed_and_buys_no_answer_twice(
    crossplay, serve, tmp_path, format_id
):
    reached, killed, is_a_set = threading.Event(), threading.Event(), "bo3" in format_id

    def decide(message):
        # In the second game of the match, or of its second set.
        if message["game_id"].endswith("-2-2" if is_a_set else "-2") and message["turn"] == 1:
            reached.set()
            killed.wait()
        return paid(0.01)(message)

    # Asked again, it would bring another team to the match that it had begun.
    teams = cycle([FURRET, PIKACHU, PIKACHU])
    server = serve(decide=decide, hello=None if is_a_set else lambda _: {"team": next(teams)})
    options = [f"mine={server.url}", "random", "--games", 2, "--format", format_id, "--turn-cap", 3]
    options += ["--seed", 1] + ["--own-teams"] * (not is_a_set)
    out = tmp_path / "out"
    with running(
        [*COMMAND, "crossplay", *options, "--out", out], signal.SIGKILL, env=environment()
    ):
        assert reached.wait(120)
        assert "Another cross-play is running" in refusal(out, *options)
    killed.set()
    teams = cycle([FURRET])
    found = crossplay(*options)
    assert len(asked(server)) == len(set(asked(server))) + 1
    (mine,) = (agent for agent in found["agents"] if agent["name"] == "mine")
    assert mine["cost_usd"] == pytest.approx(0.01 * len(set(asked(server))))
    assert found["games"] == json.loads(pokeladder("rate", out, "--json").stdout)["games"] == 2
    logs = [json.loads(path.read_text()) for path in (out / "games").iterdir()]
    assert len(logs) == (6 if is_a_set else 2)
    assert is_a_set or [previewed(log, "mine") for log in logs] == [["Pikachu"]] * 2
    assert not [*(out / "under-way").iterdir()]


@pytest.mark.stack
def test_the_cap_counts_every_run_and_stops_even_a_first_game(crossplay, serve):
    server, silent = serve(decide=paid(0.01)), serve()
    options = [f"paid={server.url}", f"silent={silent.url}", "--games", 10, *SHORT, "--max-cost"]
    found = crossplay(*options, 0.025)
    assert (found["games"], found["met_the_cap"], len(asked(server))) == (0, True, 2)
    found = crossplay(*options, 0.2)
    assert found["met_the_cap"] and found["games"] >= 4 and len(asked(server)) <= 20
    assert "silent leaves some or all of its cost unreported" in found["notes"]
    before = asked(server)
    assert crossplay(*options, 0.2)["games"] == found["games"] and asked(server) == before
    found = crossplay(*options, 5)
    assert (found["games"], found["met_the_cap"]) == (10, False)
    assert len(asked(server)) == len(set(asked(server)))


@pytest.mark.stack
@pytest.mark.parametrize("format_id", ["gen9randombattle", "gen9championsvgc2026regmbbo3"])
def test_a_game_that_the_cap_stops_frees_the_client_that_others_wait_for(
    crossplay, serve, format_id
):
    matches = []

    def dearer_later(message):
        matches.append(match := message["game_id"].partition("-")[0])
        return paid(0.0001 if match == matches[0] else 0.1)(message)

    server, sets = serve(decide=dearer_later), "bo3" in format_id
    client = "sets {url} ladder 99" if sets else "clients {url}"
    options = [f"paid={server.url}", f"client=showdown:{sys.executable} -m tests.support.{client}"]
    options += ["--games", 6, "--format", format_id, "--turn-cap", 3, "--seed", 1]
    found = crossplay(*options, "--max-cost", 0.25)
    assert (found["games"], found["met_the_cap"]) == (2, True)
    found = crossplay(*options)
    assert (found["games"], [agent["autopilots"] for agent in found["agents"]]) == (6, [0, 0])
    assert len(asked(server)) == len(set(asked(server)))


@pytest.mark.stack
def test_a_folder_never_mixes_rules_seeds_or_versions(crossplay, serve, tmp_path):
    server, out, code = serve(hello={"version": "1"}), tmp_path / "out", tmp_path / "lr=0.1.py"
    code.write_text("def act(message):\n    return message['actions'][0]['id']\n")
    options = [f"{server.url}?model=a", f"{code}:act", "--games", 2, *SHORT]
    crossplay(*options)
    before = written(out), (out / "settings.json").read_text()
    assert "with turn_cap 4, not 5" in refusal(out, *options, "--turn-cap", 5)
    assert "with seed '1', not '2'" in refusal(out, *options, "--seed", 2)
    assert "another query" in refusal(out, f"{server.url}?model=b", *options[1:])
    assert "Two agents are called" in refusal(out, f"{server.url}?model=b", *options)
    server.hello = {"version": "2"}
    assert "at version '1', and it is now at '2'" in refusal(out, *options)
    server.hello = in_turn({"version": "1"}, then={"version": "2"})
    assert "went from version '1' to '2'" in refusal(out, *options, "--games", 4)
    server.hello = {"version": "1"}
    code.write_text(code.read_text() + "# A remark.\n")
    assert "before its file was edited" in refusal(out, *options)
    assert (written(out), (out / "settings.json").read_text()) == before
    assert crossplay(*options, "--same-agents")["games"] == 2 and written(out) == before[0]


@pytest.mark.stack
def test_an_agent_whose_games_are_deleted_is_forgotten(crossplay, serve, tmp_path):
    server, options = serve(hello={"version": "1"}), ["random", "minimax", "--games", 2, *SHORT]
    assert crossplay(f"buggy={server.url}", *options)["anchor"] == "buggy@1"
    for path in (tmp_path / "out/games").glob("*buggy*"):
        path.unlink()
    server.hello = {"version": "2"}
    found = crossplay(f"buggy={server.url}", *options)
    assert (found["games"], found["anchor"], found["notes"]) == (6, "buggy@2", "")


@pytest.mark.stack
def test_one_agent_plays_under_two_names_with_two_teams(crossplay, tmp_path):
    (tmp_path / "furret.txt").write_text(FURRET), (tmp_path / "pikachu.txt").write_text(PIKACHU)
    teams = ["--team", "a", tmp_path / "furret.txt", "--team", "b", tmp_path / "pikachu.txt"]
    rules = ["--format", "gen9ou", "--own-teams", "--games", 2, "--anchor", "b"]
    assert crossplay("a=random", "b=random", *teams, *rules)["anchor"].startswith("b@teams-")
    logs = [json.loads(path.read_text()) for path in (tmp_path / "out/games").iterdir()]
    assert [previewed(log, "a") + previewed(log, "b") for log in logs] == [
        ["Furret", "Pikachu"]
    ] * 2


@pytest.mark.stack
def test_it_plays_to_a_precision_and_then_has_nothing_to_play(crossplay):
    found = crossplay("random", "max-damage", "--precision", 130, "--turn-cap", 2)
    assert 20 < found["games"] < 50
    assert all(row["high"] - row["low"] <= 260 for row in found["ratings"])
    assert crossplay("max-damage", "random", "--precision", 130, "--turn-cap", 2) == found


@pytest.mark.parametrize(
    ("agents", "cause"),
    [
        (["random"], "from 2 to 50 agents"),
        (["max-damage=random", "minimax"], "a built-in agent's name"),
        (["=random", "minimax"], "is not a name"),
        (["random", "minimax"], "holds figure.pdf, and is not a cross-play's folder"),
    ],
)
def test_a_mistake_is_named_and_writes_over_nothing(tmp_path, agents, cause):
    (tmp_path / "figure.pdf").write_text("mine")
    assert cause in refusal(tmp_path, *agents)
    assert (tmp_path / "figure.pdf").read_text() == "mine"
