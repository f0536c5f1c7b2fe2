"""Pages and the API."""

import re
from argparse import ArgumentParser

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.rules.rules import Clock, Rules
from pokeladder.bots.remote.checkup import Checkup, Finding
from pokeladder.ladder.agents import lifecycle
from pokeladder.ladder.models import Agent, Entrant, Ladder, Match
from pokeladder.ladder.results.fitting import refit_stale_ladders
from pokeladder.ladder.results.latency import add_latencies, percentile
from pokeladder.terminal.rule_arguments import add_rule_arguments
from tests.support.games import TEAM
from tests.support.lanes import enter, fresh

API = "/api/v1/ladders/gen9randombattle"
LIMITS = {"target_margin": 50, "game_cap": 1000}
MARKUP = "<script>alert(1)</script>"


def board(client):
    return {row["name"]: row for row in client.get(f"{API}/leaderboard").json()["entrants"]}


def test_the_leaderboard_ranks_entrants_and_not_reference_bots(ladder, record, client):
    record(enter(ladder, "weak"), [True, False, False])
    record(enter(ladder, "strong"), [True, True, True], 0)
    enter(ladder, "new")
    rows = board(client)
    assert [(rows[n]["rank"], rows[n]["games"]) for n in ("strong", "weak", "new")] == [
        (1, 6),
        (2, 6),
        (None, 0),
    ]
    anchor = rows["max-damage"]
    assert (anchor["rating"], anchor["reference"], anchor["rank"]) == (1500, True, None)
    blank = ("cost_per_game_usd", "cost_source", "tokens_per_game", "autopilot_rate")
    assert [anchor[name] for name in blank] == [None] * 4
    assert [rows["weak"][name] for name in blank] == [None, "unknown", None, 0]
    assert [rows["strong"][name] for name in blank] == [0, "self-reported", None, 0]
    assert (rows["new"]["rating"], rows["new"]["latency_p50_ms"]) == (None, None)


def test_a_partly_reported_cost_is_shown_as_a_lower_bound(ladder, record, client):
    record(enter(ladder, "agent"), [True], lambda index: 1 if index < 6 else None)
    assert 0 < board(client)["agent"]["cost_coverage"] < 1
    assert "≥" in client.get("/").text


def test_percentiles_are_within_one_percent():
    histogram = {}
    add_latencies(histogram, range(1, 1001))
    assert percentile(histogram, 0.5) == pytest.approx(500, rel=0.01)
    assert percentile(histogram, 0.95) == pytest.approx(950, rel=0.01)


def test_neither_the_leaderboard_nor_a_refit_reads_games(ladder, record, client):
    record(enter(ladder, "agent"), [True, False])
    Ladder.objects.update(revision=99)
    with CaptureQueriesContext(connection) as queries:
        refit_stale_ladders()
        assert client.get("/").status_code == client.get(f"{API}/leaderboard").status_code == 200
    assert not [query for query in queries if "ladder_game" in query["sql"]]


def test_games_are_listed_newest_first_in_pages_that_do_not_shift(ladder, record, client):
    entrant = record(enter(ladder, "agent", matches=4), [True] * 3)
    record(enter(ladder, "other"), [True])
    everything = client.get(f"{API}/games?entrant={entrant.pk}").json()
    first = client.get(f"{API}/games?agent=agent&limit=4").json()
    record(entrant, [True])
    second = client.get(first["next"]).json()
    assert first["items"] + second["items"] == everything["items"]
    assert (everything["count"], second["next"]) == (6, None)
    times = [game["ended_at"] for game in everything["items"]]
    assert times == sorted(times, reverse=True)


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/api/v1/openapi.json", 200),
        ("/api/v1/ladders/none/leaderboard", 404),
        ("/api/v1/games/none/log", 404),
        (f"{API}/games?agent=nobody", 404),
        (f"{API}/games?agent=%00", 422),
        (f"{API}/games?entrant={10**30}", 422),
        (f"{API}/games?limit=0", 422),
        (f"/entrants/{10**30}/", 404),
        (f"/api/v1/entrants/{10**30}", 404),
        ("/ladders/gen9randombattle/head-to-head/?page=x", 200),
        ("/static/ladder/site.css", 200),
    ],
)
def test_odd_requests_get_plain_answers(ladder, client, path, status):
    response = client.get(path)
    response.close()
    assert response.status_code == status


def registration(ladder, **changes):
    form = {"name": "agent", "url": "https://agent.test/", "games_at_once": 4}
    return form | {"ladders": [ladder.pk]} | changes


def test_registering_needs_an_account(ladder, client):
    assert "/accounts/login/" in client.post("/agents/new/", registration(ladder)).url
    assert not Agent.objects.filter(name="agent").exists()


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({"name": "Draw"}, "reserved"),
        ({"name": "minimax"}, "reserved"),
        ({"name": "ÉCLAIR"}, "already registered"),
        ({"name": "=SUM(A1)"}, "begins with a letter"),
        ({"name": MARKUP}, "begins with a letter"),
        ({"url": "mybot.py:Player"}, "must begin with http"),
        ({"url": "http://127.0.0.1:8001/"}, "not a public address"),
        ({"ladders": []}, "required"),
    ],
)
def test_a_bad_registration_is_explained_and_kept(ladder, owner, client, changes, told):
    enter(ladder, "éclair")
    client.force_login(owner)
    page = client.post("/agents/new/", registration(ladder, **changes)).text
    assert told in page and MARKUP not in page
    assert 'value="agent"' in page or 'value="https://agent.test/"' in page
    assert not Agent.objects.filter(owner=owner).exists()


