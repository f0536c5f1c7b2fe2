"""Inbound agents on the site: a real web server, a real lane, and real websockets."""

import json
import logging
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.core import serializers
from django.utils import timezone
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from pokeladder.ladder.agents import inbound
from pokeladder.ladder.models import Agent, Game, Gateway, JournalEntry, Match, Presence, Wait
from pokeladder.ladder.scheduling.progress import progress
from pokeladder.server.gateway import agents, service
from pokeladder.server.web_server import WebServer
from pokeladder.worker.queue.claims import claim
from pokeladder.worker.queue.waits import count_waits
from tests.support.cast import first_action
from tests.support.clients import HANG_UP, Bot, by_name, in_turn
from tests.support.lanes import all_finished, enter, fresh, lane_running, set_rules
from tests.support.owners import caller
from tests.support.processes import (
    COMMAND,
    ROOT,
    ask,
    environment,
    pokeladder,
    running,
    site,
    until,
)

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def web(ladder, monkeypatch):
    """Starts web processes' servers."""
    monkeypatch.setattr(service, "LOOK_SECONDS", 0.1)
    set_rules(ladder, turn_cap=4, game_cap=0)
    with ExitStack() as stack:

        def start():
            stack.callback((server := WebServer("127.0.0.1", 0)).drain)
            return server

        yield start


def enter_inbound(ladder, server, matches=1, name="visitor", **options):
    options = {"games_at_once": 1, "is_inbound": True} | options
    entrant = enter(ladder, name, matches=matches, **options)
    return entrant, inbound.issue_url(entrant.agent, server.url)


def logs():
    return [json.loads(game.log_json) for game in Game.objects.order_by("ended_at")]


def decisions(name="visitor"):
    return [
        decision
        for log in logs()
        for decision in log["decisions"]
        if decision["source"] != "forced"
        and {"side": decision["side"], "name": name}.items()
        <= log["players"][decision["side"] == "p2"].items()
    ]


def test_it_plays_only_while_it_is_there_and_ready(ladder, web):
    entrant, url = enter_inbound(ladder, web(), matches=2, games_at_once=4)
    assert claim(Match.Lane.WAITING, 4) == []
    with lane_running() as wait, Bot(url, games=2) as bot:
        wait(
            lambda: (
                not bot.is_alive() and fresh(entrant).games == 2 and not Presence.objects.exists()
            )
        )
    # It left after one whole match, and holds no other.
    assert list(Match.objects.order_by("-begun").values_list("begun", "state")) == [
        *((True, "finished"), (False, "queued"))
    ]
    assert (fresh(entrant.agent).status, Wait.objects.count()) == ("ready", 0)
    assert {d["source"] for d in decisions()} == {"agent"}


def test_a_client_that_hangs_up_dodges_nothing_and_gains_no_time(ladder, web):
    entrant, url = enter_inbound(ladder, web(), matches=2)
    with lane_running() as wait:
        with Bot(url, choose=in_turn("/move 2", HANG_UP)):
            wait(Wait.objects.exists)
        held = Match.objects.get(state="waiting")
        assert progress(ladder)[entrant.pk].held == 1
        Wait.objects.update(seconds=100)
        with Bot(url, choose=in_turn("/move 3"), games=2):
            wait(lambda: fresh(entrant).games == 2)
    first, broken_off = decisions()[:2]
    assert (first["action"], logs()[0]["match_id"]) == ("move 2", held.key)
    assert broken_off["latency_ms"] >= broken_off["excused_ms"] >= 100_000


def test_a_game_goes_on_in_its_room_and_on_its_clock_when_the_worker_goes(ladder, web, monkeypatch):
    monkeypatch.setattr("pokeladder.worker.lane.DRAIN_SECONDS", 0)
    thinking, may_answer = threading.Event(), threading.Event()

    def slowly(request):
        thinking.set()
        may_answer.wait()
        return "/move 2"

    # Another web process has the agent too, and is free.
    (_, url), other = enter_inbound(ladder, web()), web()
    with Bot(url, choose=in_turn(by_name, slowly)) as bot:
        with lane_running() as wait:
            wait(thinking.is_set)
        with Bot(inbound.issue_url(Agent.objects.get(name="visitor"), other.url)) as idle:
            until(lambda: Presence.objects.count() == 2)
            threading.Timer(0.5, may_answer.set).start()
            assert may_answer.wait()
            with lane_running() as wait:
                wait(all_finished)
    assert (len(bot.lines("|init|")), len(bot.requests), idle.requests) == (2, len(decisions()), [])
    assert (decisions()[1]["action"], Wait.objects.count()) == ("move 2", 0)
    assert decisions()[1]["latency_ms"] >= 500


