"""Where we make the calls, no call is made that could pass the dollar cap."""

import json

import pytest

from pokeladder.battle.play.log import parse_log
from pokeladder.ladder.agents import registration
from pokeladder.ladder.models import Agent, Backend, Game, Match, Wait
from pokeladder.ladder.reports.standings import standings
from pokeladder.ladder.scheduling.budget import spent
from pokeladder.ladder.scheduling.reserving import Reservation
from pokeladder.ladder.unrated import situations
from pokeladder.worker.queue.claims import claim
from pokeladder.worker.queue.waits import LONGEST_WAIT_SECONDS, count_waits
from tests.support.lanes import all_finished, enter_model, fresh, lane_running, set_rules
from tests.support.processes import pokeladder
from tests.support.providers import KEY

with_workers = pytest.mark.django_db(transaction=True)

# The provider's replies have 100 tokens.
A_CENT_A_CALL = {"input_price": 0, "output_price": 100, "max_tokens": 100}


def row(entrant):
    return next(row for row in standings(fresh(entrant.ladder)) if row.id == entrant.pk)


@with_workers
def test_no_match_begins_that_is_unlikely_to_fit(ladder, provider, owner, client):
    server = provider()
    model = server.spec(**A_CENT_A_CALL), KEY
    agent = registration.register("cents", [ladder], owner=owner, model=model, dollar_cap=0.1)
    with lane_running() as until:
        until(agent.entrants.exists)
    entrant = agent.entrants.get()
    assert (claim("waiting", 9), row(entrant).stopped) == ([], "dollar_cap")
    assert (len(server.calls), spent(fresh(agent))) == (1, pytest.approx(0.01))
    client.force_login(owner)
    page = client.get("/agents/").text
    assert "needs $1.31 to be free" in page and "$0.01" in page and "Checked" not in page
    registration.change(agent, {"dollar_cap": 1.32})
    assert len(claim("waiting", 9)) == 1


@pytest.mark.stack
@with_workers
@pytest.mark.parametrize("harness", ["plain", "trainer"])
def test_games_on_two_workers_stop_at_the_cap_and_go_on_under_a_higher(ladder, provider, harness):
    set_rules(ladder, turn_cap=4, game_cap=0)
    server = provider(hosted_as="openai")
    quick = {"without": "rank, simulate"} if harness == "trainer" else {}
    spec = server.spec(provider="openai", harness=harness, **A_CENT_A_CALL, **quick)
    entrant = enter_model(ladder, "cents", spec, matches=4, dollar_cap=0.1)
    Match.objects.update(begun=True)
    with lane_running(), lane_running() as until:
        until(lambda: len(server.calls) >= 10 and row(entrant).stopped == "dollar_cap")
        assert (len(server.calls), spent(fresh(entrant.agent))) == (10, pytest.approx(0.1))
        assert row(entrant).held and fresh(entrant.agent).status == "ready"
        registration.change(entrant.agent, {"dollar_cap": 10})
        until(all_finished)
    assert (row(entrant).games, row(entrant).autopilot_rate) == (8, 0)
    assert spent(fresh(entrant.agent)) == pytest.approx(0.01 * len(server.calls))
    assert fresh(entrant.agent).reserved_usd == pytest.approx(0)


@with_workers
def test_a_match_that_the_cap_stops_is_forfeited_after_a_day(ladder, provider, client):
    server = provider()
    entrant = enter_model(
        ladder, "cents", server.spec(**A_CENT_A_CALL), matches=1, dollar_cap=0.025
    )
    with lane_running() as until:
        until(Wait.objects.exists)
        assert "waits for a higher cap" in client.get(entrant.get_absolute_url()).text
        Wait.objects.update(seconds=LONGEST_WAIT_SECONDS)
        count_waits()
        until(all_finished)
    assert (len(server.calls), fresh(entrant).losses) == (2, 2)
    assert {parse_log(game.log_json).end for game in Game.objects.all()} == {"forfeit"}


def test_two_decisions_cannot_set_the_same_money_aside(ladder, provider):
    entrant = enter_model(ladder, "cents", provider().spec(**A_CENT_A_CALL), dollar_cap=0.04)
    taken = [Reservation(entrant.agent_id, [entrant.backend]) for _ in range(3)]
    for reservation in taken:
        reservation.take()
    assert [one.hold.left for one in taken] == pytest.approx([0.03, 0.01, 0])
    for reservation in taken:
        reservation.give_back()
    assert fresh(entrant.agent).reserved_usd == pytest.approx(0)


@pytest.mark.stack
@with_workers
def test_neither_a_check_nor_a_run_of_the_situations_passes_the_cap(ladder, provider):
    server = provider()
    model = server.spec(**A_CENT_A_CALL), KEY
    agent = registration.register("cents", [ladder], model=model, dollar_cap=0.005, game_cap=0)
    with lane_running() as until:
        until(lambda: fresh(agent).status == "failed_check")
        assert not server.calls and "Raise the cap" in fresh(agent).findings[0]["message"]
        registration.change(agent, {"dollar_cap": 0.045})
        until(agent.entrants.exists)
        run = situations.start(agent.entrants.get(), "shown")
        until(lambda: fresh(run).state == "stopped")
    assert (len(server.calls), fresh(run).problem) == (4, situations.CAP_IS_SPENT)


def test_a_run_needs_a_cap_that_still_has_room(ladder, provider):
    entrant = enter_model(ladder, "unknown", provider().spec(), game_cap=0)
    assert "reached its game cap" in situations.obstacle(entrant)
    Agent.objects.filter(name="unknown").update(game_cap=None, checks_usd=0.01)
    assert "Set a dollar cap" in situations.obstacle(entrant)


def test_a_new_price_is_not_reckoned_by_the_old_calls(ladder, provider):
    server = provider()
    agent = enter_model(ladder, "cents", server.spec(**A_CENT_A_CALL)).agent
    Backend.objects.update(dearest_call_usd=0.01, worst_call_usd=0.01)
    registration.change(agent, {}, model=(server.spec(**A_CENT_A_CALL | {"output_price": 1}), KEY))
    assert Backend.objects.values_list("dearest_call_usd", "worst_call_usd").get() == (0, 0.0001)


@pytest.mark.stack
def test_register_keeps_a_cap_and_clears_it(provider, tmp_path):
    server, file = provider(), tmp_path / "cents.toml"
    settings = {"base_url": f"{server.url}v1", "model": "cents", **A_CENT_A_CALL}
    file.write_text("".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items()))

    def register(*flags):
        return pokeladder("register", "cents", file, *flags, env={"POKELADDER_HOME": tmp_path})

    assert register("--dollar-cap", 0.015).returncode == 0
    assert "Raise the cap" in register().stderr and len(server.calls) == 1
    assert register("--dollar-cap", "none").returncode == register().returncode == 0
