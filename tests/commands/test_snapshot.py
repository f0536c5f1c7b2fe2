"""`snapshot`, from each kind of source to a browser."""

import csv
import hashlib
import json
import re
import sqlite3
import zipfile
import zlib
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support.browser import in_a_browser
from tests.support.processes import pokeladder
from tests.support.releases import FIXTURES, SECOND, home, succeed
from tests.support.snapshots import all_text, assert_self_contained, steps_of

pytestmark = pytest.mark.stack
HOSTILE = '</script><img src="/x"> <a href="/admin/">'


def printed(*arguments, env=None):
    return json.loads(succeed(*arguments, "--json", env=env))


def board(folder):
    with (folder / "leaderboard.csv").open(encoding="utf-8-sig") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


def from_a_file(compressed_log):
    log = zlib.decompress(compressed_log)
    return zlib.compress(log.replace(b'"model":"', rb'"model":"C:\\Users\\ash\\'))


@pytest.fixture
def released(tmp_path):
    with zipfile.ZipFile(FIXTURES / "second-release.zip") as archive:
        archive.extractall(tmp_path / "released")
    return tmp_path / "released"


def unzipped(bundle, old="", new=""):
    with zipfile.ZipFile(bundle) as archive:
        archive.extractall(folder := bundle.with_suffix(""))
    for part in folder.iterdir():
        part.write_text(part.read_text().replace(old, new))
    return folder


def test_a_released_2v2_bundle_works_from_disk_and_no_database_is_touched(released, tmp_path):
    out, bundle = tmp_path / "a folder", released / "pairs.zip"
    env = {"POKELADDER_HOME": tmp_path / "home", "DATABASE_URL": f"sqlite:///{tmp_path}/mine.db"}
    found = printed("snapshot", bundle, "--out", out, env=env)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a folder", "released"]
    assert (out / "bundle.zip").read_bytes() == bundle.read_bytes()
    assert found["sha256"] == hashlib.sha256(bundle.read_bytes()).hexdigest()
    assert found["sha256"] in found["bibtex"] and found["date"] in found["bibtex"]
    assert (out / "citation.bib").read_text() == found["bibtex"]
    assert_self_contained(out)

    def visit(page):
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto((out / "index.html").as_uri())
        page.click("#sort-name")
        page.click("tbody a.name")
        page.wait_for_url("**/entrants/*")
        assert page.evaluate("Chart.getChart(document.querySelector('canvas')).width") > 100
        page.get_by_role("link", name="Replay", exact=True).first.click()
        page.wait_for_url("**/games/*")
        page.click("#view-p3")
        page.keyboard.press("ArrowRight")
        assert page.url.endswith(".html?step=1&view=p3")
        page.reload()
        expect(page.locator("#view-p3")).to_have_attribute("aria-current", "page")
        page.fill("#seek", page.get_attribute("#seek", "max"))
        expect(page.locator(".now")).to_have_text("The end")
        assert page.inner_text("#replay").startswith("Both teams")
        page.goto(page.url.partition("?")[0] + "?turn=2")
        expect(page.locator(".now")).to_have_text("Turn 2")
        assert all(url.startswith(out.as_uri()) for url in asked)

    in_a_browser(visit)


