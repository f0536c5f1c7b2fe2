"""What `pokeladder rate` makes of game logs."""

import json
from dataclasses import replace

import pytest

from pokeladder.battle.play.log import LoggedPlayer, dump_log
from pokeladder.battle.rules.sets import SetRecord
from pokeladder.cli import main


@pytest.fixture
def log(real_games):
    """The first player wins."""

    def log(id, *names, **changes):
        players = [LoggedPlayer(f"p{n}", name, None) for n, name in enumerate(names, 1)]
        ids = {"game_id": id, "match_id": id.partition("-")[0]}
        game = replace(real_games["p1"], **ids, players=players, log=[], decisions=[], **changes)
        return dump_log(game)

    return log


@pytest.fixture
def rate(tmp_path, capsys):
    def rate(files, path=""):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content)
        failed = main(["rate", str(tmp_path / path), "--json"])
        printed, notes = capsys.readouterr()
        return None if failed else json.loads(printed), notes

    return rate


def test_logs_rate_as_their_table_does_and_nothing_counts_twice(log, rate):
    logs = [log("m1-1", "a", "b"), log("m1-2", "b", "a"), log("m2-1", "a", "c")]
    table = b"player_a,player_b,winner,match\na,b,a,1\nb,a,b,1\na,c,a,2\n"
    expected = rate({"table.csv": table}, "table.csv")
    assert rate({"all.jsonl": b"\n".join(logs)}, "all.jsonl") == expected
    files = {f"{n}.json": one for n, one in enumerate([*logs, logs[0], log("m3-1", "a", "a")])}
    found, notes = rate(files | {"final.json": log("m4-1", "c", "a", knockout=True)})
    assert found == expected[0] and "knockout are left out: 1" in notes
    assert "already counted are left out: 1" in notes and "itself are left out: 1" in notes
    assert rate({}, "2.json")[0]["games"] == 1


def test_a_set_is_one_result_and_an_unfinished_one_is_none(log, rate):
    files, record = {}, SetRecord("m1-1")
    for number, winner in enumerate(["p1", "p2", "p2"], 1):
        record = record.after(winner, 3)
        files[f"{3 - number}.json"] = log(record.game_id, "a", "b", winner=winner, set=record)
    files["9.json"] = log("m1-2-1", "b", "a", set=SetRecord("m1-2").after("p1", 3))
    found, notes = rate(files)
    assert (found["games"], found["ratings"][0]["name"]) == (1, "b")
    assert "Unfinished sets are left out: 1" in notes


def test_a_team_is_known_by_its_partner_and_its_talk(log, rate):
    seats = "a", "foe", "b", "foe"
    modes = ({"p1": mode, "p2": "silent"} for mode in ("free", "silent"))
    found, _ = rate({f"{n}.json": log(f"m{n}-1", *seats, modes=m) for n, m in enumerate(modes)})
    assert {row["name"] for row in found["ratings"]} == {"a & b (free)", "a & b (silent)", "foe"}


def test_other_rules_a_damaged_log_and_an_empty_folder_are_refused(log, rate, real_games):
    assert "holds no games" in rate({})[1]
    rules = replace(real_games["p1"].rules, turn_cap=7)
    files = {"1.json": log("m1-1", "a", "b"), "2.json": log("m2-1", "a", "b", rules=rules)}
    assert "1.json has turn_cap 300 and" in rate(files)[1]
    assert "2.json: it is not JSON" in rate({"2.json": files["1.json"][:100]})[1]
