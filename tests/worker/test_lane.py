"""The claim loop with real endpoints, a real simulator and a real database."""

import asyncio
import json
import os
import signal
import threading
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from pokeladder.battle.play.log import parse_log
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.setup import prepare_alone
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.bots.remote.address_guard import Guard
from pokeladder.bots.remote.checkup import Checkup
from pokeladder.ladder.agents import lifecycle, registration
from pokeladder.ladder.models import Agent, Game, JournalEntry, Ladder, Match, Wait
from pokeladder.ladder.reports.bundle import stream_bundle
from pokeladder.ladder.reports.standings import standings
from pokeladder.ladder.scheduling.budget import GAMES_WITHOUT_A_CAP, spent
from pokeladder.ladder.scheduling.placement import create_ladder
from pokeladder.worker.queue import claims, waits
from pokeladder.worker.queue.leases import Lease
from pokeladder.worker.queue.waits import LONGEST_WAIT_SECONDS
from tests.support.cast import HANG_UP, Raw, after, first_action, in_turn
from tests.support.lanes import all_finished, enter, fresh, lane_running, set_rules
from tests.support.processes import pokeladder

# Workers use the database from another thread.
pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def short_games(ladder):
    set_rules(ladder, turn_cap=8)


def logs():
    return [parse_log(game.log_json) for game in Game.objects.order_by("number")]


def row(ladder, name):
    return next(row for row in standings(fresh(ladder)) if row.name == name)


@pytest.mark.stack
def test_a_registered_endpoint_is_checked_placed_and_rated(ladder, serve):
    usage = {"input_tokens": 90, "output_tokens": 10, "cost_usd": 0.01}
    server = serve(hello={"version": "v1"}, decide=lambda m: first_action(m, usage=usage))
    agent = registration.register("agent", [ladder], url=server.url)
    with lane_running(uncapped=GAMES_WITHOUT_A_CAP) as until:
        until(lambda: agent.entrants.exists() and row(ladder, "agent").stopped)
    standing, matches = row(ladder, "agent"), 20
    paid = len([m for m in server.received("decide") if not m["game_id"].startswith("check")])
    assert (standing.version, standing.games, standing.rank) == ("v1", 2 * matches, 1)
    assert standing.low < standing.rating < standing.high
    assert standing.cost_per_game_usd == pytest.approx(0.01 * paid / standing.games)
    assert standing.tokens_per_game == pytest.approx(100 * paid / standing.games)
    assert (standing.cost_source, standing.autopilot_rate) == ("self-reported", 0)
    assert len(server.received("hello")) == 1 + matches
    assert len(server.received("end")) == 1 + 2 * matches
    deals = set(Match.objects.values_list("deal"))
    assert len({tuple(log.input_log[1:3]) for log in logs()}) == len(deals) >= 7
    assert not JournalEntry.objects.exists()
    assert spent(fresh(agent)) == pytest.approx(0.01 * len(server.received("decide")))
    assert standing.stopped == "no_cap"


@pytest.mark.stack
def test_two_endpoints_play_each_other_after_placement_within_their_caps(ladder, serve):
    set_rules(ladder, turn_cap=3)
    free = serve(decide=lambda message: first_action(message, usage={"cost_usd": 0}))
    # Only moves are charged for, so that every match costs the same.
    paid = serve(decide=lambda m: first_action(m, usage={"cost_usd": (m["phase"] == "move") / 100}))
    one = enter(ladder, "free", free, matches=2, game_cap=16)
    other = enter(ladder, "paid", paid, matches=2, dollar_cap=0.35)
    ladder.matches.create(first=one, second=other, deal=9, lane="waiting")
    with lane_running() as until:
        until(lambda: all(row(ladder, name).stopped for name in ("free", "paid")))
    assert (row(ladder, "free").stopped, fresh(one).games) == ("agent_game_cap", 16)
    assert row(ladder, "paid").stopped == "dollar_cap"
    moves = [message for message in paid.received("decide") if message["phase"] == "move"]
    assert 0.25 < spent(other.agent) == pytest.approx(0.01 * len(moves))
    assert round(spent(other.agent), 9) <= 0.35
    assert {"free", "paid"} in [{player.name for player in log.players} for log in logs()]