def test_the_loss_of_a_gateway_is_on_nobodys_clock(ladder, web):
    first = web()
    entrant, url = enter_inbound(ladder, first)
    with lane_running() as wait:
        with Bot(url, choose=in_turn("/move 2", None)) as bot:
            wait(lambda: len(bot.requests) == 2)
            first.drain()
        wait(Wait.objects.exists)
        Wait.objects.update(seconds=0, counted_at=timezone.now() - timedelta(seconds=30))
        count_waits()
        assert (Wait.objects.get().seconds, JournalEntry.objects.count()) == (0, 1)
        with Bot(inbound.issue_url(entrant.agent, web().url)):
            wait(all_finished)
    assert decisions()[0]["action"] == "move 2"
    assert {(d["source"], d.get("excused_ms")) for d in decisions()} == {("agent", None)}


def test_a_rival_that_goes_away_does_not_keep_a_client(ladder, web, serve, monkeypatch):
    monkeypatch.setattr(agents, "LINGER_SECONDS", 0.1)
    entrant, url = enter_inbound(ladder, web(), matches=0)

    def vanish(request):
        rival.stop()
        return by_name(request)

    rival = serve()
    Match.objects.create(
        ladder=ladder,
        first=entrant,
        second=enter(ladder, "rival", rival, 0),
        deal=0,
        lane="waiting",
    )
    with lane_running() as wait, Bot(url, choose=in_turn(vanish)) as bot:
        wait(lambda: bot.results == ["|tie"] and Presence.objects.filter(is_free=True).exists())
        rival.start()
        wait(all_finished)
    assert {d["source"] for d in decisions()} == {"agent"}
    assert set(Wait.objects.values_list("entrant__agent__name", flat=True)) == {"rival"}


def test_resigning_loses_but_does_not_pause(ladder, web):
    def resign(request):
        bot.send(bot.frames[-1].partition("\n")[0][1:] + "|/forfeit")

    entrant, url = enter_inbound(ladder, web())
    with lane_running() as wait, Bot(url, choose=resign) as bot:
        wait(all_finished)
    assert (fresh(entrant).losses, fresh(entrant).paused) == (2, False)


def test_the_url_is_given_once_is_stored_nowhere_and_can_be_rotated(ladder, web, owner, caplog):
    caplog.set_level(logging.DEBUG, "aiohttp")
    caplog.set_level(logging.DEBUG, "uvicorn")
    port, call = urlsplit(web().url).port, caller(owner)
    made = call("POST", "agents", name="mine", inbound=True).json()
    path, here = urlsplit(made["connect_url"]).path, f"agents/{made['id']}"
    url, secret = f"ws://127.0.0.1:{port}{path}", path.split("/")[2]
    assert (made["status"], made["games_at_once"], made["connected"]) == ("ready", 1, False)
    assert secret not in call("GET", here).text + serializers.serialize("json", Agent.objects.all())
    assert ask(port, path)[0] == 426
    with Bot(url) as bot:
        until(lambda: call("GET", here).json()["connected"])
        rotated = urlsplit(call("POST", f"{here}/secret").json()["connect_url"]).path
        bot.join(30)
    assert "no longer valid" in bot.frames[-1]
    with pytest.raises(InvalidStatus, match="403"):
        connect(url, proxy=None)
    with Bot(f"ws://127.0.0.1:{port}{rotated}") as bot:
        call("DELETE", here)
        bot.join(30)
        assert not bot.is_alive()
    assert secret not in caplog.text


def test_an_agent_has_only_so_many_connections(ladder, web, monkeypatch):
    monkeypatch.setattr(agents, "SPARE_CONNECTIONS", 1)
    _, url = enter_inbound(ladder, web())
    with (
        connect(url, proxy=None),
        connect(url, proxy=None),
        pytest.raises(InvalidStatus, match="429"),
    ):
        connect(url, proxy=None)


