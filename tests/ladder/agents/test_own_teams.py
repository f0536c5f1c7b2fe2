"""Ladders on which entrants bring their teams."""

import json
import signal
import threading
import zipfile
from io import BytesIO
from itertools import chain, repeat
from unittest.mock import patch

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.setup import prepare
from pokeladder.battle.rules.teams import TeamFile
from pokeladder.bots.remote.checkup import Checkup
from pokeladder.files.archives import read_logs
from pokeladder.ladder.agents import inbound, lifecycle
from pokeladder.ladder.forms.teams import pasted, read_teams
from pokeladder.ladder.models import Agent, Broadcast, Game, Ladder, Match, Roster
from pokeladder.ladder.replays.simulator import with_simulator
from pokeladder.ladder.reports.bundle import stream_bundle
from pokeladder.ladder.scheduling.placement import create_ladder
from pokeladder.server.gateway import service
from pokeladder.server.web_server import WebServer
from tests.support.cast import Raw, first_action
from tests.support.clients import Bot
from tests.support.lanes import all_finished, enter, fresh, lane_running, set_rules
from tests.support.own_teams import (
    FURRET,
    ILLEGAL,
    NICKNAME,
    PACKED_DITTO,
    PIKACHU,
    REASON,
    previewed,
)
from tests.support.owners import caller
from tests.support.processes import COMMAND, environment, pokeladder, running

pytestmark = pytest.mark.django_db(transaction=True)
POOL = [TeamFile("pool", b"Blissey\nAbility: Natural Cure\nEVs: 252 HP\n- Soft-Boiled")]
URL = "https://a.test/"


@pytest.fixture
def own(ladder):
    rules = Rules("gen9ou", turn_cap=3, own_teams=True)
    setup = with_simulator(rules.engine, lambda simulator: prepare(simulator, rules, POOL))
    with patch("pokeladder.ladder.scheduling.placement.REFERENCE_MATCHES", 0):
        create_ladder(own := Ladder(slug="own", name="Own", game_cap=0), setup)
    return own


def given(ladder, paste):
    return {ladder: read_teams(ladder, pasted(paste))}


def teams_of(name):
    games = Game.objects.order_by("ended_at")
    return [previewed(json.loads(game.log_json), name) for game in games]


def bundle_of(ladder):
    with zipfile.ZipFile(BytesIO(b"".join(stream_bundle(fresh(ladder))))) as bundle:
        return {name: bundle.read(name).decode() for name in bundle.namelist()}


def test_teams_are_part_of_the_version_on_their_ladder_alone(ladder, own, owner):
    call = caller(owner)
    wanted = {"name": "mine", "url": URL, "ladders": [ladder.slug, "own"]}
    refused = call("POST", "agents", **wanted, teams={"own": ILLEGAL})
    assert (refused.status_code, REASON in refused.json()["detail"]) == (422, True)
    assert "are dealt" in call("POST", "agents", **wanted, teams={ladder.slug: FURRET}).text
    pk = call("POST", "agents", **wanted, teams={"own": FURRET}).json()["id"]
    lifecycle.record_checkup(pk, URL, Checkup([], "v1"))

    def current(paste):
        states = call("PATCH", f"agents/{pk}", teams={"own": paste}).json()["entrant_states"]
        return {e["ladder"]: (e["version"], e["id"]) for e in states if not e["superseded"]}

    first, second = current(FURRET), current(PIKACHU)
    assert (first["own"][0], second["own"][0]) == ("v1+teams1", "v1+teams2")
    assert first[ladder.slug] == second[ladder.slug]
    assert current(FURRET.replace(NICKNAME, "Rex")) == first
    assert current("")["own"][0] == "v1"
    current(PACKED_DITTO), current(f"{FURRET}\n{PIKACHU}")
    assert (
        "in 24 hours" in call("PATCH", f"agents/{pk}", teams={"own": f"{PIKACHU}\n{FURRET}"}).text
    )
    assert [team["packed"][:6] for team in call("GET", f"agents/{pk}").json()["teams"]] == [
        "Furret"
    ]
    call("DELETE", f"agents/{pk}")
    assert not any(roster.teams for roster in Roster.objects.all())


def test_the_site_shows_showdowns_reason_beside_the_set(own, owner, outsider, client):
    client.force_login(owner)
    wanted = {"name": "mine", "url": URL, "ladders": [own.pk], "games_at_once": 1}
    paste = f"=== <i>x ===\n{PIKACHU}\n{ILLEGAL}"
    page = client.post("/agents/new/", wanted | {"team_paste": paste}).text
    beside = page.partition('class="objection"')[2].partition("</div>")[0]
    assert "Furret @ Silk Scarf" in beside and "learn Spore" in beside and "Pikachu" not in beside
    assert "<i>" not in page
    upload = SimpleUploadedFile("rain.txt", FURRET.encode("utf-16"))
    page = client.post("/agents/new/", wanted | {"team_files": upload}, follow=True).text
    assert "rain</strong>: Furret" in page
    url = f"/agents/{Agent.objects.get(name='mine').pk}/teams/own/"
    assert "Paste a team" in client.post(url).text
    assert "</strong>: Pikachu" in client.post(url, {"team_paste": PIKACHU}, follow=True).text
    assert "Pikachu" not in client.post(url, {"remove": ""}, follow=True).text
    client.force_login(outsider)
    assert client.post(url, {"team_paste": PIKACHU}).status_code == 404