@pytest.mark.parametrize("guard", [None, Guard()], ids=["bad answers", "a refused address"])
def test_an_endpoint_that_fails_its_check_plays_nothing(ladder, serve, guard):
    agent = registration.register("agent", [ladder], url=serve(decide={"action": "fight"}).url)
    with lane_running(guard=guard) as until:
        until(lambda: fresh(agent).status == Agent.Status.FAILED_CHECK)
    told = "not a public address" if guard else "'fight' is not the id of a legal action"
    assert told in fresh(agent).findings[-1]["message"]
    assert not Match.objects.exists()


@pytest.mark.stack
def test_a_silent_endpoint_stalls_nobody_else(ladder, serve):
    released = threading.Event()
    silent = serve(decide=lambda message: released.wait() and first_action(message))
    enter(ladder, "silent", silent, matches=6)
    with lane_running() as until:
        until(lambda: len(silent.received("decide")) == 4)
        healthy = enter(ladder, "healthy", serve(), matches=3)
        until(lambda: fresh(healthy).games == 6)
    released.set()
    assert len(silent.received("decide")) == 4
    assert row(ladder, "healthy").autopilot_rate == 0
    assert not Match.objects.filter(state=Match.State.RUNNING).exists()
    assert not Match.objects.filter(failures_in_a_row__gt=0).exists()


# The deadline also bounds connecting, so a very short one makes a busy machine look unreachable.
@pytest.mark.parametrize(
    ("decide", "deadline"), [(after(5), 1), (Raw(b"\0\xff"), 60)], ids=["slow", "rubbish"]
)
def test_two_forfeits_are_rated_losses_and_pause_the_entrant(ladder, serve, decide, deadline):
    set_rules(ladder, deadline_seconds=deadline)
    entrant = enter(ladder, "broken", serve(decide=decide), games_at_once=1)
    with lane_running() as until:
        until(lambda: fresh(entrant).paused)
    assert (fresh(entrant).losses, row(ladder, "broken").autopilot_rate) == (2, 1)
    assert [log.end for log in logs()] == ["forfeit", "forfeit"]
    assert fresh(entrant).last_fault
    assert Match.objects.filter(begun=True).count() == 1


def going_down(server, answers):
    def go_down(message):
        server.hello = HANG_UP
        return HANG_UP

    server.decide = in_turn(*[first_action] * answers, go_down)


def test_games_wait_for_an_endpoint_that_is_down_and_resume_when_it_is_back(ladder, serve):
    server = serve()
    going_down(server, answers=3)
    entrant = enter(ladder, "laptop", server, matches=2, games_at_once=1)
    with lane_running() as until:
        until(Wait.objects.exists)
        assert fresh(entrant.agent).status == Agent.Status.UNREACHABLE
        server.hello = {}
        until(all_finished)
    ((game_id, wait),) = [(log.game_id, wait) for log in logs() for wait in log.waits]
    assert (game_id, wait.side) == (server.received("decide")[0]["game_id"], "p1")
    assert wait.seconds > 0
    assert row(ladder, "laptop").autopilot_rate == 0
    questions = [message["decision_id"] for message in server.received("decide")]
    assert len(questions) == len(set(questions)) + 1


def test_waiting_games_resume_even_after_a_check_that_failed_meanwhile(ladder, serve, monkeypatch):
    monkeypatch.setattr(waits, "KNOCK_AFTER", timedelta(0))
    server = serve()
    going_down(server, answers=3)
    entrant = enter(ladder, "laptop", server, matches=1)
    with lane_running() as until:
        until(Wait.objects.exists)
        lifecycle.request_check(entrant.agent)
        until(lambda: fresh(entrant.agent).status == Agent.Status.FAILED_CHECK)
        server.hello = {}
        until(all_finished)
    assert not any(log.forfeits for log in logs())


@pytest.mark.stack
def test_a_broken_off_decision_keeps_its_cost(ladder, serve):
    def go_down(message):
        server.hello = in_turn(HANG_UP, then={})
        return Raw(status=503)

    paid = {"action": "run", "usage": {"cost_usd": 1}}
    server = serve(decide=in_turn(paid, go_down, paid, go_down))
    entrant = enter(ladder, "agent", server, matches=1)
    with lane_running() as until:
        until(all_finished)
    assert (fresh(entrant).cost_usd, spent(entrant.agent), fresh(entrant).autopilots) == (2, 2, 0)
    assert len(logs()[0].waits) == 2


