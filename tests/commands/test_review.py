import json
import shlex
from dataclasses import replace

import pytest

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.log import dump_log
from pokeladder.series.reasking import find_game
from pokeladder.series.reviews import Listed, find_player, players_above
from tests.support.cast import Raw
from tests.support.flaws import flawed, hits_its_partner
from tests.support.games import play
from tests.support.processes import free_port, pokeladder


def listed(*results):
    return [Listed("id", "", {"p1": a, "p2": b}, points) for a, b, points in results]


def test_a_player_is_found_by_its_name_or_its_version():
    games = listed(("Mine@1", "bot", 1), ("two@1", "two@2", 0))
    assert find_player(games, "mine") == "Mine@1"
    assert find_player(games, "two@2") == "two@2"
    with pytest.raises(UserError, match="Name one of 'two@1', 'two@2'"):
        find_player(games, "two")


def test_those_above_are_those_that_these_games_rate_higher():
    games = listed(*[("a", "b", 1), ("b", "c", 1), ("d", "d", 1), ("x", "y", 1)] * 3)
    assert [players_above(games, name) for name in "abcd"] == [[], ["a"], ["a", "b"], []]


@pytest.mark.stack
def test_mistakes_are_named(tmp_path, real_games):
    assert "no game logs" in pokeladder("review", tmp_path).stderr
    log = real_games["p1"]
    (tmp_path / "game.json").write_bytes(dump_log(log))
    done = pokeladder("review", tmp_path, "--player", "nobody", "--json")
    assert (done.returncode, done.stdout) == (1, "")
    assert "Among their players: 'max-damage', 'random'" in done.stderr


def test_a_log_is_fetched_from_its_address(serve, real_games, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    log = real_games["p1"]
    server = serve(hello=Raw(dump_log(log)))
    server.kind_of = lambda message, path: "hello"
    assert find_game(server.url, None) == log
    with pytest.raises(UserError, match="Cannot download"):
        find_game(f"http://127.0.0.1:{free_port()}/log", None)


@pytest.mark.stack
def test_a_log_that_was_tampered_with_is_not_run(tmp_path, real_games):
    log = real_games["p1"]
    forged = replace(log, input_log=[*log.input_log[:3], ">eval 1", *log.input_log[3:]])
    (tmp_path / "game.json").write_bytes(dump_log(forged))
    done = pokeladder("review", tmp_path)
    assert done.returncode == 1
    assert "cannot be replayed: line 4 of its input log" in done.stderr


@pytest.mark.stack
async def test_a_flaw_heads_the_report_and_its_costliest_turn_can_be_asked_again(
    simulator, tmp_path
):
    folder, logs = tmp_path / "my games", []
    folder.mkdir()
    for seed in range(3):
        rules = {"format": "gen9championsvgc2026regmb", "seed": seed, "match": f"m{seed}"}
        logs.append(await play(simulator, flawed(hits_its_partner), "minimax", **rules))
        (folder / f"{seed}.json").write_bytes(dump_log(logs[-1]))
    lines = pokeladder("review", folder, "--player", "flawed").stdout.splitlines()
    assert lines[1].startswith("  Hits its partner: ")
    _, *asking = shlex.split(next(line for line in lines if "situations ask" in line))
    again = pokeladder(*["minimax" if word == "AGENT" else word for word in asking], "--json")
    assert json.loads(again.stdout)["decisions"]

    twice = [folder / "0.json"] * 2
    document = json.loads(pokeladder("review", *twice, "--player", "flawed", "--json").stdout)
    [game] = document["games"]
    assert (game["game_id"], len(game["chances"])) == (logs[0].game_id, logs[0].turns)
    assert game["turning_points"]
    assert (document["player"]["games"], document["player"]["above"]) == (1, ["minimax"])