@pytest.mark.stack
def test_a_team_is_secret_until_a_finished_match_has_shown_it(own, serve, client, tmp_path):
    released = threading.Event()
    server = serve(decide=lambda m: (m["side"] == "p1" or released.wait()) and first_action(m))
    entrant = enter(
        own, "mine", server, matches=1, teams=given(own, f"{FURRET}==== b ====\n{PIKACHU}")
    )
    key = Match.objects.get().key

    def everything():
        paths = [
            *(own.get_absolute_url(), "/ladders/own/teams/", entrant.get_absolute_url(), "/live/"),
            *(f"/live/{key}/?game={number}" for number in (1, 2)),
            *(f"/api/v1/entrants/{entrant.pk}", "/api/v1/ladders/own/leaderboard"),
        ]
        pages = [client.get(path).text for path in paths]
        stored = Broadcast.objects.values_list("log", flat=True)
        text = " ".join([*pages, *stored, *bundle_of(own).values()])
        return [name for name in ("Furret", "Pikachu", NICKNAME) if name in text]

    with lane_running() as until:
        try:
            until(Broadcast.objects.filter(number=2).exists)
            assert everything() == []
        finally:
            released.set()
        until(all_finished)
    (shown,) = everything()
    assert teams_of("mine") == [[shown]] * 2
    (team,) = client.get(f"/api/v1/entrants/{entrant.pk}").json()["teams"]
    games = team["wins"] + team["losses"] + team["draws"]
    assert (team["species"], games, team["from_pool"]) == ([shown], 2, False)
    assert "Ability: " in client.get(f"/ladders/own/teams/{team['id']}/").text

    def problems(files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        return " ".join(entry.problem or "" for entry in read_logs(tmp_path)).strip()

    files = bundle_of(own)
    assert problems(files) == "" and pokeladder("verify", tmp_path).returncode == 0
    relisted = files["ladder.json"].replace(f"{shown}|", "Mew|")
    assert "played teams" in problems(files | {"ladder.json": relisted})
    changed = files["games.jsonl"].replace(f"{shown}|", "Mew|", 1)
    assert "do not have the teams" in problems(files | {"games.jsonl": changed})


@pytest.mark.stack
def test_a_resumed_match_keeps_the_team_that_began_it(own, serve):
    hellos = chain([{"team": FURRET}, Raw(b"", 503)], repeat({"team": PIKACHU}))
    answers = chain([first_action, lambda message: Raw(b"", 503)], repeat(first_action))
    server = serve(hello=lambda message: next(hellos), decide=lambda m: next(answers)(m))
    enter(own, "mine", server, matches=1, teams=given(own, PACKED_DITTO))
    with lane_running() as until:
        until(all_finished)
    assert (Match.objects.get().attempt > 1, teams_of("mine")) == (True, [["Furret"]] * 2)


def test_an_illegal_choice_dodges_nothing_and_its_owner_is_told(own, serve, client):
    entrant = enter(own, "mine", serve(hello={"team": ILLEGAL}), matches=1)
    with lane_running() as until:
        until(all_finished)
    assert teams_of("mine") == [["Blissey"]] * 2
    assert REASON in fresh(entrant).last_fault
    assert "Spore" not in client.get(entrant.get_absolute_url()).text


@pytest.mark.stack
def test_a_registered_bot_plays_its_team(own):
    enter(own, "mine", bot="heuristic", matches=1, teams=given(own, FURRET))
    with lane_running(Match.Lane.COMPUTING) as until:
        until(all_finished)
    assert teams_of("mine") == [["Furret"]] * 2


@pytest.mark.stack
def test_where_teams_are_dealt_the_owner_is_told_that_a_chosen_one_is_not_used(own, serve):
    set_rules(own, own_teams=False)
    entrant = enter(own, "mine", serve(hello={"team": FURRET}), matches=2)
    with lane_running() as until:
        until(all_finished)
    assert teams_of("mine") == [["Blissey"]] * 4
    assert [finding["step"] for finding in fresh(entrant.agent).findings] == ["team"]
    assert "own_teams" not in "".join(bundle_of(own).values())


@pytest.fixture
def connect_url(own, monkeypatch):
    monkeypatch.setattr(service, "LOOK_SECONDS", 0.1)
    server = WebServer("127.0.0.1", 0)
    entrant = enter(own, "mine", matches=1, is_inbound=True, games_at_once=1)
    yield inbound.issue_url(entrant.agent, server.url)
    server.drain()


@pytest.mark.stack
@pytest.mark.parametrize(
    ("own_teams", "sent", "species", "popup"),
    [
        (True, [PACKED_DITTO, "x"], "Ditto", "began the match"),
        (True, ["null", PACKED_DITTO], "Blissey", "began the match"),
        (False, [PACKED_DITTO, "x"], "Blissey", "not used"),
    ],
)
def test_a_client_plays_the_team_that_it_sent_before_the_match(
    own, connect_url, own_teams, sent, species, popup
):
    set_rules(own, own_teams=own_teams)
    with (
        lane_running() as until,
        Bot(connect_url, format="gen9ou", teams=sent) as bot,
    ):
        until(all_finished)
    assert teams_of("mine") == [[species]] * 2
    assert popup in " ".join(bot.lines("|popup|"))


@pytest.mark.stack
def test_connect_passes_on_the_team_that_its_agent_chooses(connect_url, serve):
    command = [*COMMAND, "connect", serve(hello={"team": FURRET}).url, connect_url]
    with lane_running() as until, running(command, signal.SIGINT, env=environment()):
        until(all_finished)
    assert teams_of("mine") == [["Furret"]] * 2