def test_a_url_that_the_client_chokes_on_cannot_void_a_match(ladder, serve):
    server = serve()
    entrant = enter(ladder, "agent", server, matches=1)
    Match.objects.update(begun=True)
    Agent.objects.filter(pk=entrant.agent_id).update(url=server.url.replace("//", "//a%3Ab:c@"))
    with lane_running() as until:
        until(Wait.objects.exists)
    assert Match.objects.get().failures_in_a_row == 0


@pytest.mark.stack
def test_a_doubles_ladder_deals_from_its_pool_and_its_bundle_verifies(ladder, serve, tmp_path):
    setup = asyncio.run(prepare_alone(Rules("gen9championsvgc2026regmb", open_sheets=True), []))
    create_ladder(vgc := Ladder(slug="vgc", name="VGC"), setup)
    Match.objects.all().delete()
    server = serve()
    enter(vgc, "agent", server, matches=4)
    with lane_running() as until:
        until(all_finished)
    teams = {json.loads(log.input_log[1][11:])["team"] for log in logs()}
    assert teams <= {team.packed for team in setup.pool}
    assert server.received("decide")[0]["state"]["seats"][1]["bench"][0]["moves"]
    (tmp_path / "vgc.zip").write_bytes(b"".join(stream_bundle(fresh(vgc))))
    assert (
        pokeladder("verify", tmp_path).stdout
        == "8 games replayed exactly, and 5 ratings refitted exactly.\n"
    )


def test_a_match_that_waited_a_day_is_forfeited_and_unbegun_ones_are_not(ladder, serve):
    server = serve()
    going_down(server, answers=3)
    entrant = enter(ladder, "gone", server, games_at_once=1)
    with lane_running() as until:
        until(Wait.objects.exists)
        Wait.objects.update(seconds=LONGEST_WAIT_SECONDS)
        until(lambda: fresh(entrant).games)
    assert [(log.end, log.forfeits[0].cause) for log in logs()] == [("forfeit", "unreachable")] * 2
    assert logs()[0].turns > 1 and logs()[0].waits[0].seconds >= LONGEST_WAIT_SECONDS
    assert (fresh(entrant).losses, fresh(entrant).games) == (2, 2)


def test_a_new_version_is_a_new_entrant(ladder, serve):
    old = enter(ladder, "agent", serve(hello={"version": "2"}), version="1")
    with lane_running() as until:
        until(Game.objects.filter(number__isnull=False).exists)
    assert (fresh(old).superseded, fresh(old).games) == (True, 0)
    assert {p.version for log in logs() for p in log.players if p.name == "agent"} == {"2"}


def test_new_versions_are_limited_and_an_old_one_may_return(ladder):
    agent = enter(ladder, "agent", version="0").agent
    for version in "123456":
        lifecycle.record_hello(agent.pk, version)
    assert (fresh(agent).status, agent.entrants.count()) == (Agent.Status.TOO_MANY_VERSIONS, 5)
    lifecycle.record_hello(agent.pk, "1")
    assert fresh(agent).status == Agent.Status.READY
    assert agent.entrants.get(superseded=False).version == "1"


@pytest.mark.stack
def test_a_killed_simulator_costs_the_agent_nothing(ladder, serve, monkeypatch):
    simulators, start = [], Simulator.start

    async def remembered(engine):
        simulators.append(await start(engine))
        return simulators[-1]

    def kill_the_simulator(message):
        os.kill(simulators[0].pid, signal.SIGKILL)
        return first_action(message)

    monkeypatch.setattr(Simulator, "start", remembered)
    server = serve(decide=in_turn(first_action, first_action, kill_the_simulator))
    enter(ladder, "agent", server, matches=1)
    with lane_running(simulators=Simulator) as until:
        until(all_finished)
    questions = [message["decision_id"] for message in server.received("decide")]
    assert len(questions) == len(set(questions))
    assert (Match.objects.get().attempt, row(ladder, "agent").autopilot_rate) == (2, 0)


