"""Sets on a ladder: through stops and the gateway, to its totals, pages and bundle."""

import io
import json
import signal
import subprocess
import sys
import threading
import zipfile
from contextlib import ExitStack

import pytest

from pokeladder.files.archives import read_logs
from pokeladder.ladder.agents import inbound
from pokeladder.ladder.models import Agent, Entrant, Game, JournalEntry, Match, Wait
from pokeladder.ladder.reports.bundle import stream_bundle
from pokeladder.ladder.scheduling.budget import allowances
from pokeladder.server.gateway import service
from pokeladder.server.web_server import WebServer
from tests.support.cast import Raw
from tests.support.clients import HANG_UP, Bot, in_turn
from tests.support.lanes import all_finished, enter, fresh, lane_running, set_rules
from tests.support.processes import COMMAND, ROOT, environment, running
from tests.support.sets import BO3, counting, open_bo3_ladder

pytestmark = pytest.mark.django_db(transaction=True)


def logs():
    return [json.loads(log) for game in Game.objects.order_by("id") for log in game.logs_json]


def problems(folder):
    return [entry.problem for entry in read_logs(folder) if entry.problem]


@pytest.mark.stack
def test_a_set_is_one_result_in_the_totals_the_pages_and_the_bundle(serve, client, tmp_path):
    def decide(message):
        # It forfeits the first game of each set, and the others reach the turn cap.
        return Raw(b"?") if message["set"]["game"] == 1 else counting(message)

    ladder = open_bo3_ladder(turn_cap=3)
    entrant = enter(ladder, "agent", serve(decide=decide), matches=1)
    set_rules(ladder, anchor=Match.objects.get().second)
    with lane_running() as wait:
        wait(all_finished)
    entrant, first = fresh(entrant), Game.objects.get(number=1)
    assert (entrant.losses, entrant.games, fresh(ladder).games, len(logs())) == (2, 2, 2, 6)
    assert (first.winner, first.set_winners, entrant.paused) == ("p2", "2--", False)
    assert entrant.cost_usd == pytest.approx(entrant.spent_usd)

    assert "2 sets rated" in client.get(ladder.get_absolute_url()).text
    assert f"/games/{first.id}-2/" in client.get(entrant.get_absolute_url()).text
    assert entrant.autopilot_turns.first().played_in == f"{first.id}-1"
    replay = client.get(f"/games/{first.id}-1/").text
    assert "failed to answer three times" in replay
    assert "random won the set, 1\u20130." in replay
    assert all(f'"/games/{first.id}-{game}/"' in replay for game in (2, 3))
    assert client.get(f"/games/{first.id}-4/").status_code == 404
    listed = client.get("/api/v1/ladders/bo3/games").json()["items"][1]
    assert [client.get(url).json() for url in listed["log_urls"]] == logs()[:3]

    zipfile.ZipFile(io.BytesIO(b"".join(stream_bundle(fresh(ladder))))).extractall(tmp_path)
    assert (tmp_path / "results.csv").read_text().count("\n") == 3
    assert (problems(tmp_path), list(read_logs(tmp_path))[-1].ratings) == ([], 2)
    games = (tmp_path / "games.jsonl").read_text().splitlines()
    for left_out in range(len(games)):
        (tmp_path / "games.jsonl").write_text("\n".join(games[:left_out] + games[left_out + 1 :]))
        assert problems(tmp_path)


@pytest.mark.stack
@pytest.mark.parametrize("when", ["end", "decide"])
def test_a_worker_that_stops_between_games_or_in_one_loses_no_memory(serve, monkeypatch, when):
    monkeypatch.setattr("pokeladder.worker.lane.DRAIN_SECONDS", 0)
    has_come, may_go_on = threading.Event(), threading.Event()

    def answer(message):
        if (message["type"], message["set"]["game"]) == (when, 2) and message.get("turn") != 0:
            has_come.set()
            may_go_on.wait()
        return counting(message) if message["type"] == "decide" else {}

    server = serve(decide=answer, end=answer)
    entrant = enter(open_bo3_ladder(turn_cap=3), "agent", server, matches=1)
    with lane_running() as wait:
        wait(has_come.is_set)
    assert (Game.objects.count(), JournalEntry.objects.count() > 3) == (0, True)
    may_go_on.set()
    with lane_running() as wait:
        wait(all_finished)
    # Only a decision that was in flight is put again, and under the same id.
    asked = {message["decision_id"]: message for message in server.received("decide")}
    assert len(server.received("decide")) == len(asked) + (when == "decide")
    for set_id in Game.objects.values_list("id", flat=True):
        memories = [m["memory"] or 0 for m in asked.values() if m["set"]["id"] == set_id]
        assert memories == list(range(len(memories)))
    assert fresh(entrant).spent_usd == pytest.approx(0.01 * len(asked))


def test_an_owners_caps_leave_room_for_six_games(serve):
    entrant = enter(open_bo3_ladder(), "agent", serve(), matches=1)

    def matches_left(**caps):
        Agent.objects.filter(name="agent").update(**{"game_cap": None, "dollar_cap": None} | caps)
        return allowances(Agent.objects.all())[entrant.agent_id].matches_left(entrant.pk)

    assert [matches_left(game_cap=cap) for cap in (5, 6, 12)] == [0, 1, 2]
    # One match of four games, at a dollar each.
    Entrant.objects.filter(pk=entrant.pk).update(wins=2, later_games=2, spent_usd=4)
    assert [matches_left(game_cap=cap) for cap in (9, 10)] == [0, 1]
    assert [matches_left(dollar_cap=cap) for cap in (9.5, 10)] == [0, 1]