def test_a_client_is_told_why_it_gets_no_game(ladder, web):
    entrant, url = enter_inbound(ladder, web())
    type(entrant).objects.filter(pk=entrant.pk).update(paused=True)
    with Bot(url) as bot:
        assert "Its owner has paused it" in until(lambda: bot.lines("|popup|"))[0]


def test_a_web_process_that_was_killed_is_forgotten(ladder, web):
    entrant, _ = enter_inbound(ladder, web())
    dead = Gateway.objects.create(
        address=Gateway.objects.get().address, until=timezone.now() + timedelta(1)
    )
    Presence.objects.create(gateway=dead, agent=entrant.agent, format=ladder.format, is_free=True)
    with lane_running() as wait:
        wait(lambda: not Presence.objects.exists())
    assert list(Match.objects.values_list("begun", "failures_in_a_row")) == [(False, 0)]


@pytest.mark.stack
def test_connect_relays_protocol_1_and_buys_no_answer_twice(ladder, web, serve):
    thinking, may_answer = threading.Event(), threading.Event()

    def decide(message):
        if len(endpoint.received("decide")) == 2:
            thinking.set()
            may_answer.wait()
        return first_action(message, memory=message["turn"], thought="hm", usage={"cost_usd": 0.01})

    first, endpoint = web(), serve(decide=decide, hello={"version": "v2"})
    entrant, url = enter_inbound(ladder, first)
    command = [*COMMAND, "connect", endpoint.url, url, "--json"]
    options = {"env": environment(), "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with lane_running() as wait, running(command, signal.SIGINT, **options) as relay:
        wait(thinking.is_set)
        first.drain()
        may_answer.set()
        again = WebServer("127.0.0.1", urlsplit(url).port)
        try:
            wait(all_finished)
            wait(lambda: "after 2 games" in relay.stderr.readline())
        finally:
            again.drain()
        relay.send_signal(signal.SIGINT)
        assert (json.loads(relay.stdout.read())["games"], relay.wait()) == (2, 0)
    asked = endpoint.received("decide")
    assert len({message["decision_id"] for message in asked}) == len(asked) == len(decisions())
    assert asked[1]["memory"] == 1
    assert "Turn 1" in asked[0]["text"]
    assert {(d["thought"], d["usage"]["cost_usd"]) for d in decisions()} == {("hm", 0.01)}
    assert fresh(entrant).version == "v2"
    assert (fresh(entrant).games, len(endpoint.received("end"))) == (2, 2)


@pytest.mark.stack
def test_from_up_to_rated_games_with_every_kind_of_agent(tmp_path):
    (tmp_path / "mine.py").write_text("def first(request): return request['actions'][0]['id']")
    client = f"{sys.executable} {ROOT}/benchmarks/stock_client.py"
    with site(tmp_path / "home") as up, ExitStack() as stack:

        def start(name, *command):
            entered = pokeladder("register", name, "inbound", "--game-cap", 4, "--json", env=up.env)
            url = json.loads(entered.stdout)["connect_url"]
            command = [part.replace("URL", url) for part in command]
            stack.enter_context(running(command, env=environment(), stdout=subprocess.DEVNULL))
            return url

        url = start("stock", *client.split(), "URL", "RandomPlayer", "gen9randombattle")
        start("python", *COMMAND, "connect", f"{tmp_path}/mine.py:first", "URL")
        relayed = f"showdown:{client} {{url}} RandomPlayer gen9randombattle --games 1"
        start("relayed", *COMMAND, "connect", relayed, "URL")
        assert url.startswith(up.url.replace("http", "ws"))
        names = ("stock", "python", "relayed")
        until(lambda: all(up.board()[name]["games"] == 4 for name in names), 300)
        assert [up.board()[name]["autopilot_rate"] for name in names] == [0, 0, 0]
        assert (
            url
            == json.loads(pokeladder("register", "stock", "inbound", "--json", env=up.env).stdout)[
                "connect_url"
            ]
        )
        pokeladder("register", "stock", "inbound", "--rotate", env=up.env)
        refused = pokeladder("connect", "random", url)
        assert (refused.returncode, "rotated" in refused.stderr) == (1, True)