def test_a_game_stays_secret_until_its_match_has_ended(ladder, serve, client):
    released = threading.Event()

    def stall_in_the_second_game(message):
        return (message["side"] == "p1" or released.wait()) and first_action(message)

    entrant = enter(ladder, "agent", serve(decide=stall_in_the_second_game), matches=1)
    with lane_running() as until:
        game = until(Game.objects.first)
        assert client.get(f"/api/v1/games/{game.id}/log").status_code == 404
        assert client.get(f"/api/v1/ladders/{ladder.slug}/games").json()["items"] == []
        assert game.id not in client.get(entrant.get_absolute_url()).text
        released.set()
        until(all_finished)
    assert client.get(f"/api/v1/games/{game.id}/log").json()["game_id"] == game.id


def test_a_lane_that_stops_keeps_the_answer_on_its_way_and_asks_no_more(ladder, serve):
    server = serve(decide=in_turn(first_action, after(1)))
    enter(ladder, "agent", server, matches=1)
    with lane_running() as until:
        until(lambda: len(server.received("decide")) == 2)
    assert (JournalEntry.objects.count(), len(server.received("decide"))) == (2, 2)
    assert Match.objects.values_list("state", "failures_in_a_row").get() == ("queued", 0)
    with lane_running() as until:
        until(all_finished)
    questions = [message["decision_id"] for message in server.received("decide")]
    assert len(questions) == len(set(questions))


def test_an_answer_waits_for_a_database_that_is_away(ladder, serve, monkeypatch):
    outages = [OperationalError("the database system is starting up")]

    real = Lease.keep

    def keep(*arguments, **changes):
        if outages:
            raise outages.pop()
        return real(*arguments, **changes)

    monkeypatch.setattr(Lease, "keep", keep)
    server = serve(decide=lambda message: first_action(message, usage={"cost_usd": 1}))
    entrant = enter(ladder, "agent", server, matches=1)
    with lane_running() as until:
        until(all_finished)
    assert (outages, Match.objects.get().attempt) == ([], 1)
    assert fresh(entrant).spent_usd == fresh(entrant).cost_usd == len(server.received("decide"))


@pytest.mark.stack
def test_a_sealed_ladder_deals_every_game_afresh_and_says_so(ladder, client, tmp_path):
    open_fingerprint = fresh(ladder).rules.fingerprint
    set_rules(ladder, sealed=True, game_cap=0)
    for name in "ab":
        enter(ladder, name, bot="poke_env:MaxBasePowerPlayer", matches=2)
    with lane_running(Match.Lane.COMPUTING) as until:
        until(all_finished)
    dice = {log.input_log[0] for log in logs()}
    teams = {json.loads(line[11:])["team"] for log in logs() for line in log.input_log[1:3]}
    assert (len(dice), len(teams)) == (8, 16)
    assert logs()[0].rules.sealed and logs()[0].fingerprint != open_fingerprint
    page = client.get(ladder.get_absolute_url()).text
    assert "is sealed" in page and "runs on trust" not in page
    (tmp_path / "sealed.zip").write_bytes(b"".join(stream_bundle(fresh(ladder))))
    assert pokeladder("verify", tmp_path).stdout.startswith("8 games replayed exactly")


def test_an_answer_is_kept_though_its_lease_ran_out_if_nobody_has_taken_over(ladder, serve):
    def lapse(message):
        Match.objects.update(held_until=timezone.now() - timedelta(seconds=1))
        claims.recover_expired_leases()
        connection.close()
        return first_action(message)

    server = serve(decide=in_turn(first_action, lapse))
    enter(ladder, "agent", server, matches=1)
    with lane_running() as until:
        until(all_finished)
    questions = [message["decision_id"] for message in server.received("decide")]
    assert (len(questions), Match.objects.get().attempt) == (len(set(questions)), 2)


def test_a_late_check_does_not_overturn_another_workers_verdict(ladder, serve):
    def overtaken(message):
        lifecycle.record_checkup(agent.pk, agent.url, Checkup([]))
        Match.objects.all().delete()
        connection.close()
        return Raw(status=500)

    agent = registration.register("agent", [ladder], url=serve(hello=overtaken).url)
    with lane_running() as until:
        until(agent.entrants.exists)
    assert fresh(agent).status == Agent.Status.READY