def test_a_ladder_of_the_second_release_goes_on_playing_single_games(serve):
    server, ladder = serve(), open_bo3_ladder(turn_cap=2, best_of=None)
    enter(ladder, "agent", server, matches=1)
    with lane_running() as wait:
        wait(all_finished)
    assert [log["game_id"][16:] for log in logs()] == ["-1", "-2"]
    assert not [each for each in (*logs(), *server.messages) if "set" in each]
    assert "best_of" not in logs()[0]["rules"]


@pytest.mark.stack
def test_a_hosted_baseline_plays_sets_with_own_teams(tmp_path):
    ladder = open_bo3_ladder(turn_cap=3, own_teams=True)
    entrant = enter(ladder, "stock", bot="poke_env:RandomPlayer", matches=2)
    with lane_running(Match.Lane.COMPUTING) as wait:
        wait(all_finished)
    assert (len(logs()), sources()) == (12, {"agent"})
    assert sum(record.draws for record in entrant.team_records.all()) == 4
    zipfile.ZipFile(io.BytesIO(b"".join(stream_bundle(fresh(ladder))))).extractall(tmp_path)
    assert problems(tmp_path) == []


@pytest.fixture
def enter_inbound(monkeypatch):
    monkeypatch.setattr(service, "LOOK_SECONDS", 0.1)
    monkeypatch.setattr("pokeladder.worker.lane.DRAIN_SECONDS", 0)
    with ExitStack() as stack:

        def start(**rules):
            ladder = open_bo3_ladder(turn_cap=3, **rules)
            stack.callback((server := WebServer("127.0.0.1", 0)).drain)
            entrant = enter(ladder, "visitor", matches=1, games_at_once=1, is_inbound=True)
            return inbound.issue_url(entrant.agent, server.url)

        yield start


class SetBot(Bot):
    """Searches once for each set, and calls `between` before it says that it is ready."""

    def __init__(self, url, *choices, between=lambda: None, **options):
        super().__init__(url, in_turn(*choices, then="/choose default"), format=BO3, **options)
        self.between = between

    def play(self, set_room):
        assert set_room.startswith(f"game-bestof3-{BO3}-")
        while True:
            head, _, text = self.receive().partition("\n")
            if text.startswith("|request|"):
                if not self.answer(head[1:], json.loads(text[9:])):
                    return False
            elif text.startswith("|uhtml|bestof|"):
                assert f'href="/{set_room}"' in text
            elif head == f">{set_room}" and "confirmready" in text:
                self.between()
                self.send(f"{set_room}|/confirmready")
            elif head == f">{set_room}" and text.startswith(("|win|", "|tie")):
                self.results.append(text)
                return True


def sources():
    return {d["source"] for log in logs() for d in log["decisions"]} - {"forced"}


@pytest.mark.stack
def test_a_client_keeps_its_sets_room_when_the_worker_goes_between_games(enter_inbound):
    is_between, may_go_on = threading.Event(), threading.Event()

    def between():
        is_between.set()
        may_go_on.wait()

    with SetBot(enter_inbound(), "/forfeit", between=between, games=2) as bot:
        with lane_running() as wait:
            wait(is_between.is_set)
        may_go_on.set()
        with lane_running() as wait:
            wait(lambda: all_finished() and not bot.is_alive())
    assert (bot.results, len(bot.lines("|init|"))) == (["|win|Rival", "|tie"], 2 + 6)
    assert (logs()[0]["forfeits"][0]["cause"], sources()) == ("resigned", {"agent"})
    assert not Wait.objects.exists()


@pytest.mark.stack
def test_another_client_takes_a_set_up_at_its_score(enter_inbound):
    url = enter_inbound()
    with lane_running() as wait:
        with SetBot(url, "/forfeit", HANG_UP):
            wait(Wait.objects.exists)
        with SetBot(url, games=2) as bot:
            wait(lambda: all_finished() and not bot.is_alive())
    assert bot.lines("|html|")[:2] == ["|html|<h2>Game 2</h2>", "|html|Ash 0, Rival 1"]
    assert (bot.results, sources()) == (["|win|Rival", "|tie"], {"agent"})


@pytest.mark.stack
@pytest.mark.parametrize(("rules", "games"), [({}, 6), ({"best_of": None}, 2)])
def test_a_stock_poke_env_client_ladders_through_the_gateway(enter_inbound, rules, games):
    command = [sys.executable, "-m", "tests.support.sets", enter_inbound(**rules), "ladder", "2"]
    options = {"env": environment(), "cwd": ROOT, "stdout": subprocess.PIPE}
    with lane_running() as wait, running(command, signal.SIGKILL, **options) as client:
        wait(lambda: all_finished() and client.poll() is not None)
        assert client.stdout.read() == f"finished {games}, sheets True\n"
    assert sources() == {"agent"}


@pytest.mark.stack
@pytest.mark.parametrize("kind", ["endpoint", "client"])
def test_connect_relays_a_set_and_counts_it_once(enter_inbound, serve, kind):
    server = serve(decide=counting)
    client = f"showdown:{sys.executable} -m tests.support.sets {{url}} ladder 2"
    agent = server.url if kind == "endpoint" else client
    command = [*COMMAND, "connect", agent, enter_inbound(), "--json"]
    options = {"env": environment(), "cwd": ROOT, "stdout": subprocess.PIPE}
    with lane_running() as wait, running(command, signal.SIGINT, **options) as relay:
        wait(all_finished)
        relay.send_signal(signal.SIGINT)
        assert json.loads(relay.communicate()[0])["games"] == 2
    assert (len(logs()), sources()) == (6, {"agent"})
    if kind == "endpoint":
        third = next(m for m in server.received("decide") if m["set"]["game"] == 3)
        assert (third["set"]["draws"], third["memory"] > 3) == (2, True)
        assert len(server.received("end")) == 6