def test_a_ladder_in_mid_play_gives_its_own_figures_and_nothing_private(tmp_path):
    env, out = home(tmp_path, SECOND.shown["secret_key"]), tmp_path / "out"
    with SECOND.database(tmp_path / "ladder.db") as database, database:
        database.execute("UPDATE auth_user SET username = 'misty@gym.example'")
        # As llama.cpp's server names a model, and answers.
        database.execute(
            "UPDATE ladder_backend SET settings = replace(settings, 'gpt-', '/home/ash/gpt-')"
        )
        database.create_function("from_a_file", 1, from_a_file)
        database.execute("UPDATE ladder_game SET compressed_log = from_a_file(compressed_log)")
    succeed("prepare", env=env)
    succeed("snapshot", "gen9randombattle", "--out", out, "--replays", 0, env=env)
    assert_self_contained(out)
    rows, text = board(out), all_text(out)
    with closing(sqlite3.connect(tmp_path / "ladder.db")) as database:
        rated = database.execute(
            "SELECT name, rating, cost_usd / (wins + losses) FROM ladder_entrant e JOIN "
            "ladder_agent a ON a.id = agent_id WHERE ladder_id = 1 AND rating IS NOT NULL"
        ).fetchall()
        private = database.execute(
            "SELECT url FROM ladder_agent UNION SELECT signing_secret FROM ladder_agent "
            "UNION SELECT sealed_key FROM ladder_backend UNION SELECT deal_secret FROM "
            "ladder_ladder UNION SELECT secret FROM ladder_match WHERE begun "
            "UNION SELECT key FROM ladder_match WHERE begun AND state != 'finished'"
        ).fetchall()
    assert len(rated) > 4
    for name, rating, cost in rated:
        assert float(rows[name]["rating"]) == pytest.approx(rating, abs=0.01)
        assert float(rows[name]["cost_per_game_usd"] or 0) == pytest.approx(cost)
    assert rows["mini"]["model"] == "gpt-4o-mini"
    assert "held for sleeper" in (out / "index.html").read_text()
    secrets = [value for (value,) in private if value] + ["127.0.0.1", "misty@", str(tmp_path)]
    assert [secret for secret in secrets if secret in text] == []
    assert not re.search(r"/home/ash|Users\\+ash", text)
    assert "Answered as gpt-4o-mini-2024-07-18." in text
    done = pokeladder("snapshot", "nope", "--out", tmp_path / "other", env=env)
    assert done.returncode == 1 and "ladders: gen9randombattle" in done.stderr


def test_a_crossplay_keeps_its_ratings_and_verifies_under_public_names(tmp_path, serve):
    server = serve(
        decide=lambda message: {"action": message["actions"][0]["id"], "thought": HOSTILE}
    )
    study, out = tmp_path / "study", tmp_path / "out"
    agents = ["random", "max-damage", f"{server.url}private-path"]
    played = printed("crossplay", *agents, "--games", 4, "--turn-cap", 2, "--out", study)
    found = printed("snapshot", study, "--out", out)
    assert_self_contained(out)
    assert not re.search(f"private-path|127.0.0.1|{tmp_path}", all_text(out))
    assert printed("verify", out / "bundle.zip") == {"verified": 12, "ratings": 3, "problems": []}
    rows = board(out)
    for rating in played["ratings"]:
        row = rows["endpoint-1" if "://" in rating["name"] else rating["name"]]
        for figure in ("rating", "low", "high"):
            assert float(row[figure]) == pytest.approx(rating[figure], abs=0.06)
    # The stated rule, followed by hand.
    with zipfile.ZipFile(out / "bundle.zip") as bundle:
        results = list(csv.DictReader(bundle.read("results.csv").decode().splitlines()))
    results.sort(key=lambda row: hashlib.sha256(row["match"].encode()).hexdigest())
    first = {next(r["match"] for r in results if name in r.values()) for name in rows}
    assert {path.stem for path in out.glob("games/*.html")} == {
        row["game"] for row in results if row["match"] in first
    }
    assert found["replays"] == 2 * len(first)
    steps = [step for script in out.glob("games/*.js") for step in steps_of(script)[""]]
    assert all("Chance to win" in step for step in steps)
    assert any("&lt;/script&gt;&lt;img src=&quot;/x&quot;&gt;" in step for step in steps)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('"rating": 1500', '"rating": 1600', "but its games give"),
        ('">p1 ', '">eval process.exit(0)//', "not one that this game could hold"),
        ("m730b5b45fc29f3f", "../../escaped", "not an id that a match could have"),
    ],
)
def test_a_changed_bundle_is_refused_and_nothing_is_written(released, tmp_path, old, new, problem):
    bundle = released / ("gen9randombattle.zip" if "rating" in old else "pairs.zip")
    done = pokeladder("snapshot", unzipped(bundle, old, new), "--out", tmp_path / "out")
    assert done.returncode == 1 and problem in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_bundle_from_before_its_anchor_played_is_refused(released, tmp_path):
    description = unzipped(released / "vgc.zip") / "ladder.json"
    early = json.loads(description.read_text()) | {"anchor": "minimax", "ratings": []}
    description.write_text(json.dumps(early))
    done = pokeladder("snapshot", description.parent, "--out", tmp_path / "out")
    assert done.returncode == 1 and "its anchor has no finished match" in done.stderr
