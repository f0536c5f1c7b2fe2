"""Feeders, and many versions of one agent."""

import json

import pytest

from pokeladder.ladder.agents.lifecycle import record_hello
from pokeladder.ladder.models import Ladder, Match
from pokeladder.ladder.reports.bundle import stream_bundle
from pokeladder.ladder.results.fitting import mark_stale, refit_stale_ladders
from pokeladder.ladder.scheduling.planning import plan_ladders
from pokeladder.worker.queue.claims import claim
from tests.support.cheats import feed
from tests.support.lanes import enter, fresh, place
from tests.support.processes import LADDER, pokeladder

REASON = "<b>Threw</b> its games"


@pytest.fixture
def placed(ladder, record):
    return lambda name, **options: record(enter(ladder, name, matches=8, **options), [1, 0] * 4, 0)


def board(client):
    mark_stale(Ladder.objects.all())
    refit_stale_ladders()
    return {row["name"]: row for row in client.get(f"/{LADDER}/leaderboard").json()["entrants"]}


def exclude(admin_client, entrant, reason):
    return admin_client.post(f"/admin/ladder/entrant/{entrant.pk}/change/", {"excluded": reason})


def test_on_a_public_site_one_accounts_agents_do_not_meet(placed, owner, outsider, settings):
    own = {placed(name, owner=owner) for name in ("main", "feeder")}

    def planned():
        plan_ladders()
        return [set(match.entrants) for match in Match.objects.filter(state="queued")]

    assert own in planned()
    settings.PUBLIC_URL = "https://ladder.test"
    assert own not in [set(match.entrants) for match in claim(Match.Lane.WAITING, 50)]
    assert own not in planned()
    Match.objects.exclude(state="finished").delete()
    stranger = placed("stranger", owner=outsider)
    pairs = planned()
    assert own not in pairs and any({stranger, one} in pairs for one in own)


def test_the_board_shows_whose_agent_each_is(placed, owner, client, ladder):
    placed("own", owner=owner), placed("operators")
    rows = board(client)
    assert [rows[name]["owner"] for name in ("own", "operators", "random")] == ["misty", None, None]
    assert "misty" in client.get(ladder.get_absolute_url()).text


def test_feeding_is_flagged_and_the_operator_can_undo_it_and_undo_that(
    ladder, placed, record, client, admin_client
):
    fed = record(enter(ladder, "fed", matches=20), [1, 0] * 10)
    placed("honest")
    before = board(client)
    feeder = record(enter(ladder, "feeder", matches=20), [1, 0] * 10)
    feed(ladder, fed, feeder, 60)
    cheated = board(client)
    assert {name for name, row in cheated.items() if row["flagged"]} == {"fed", "feeder"}
    assert cheated["fed"]["rating"] > before["fed"]["rating"] + 50

    exclude(admin_client, feeder, REASON)
    refit_stale_ladders()
    assert fresh(feeder).rating is None and not fresh(fed).flagged
    assert fresh(fed).rating == pytest.approx(before["fed"]["rating"])
    assert board(client)["feeder"]["excluded"] == REASON
    for page in (ladder, feeder):
        assert "&lt;b&gt;Threw&lt;/b&gt; its games" in client.get(page.get_absolute_url()).text
    plan_ladders()
    assert not any(feeder in match.entrants for match in Match.objects.filter(state="queued"))

    exclude(admin_client, feeder, "")
    assert board(client) == cheated


@pytest.mark.stack
def test_a_bundle_says_who_is_out_of_the_fit_and_verifies(ladder, placed, admin_client, tmp_path):
    placed("honest")
    exclude(admin_client, placed("feeder"), REASON)
    (tmp_path / "bundle.zip").write_bytes(b"".join(stream_bundle(fresh(ladder))))
    verdict = pokeladder("verify", tmp_path).stdout
    assert verdict == "32 games replayed exactly, and 5 ratings refitted exactly.\n"


@pytest.mark.stack
def test_rate_gives_a_bundle_the_ratings_of_its_board(
    ladder, placed, record, admin_client, tmp_path
):
    Ladder.objects.update(anchor=record(enter(ladder, "honest", version="1", matches=4), [1, 1, 0]))
    exclude(admin_client, placed("feeder"), REASON)
    (tmp_path / "bundle.zip").write_bytes(b"".join(stream_bundle(fresh(ladder))))
    done = pokeladder("rate", tmp_path / "bundle.zip", "--json")
    found, shown = json.loads(done.stdout), board(admin_client)
    assert found["anchor"] == "honest@1" and "'feeder' are left out" in done.stderr
    rated = {name: row for name, row in shown.items() if row["rating"] is not None}
    for figure in ("rating", "low", "high"):
        ours = {row["name"].partition("@")[0]: row[figure] for row in found["ratings"]}
        assert ours == pytest.approx({name: row[figure] for name, row in rated.items()}, abs=0.1)


def test_a_new_version_is_no_way_back_into_the_fit(placed, admin_client):
    exclude(admin_client, feeder := placed("feeder"), REASON)
    record_hello(feeder.agent_id, "2")
    assert feeder.agent.entrants.get(version="2").excluded == REASON
    assert claim(Match.Lane.WAITING, 9) == []


def test_neither_the_anchor_nor_a_bot_can_be_taken_out(ladder, placed, admin_client):
    Ladder.objects.update(anchor=(anchor := placed("anchor")))
    for entrant in (anchor, ladder.anchor):
        assert exclude(admin_client, entrant, REASON).status_code == 403


def test_an_agent_has_one_place_however_many_versions_it_tries(ladder, placed, record, client):
    lucky = record(enter(ladder, "agent", version="lucky", matches=8), [1] * 7 + [0])
    placed("rival")
    record_hello(lucky.agent_id, "latest")
    refit_stale_ladders()
    assert fresh(lucky).rank_best is None
    latest = record(place(lucky.agent.entrants.get(version="latest"), 8), [0] * 7 + [1])
    rows = client.get(f"/{LADDER}/leaderboard").json()["entrants"]
    places = [(r["version"], r["rank"], r["versions"]) for r in rows if not r["reference"]]
    assert places == [("lucky", None, 2), (None, 1, 1), ("latest", 2, 2)]
    page = client.get(ladder.get_absolute_url()).text
    assert "2 versions" in page and "lucky" not in page
    assert f'href="{lucky.get_absolute_url()}"' in client.get(latest.get_absolute_url()).text
