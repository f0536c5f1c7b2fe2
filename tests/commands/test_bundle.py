"""Checking a board from its bundle, and the other exports."""

import csv
import io
import json
import zipfile

import pytest

from pokeladder.files.archives import read_logs
from pokeladder.ladder.models import Ladder, Pair
from pokeladder.ladder.reports.bundle import stream_bundle
from pokeladder.ladder.results.fitting import refit_stale_ladders
from tests.support.lanes import enter, fresh

API = "/api/v1/ladders/gen9randombattle"


@pytest.fixture
def unpacked(ladder, record, tmp_path):
    record(enter(ladder, "Pokébot", version='=1,"2"'), [True, False, True])
    zipfile.ZipFile(io.BytesIO(b"".join(stream_bundle(fresh(ladder))))).extractall(tmp_path)
    return tmp_path


def problems(path):
    return [entry.problem for entry in read_logs(path) if entry.problem]


def edit_ladder(path, change):
    ladder = json.loads((path / "ladder.json").read_text())
    change(ladder)
    (path / "ladder.json").write_text(json.dumps(ladder))


def test_a_bundle_states_the_boards_ratings_and_its_games_give_them(unpacked, client):
    board = client.get(f"{API}/leaderboard").json()["entrants"]
    stated = json.loads((unpacked / "ladder.json").read_text())["ratings"]
    assert [(r["rating"], r["low"]) for r in stated] == [
        (round(r["rating"], 2), round(r["low"], 2)) for r in board if r["rating"]
    ]
    assert problems(unpacked) == []
    assert list(read_logs(unpacked))[-1].ratings == 4


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda ladder: ladder["ratings"][0].update(rating=2400), "a rating of 2400"),
        (lambda ladder: ladder["ratings"][0].update(low=float("nan")), "a low of nan"),
        (lambda ladder: ladder["ratings"][0].update(name="ghost"), "rating for 'ghost'"),
        (lambda ladder: ladder["ratings"].pop(), "has no rating for"),
        (lambda ladder: ladder.update(anchor="random"), "but its games give"),
        (lambda ladder: ladder.update(games=8), "states 8 games"),
        (lambda ladder: ladder.update(rating_method=3), "later release"),
        (lambda ladder: ladder["teams"].append({"name": "x", "packed": "Mew"}), "pool"),
    ],
)
def test_an_altered_description_is_caught_and_named(unpacked, change, named):
    edit_ladder(unpacked, change)
    assert named in problems(unpacked)[0]


def test_an_altered_winner_and_a_dropped_game_are_caught(unpacked):
    table, games = unpacked / "results.csv", unpacked / "games.jsonl"
    rows = table.read_text().splitlines()
    table.write_text("\n".join([*rows[:4], rows[4].replace(",max-damage,", ",draw,"), *rows[5:]]))
    assert ["results.csv has" in problem for problem in problems(unpacked)] == [True]

    table.write_text("\n".join(rows[:3] + rows[4:]))
    lines = games.read_bytes().splitlines()
    games.write_bytes(b"\n".join(lines[:2] + lines[3:]))
    assert "first game of its match is missing" in problems(unpacked)[0]


def test_totals_that_are_not_those_of_the_games_are_caught(ladder, unpacked):
    Pair.objects.filter(losses=2).update(wins=1, losses=1)
    (unpacked / "bundle.zip").write_bytes(b"".join(stream_bundle(fresh(ladder))))
    assert "but its games give" in problems(unpacked / "bundle.zip")[0]


def test_a_bundle_from_before_ratings_were_stated_verifies(unpacked):
    edit_ladder(unpacked, lambda ladder: (ladder.pop("ratings"), ladder.pop("rating_method")))
    assert problems(unpacked) == []


def test_names_stay_text_in_the_leaderboards_csv(ladder, record, client):
    versions = {
        "=1+1": "'=1+1",
        "1.10": "'1.10",
        "a;=b": "a;'=b",
        "3 December": "'3 December",
        "v2": "v2",
    }
    for number, version in enumerate(versions):
        record(enter(ladder, f"Pokébot {number}", version=version), [True, True])
    enter(ladder, "007")
    text = client.get(f"{API}/leaderboard.csv").content.decode("utf-8-sig")
    rows = {row["name"]: row for row in csv.DictReader(io.StringIO(text))}
    assert [rows[f"Pokébot {n}"]["version"] for n in range(5)] == list(versions.values())
    assert (rows["max-damage"]["rating"], rows["'007"]["rating"]) == ("1500.0", "")


def test_the_head_to_head_table_marks_a_cycle_and_ranks_come_with_ranges(ladder, client):
    rock, paper, unrated = (enter(ladder, name) for name in ("rock", "paper", "unrated"))
    for one, other in ((ladder.anchor, rock), (rock, paper)):
        ladder.pairs.create(entrant=one, opponent=other, wins=20, losses=80, score_products=2)
    ladder.pairs.create(
        entrant=ladder.anchor, opponent=paper, wins=80, losses=20, score_products=32
    )
    Ladder.objects.update(revision=1)
    refit_stale_ladders()
    found = client.get(f"/api/v1/entrants/{rock.pk}").json()
    assert [found["entrant"][f] for f in ("rank_best", "rank_worst", "provisional")] == [
        1,
        2,
        False,
    ]
    against = {matchup["opponent"]: matchup for matchup in found["matchups"]}
    even = pytest.approx(0.5)
    assert list(against[paper.pk].values())[2:] == [20, 80, 0, 0.2, even, even, True]
    assert against[unrated.pk]["probability_stronger"] is None
    assert client.get(f"/ladders/{ladder.slug}/head-to-head/").text.count("<b>!</b>") == 6
