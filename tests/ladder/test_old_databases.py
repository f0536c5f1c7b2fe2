"""Databases and backups of earlier releases open whole, and their games go on."""

import json
import sqlite3
import zipfile
from contextlib import closing, suppress

import pytest

from tests.support.processes import site, until
from tests.support.releases import (
    FIXTURES,
    RELEASES,
    SECOND,
    assert_whole,
    checksum,
    decisions_asked,
    differences,
    home,
    second_releases_agents,
    succeed,
)

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)

RESIGN = """
from django.test import Client
game = Exhibition.objects.get(ended=False)
Client(SERVER_NAME="localhost").post(game.get_absolute_url(), {"number": game.asked, "resign": 1})
print(game.asked > game.answered)
"""
# The games that an upgrade adds would move the ratings from where that release left them.
UPGRADE = """
from pokeladder.server.startup import open_site
open_site()
Entrant.objects.filter(agent__bot="glance").update(paused=True)
added = Match.objects.exclude(key__in=%r)
print(sorted({(m.ladder.slug, m.first.agent.is_reference) for m in added}))
added.delete()
"""


def unpacked(release, folder):
    with release.database(folder / "ladder.db"):
        return home(folder)


@each_release
@pytest.mark.stack
def test_a_database_opens_whole(release, tmp_path):
    assert_whole(release, unpacked(release, tmp_path))


@pytest.mark.stack
@each_release
@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_backup_restores_whole(release, kind, new_database):
    env = new_database(kind)
    succeed("restore", release.backup, env=env)
    assert_whole(release, env)


@pytest.mark.stack
def test_the_same_choices_of_rules_give_the_same_fingerprints(tmp_path):
    with zipfile.ZipFile(FIXTURES / "second-release.zip") as files:
        pool = files.extract("pool.txt", tmp_path)
    env = home(tmp_path)
    for command in SECOND.shown["opened_by"]:
        succeed(*(pool if word == "pool.txt" else word for word in command), env=env)
    found = json.loads(succeed("ladders", "list", "--json", env=env))
    shown = [ladder | {"games": 0} for ladder in SECOND.shown["ladders"]["ladders"]]
    # That release headed a ladder by its slug.
    names = {"pairs": "Gen 9 Multi Random Battle (pairs)", "sealed": "Gen 9 OU (sealed)"}
    shown = [ladder | {"name": names.get(ladder["name"], ladder["name"])} for ladder in shown]
    assert differences(shown, found["ladders"]) == []


@pytest.mark.stack
@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_what_was_under_way_ends_as_it_did_in_that_release(kind, new_database, tmp_path):
    env = unpacked(SECOND, tmp_path)
    with closing(sqlite3.connect(tmp_path / "ladder.db")) as database:
        old = [key for (key,) in database.execute("SELECT key FROM ladder_match")]
    if kind != "sqlite":
        succeed("restore", SECOND.backup, env=(env := new_database(kind)))
    shown = SECOND.shown["played_on"]
    added = succeed("shell", "-v0", "-c", UPGRADE % old, env=env)
    assert added == f"{sorted((slug, True) for slug in shown['boards'])}\n"

    def wrong_figures():
        boards = {
            slug: running.read(f"api/v1/ladders/{slug}/leaderboard") for slug in shown["boards"]
        }
        found = {
            slug: {row["name"]: row for row in json.loads(board)["entrants"]}
            for slug, board in boards.items()
        }
        return differences(shown["boards"], found)

    def is_published(path):
        with suppress(OSError):
            return running.read(path)

    with (
        second_releases_agents() as (endpoint, sleeper, provider),
        site(env["POKELADDER_HOME"], **env) as running,
    ):
        # The assertion says more than the wait would.
        with suppress(AssertionError):
            until(lambda: not wrong_figures())
        assert wrong_figures() == []
        until(lambda: succeed("shell", "-v0", "-c", RESIGN, env=env) == "True\n")
        for path, expected in shown["input_logs"].items():
            log = json.loads(until(lambda path=path: is_published(path)))
            assert checksum(log["input_log"]) == expected, path
        for slug in shown["boards"]:
            (tmp_path / f"{slug}.zip").write_bytes(running.read(f"api/v1/ladders/{slug}/bundle"))

    # So nothing that a journal held was bought again.
    asked = decisions_asked(endpoint, sleeper)
    situations = [game for game in asked if game.startswith("situation-")]
    assert {game: asked[game] for game in asked if game not in situations} == shown["asked"]
    assert situations[0] == shown["next_situation"]
    assert len(provider.calls) == shown["model_calls"]
    keys = {headers["authorization"] for headers, _ in provider.requests}
    assert keys == {f"Bearer {SECOND.shown['provider_key']}"}
    verified = json.loads(succeed("verify", *tmp_path.glob("*.zip"), "--json"))
    games = sum(row["games"] for board in shown["boards"].values() for row in board.values())
    assert verified["verified"] == games / 2