def test_only_the_owner_sees_or_changes_an_agent(ladder, owner, outsider, client, record):
    client.force_login(owner)
    page = client.post("/agents/new/", registration(ladder)).url
    agent = Agent.objects.get(name="agent")
    lifecycle.record_checkup(agent.pk, agent.url, Checkup([Finding("hello", "ok", MARKUP)], MARKUP))
    entrant = record(agent.entrants.get(), [True])
    Entrant.objects.filter(pk=entrant.pk).update(last_fault="private fault", paused=True)
    private = [agent.url, agent.signing_secret, "private fault"]
    shown = client.get(page).text
    assert all(secret in shown for secret in private) and MARKUP not in shown

    client.force_login(outsider)
    assert client.get(page).status_code == 404
    assert client.post(page, registration(ladder)).status_code == 404
    assert client.post(f"{page}resume/").status_code == 404
    for public in (
        "/",
        entrant.get_absolute_url(),
        f"{API}/leaderboard",
        f"{API}/games",
        "/agents/",
    ):
        shown = client.get(public).text
        assert not any(secret in shown for secret in private)
        assert MARKUP not in shown or public.startswith("/api")

    client.force_login(owner)
    client.post(f"{page}resume/")
    client.post(page, {"url": "https://moved.test/", "games_at_once": 1})
    assert not fresh(entrant).paused
    assert (fresh(agent).url, fresh(agent).status) == ("https://moved.test/", "checking")


def test_the_operator_browses_and_moves_an_anchor(ladder, record, admin_client):
    entrant = record(enter(ladder, "agent"), [True, False, True])
    for model in ("ladder", "agent", "entrant", "match", "game"):
        listing = admin_client.get(f"/admin/ladder/{model}/").text
        link = re.search(rf'/admin/ladder/{model}/[^/"]+/change/', listing)[0]
        assert admin_client.get(link).status_code == 200

    admin_client.post(
        f"/admin/ladder/ladder/{ladder.pk}/change/", {"name": "X", "anchor": entrant.pk, **LIMITS}
    )
    refit_stale_ladders()
    assert (fresh(entrant).rating, fresh(ladder).games) == (1500, 6)


def test_the_operator_opens_a_ladder_from_files_and_a_paste(ladder, admin_client):
    def add(**changes):
        form = {"name": "OU", "slug": "ou", "format": "gen9ou", "clock": "tournament"}
        return admin_client.post("/admin/ladder/ladder/add/", form | {"turn_cap": 50} | changes)

    def files():
        return [SimpleUploadedFile(f"{n}.txt", TEAM.encode("utf-16")) for n in ("one", "two")]

    assert "no format called" in add(format="chess").text
    refused = add(team_files=files(), team_paste=TEAM.replace("Earthquake", "Spore"))
    assert "paste: paste: Garchomp can&#x27;t learn Spore" in refused.text
    assert not Ladder.objects.filter(slug="ou").exists()

    add(team_files=files(), team_paste=f"=== [gen9ou] {MARKUP} ===\n{TEAM}", deadline_seconds=5)
    opened = Ladder.objects.get(slug="ou")
    assert [team.name for team in opened.pool] == ["one", "two", MARKUP]
    assert (opened.rules.clock, opened.anchor.agent.name) == (Clock(5, None, 420), "max-damage")
    assert MARKUP not in admin_client.get(f"/admin/ladder/ladder/{opened.pk}/change/").text


@pytest.mark.parametrize(
    ("fields", "flags", "clock"),
    [
        ({}, [], Clock(45, 90, 420)),
        ({"deadline_seconds": 30}, ["--deadline", "30"], Clock(30, None, 420)),
        ({"bank_seconds": 99, "sealed": "on"}, ["--bank", "99", "--sealed"], Clock(45, 90, 99)),
    ],
)
def test_the_admin_and_the_flags_make_the_same_rules(ladder, admin_client, fields, flags, clock):
    form = {"name": "N", "slug": "new", "format": ladder.format, "clock": "tournament"}
    admin_client.post("/admin/ladder/ladder/add/", form | {"turn_cap": 300} | fields)
    add_rule_arguments(parser := ArgumentParser())
    wanted = Rules.from_choices(vars(parser.parse_args(["--clock", "tournament", *flags])))
    assert Ladder.objects.get(slug="new").rules.fingerprint == wanted.fingerprint
    assert wanted.clock == clock


def test_a_ladders_rules_freeze_with_its_first_game(ladder, record, admin_client):
    record(enter(ladder, "agent"), [True])
    Match.objects.filter(state="finished").update(begun=True)
    frozen = fresh(ladder)
    form = {"name": "X", "anchor": frozen.anchor_id, "turn_cap": 5, "format": "gen9ou"}
    admin_client.post(f"/admin/ladder/ladder/{ladder.pk}/change/", form | LIMITS)
    assert (fresh(ladder).name, fresh(ladder).rules) == ("X", frozen.rules)
    frozen.teams = [{"name": "new", "packed": "Mew"}]
    with pytest.raises(UserError, match="frozen"):
        frozen.save()


def test_the_page_shows_what_would_have_fitted_the_tournament_clock(ladder, record, client):
    entrant = record(enter(ladder, "agent"), [True], latency_ms=40_000)
    # Ten decisions of 40 s fit in each game's 7 minutes.
    assert fresh(entrant).timely_decisions == 20 < fresh(entrant).decisions
    share = f"{20 / fresh(entrant).decisions:.1%}"
    assert share in client.get(entrant.get_absolute_url()).text


def test_void_matches_are_owned_up_to(ladder, record, client):
    entrant = record(enter(ladder, "agent", matches=20), [True, False] * 9)
    Match.objects.filter(state="queued").update(state="void")
    assert "2 of its matches went void" in client.get(entrant.get_absolute_url()).text
