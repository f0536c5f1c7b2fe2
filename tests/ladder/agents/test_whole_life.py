"""An agent is renamed, paused, checked again and deleted, and no loss is dodged by it."""

import re
import threading
from datetime import timedelta

import pytest
from django.core import serializers
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.agent import Unreachable
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.setup import Setup
from pokeladder.bots.models.spec import parse_spec
from pokeladder.bots.remote.checkup import Checkup, Finding
from pokeladder.ladder.agents import closing, lifecycle, registration
from pokeladder.ladder.agents.keys import unseal
from pokeladder.ladder.models import Agent, Backend, Entrant, Ladder, Match, Token, Wait
from pokeladder.ladder.reports.bundle import stream_bundle
from pokeladder.ladder.scheduling import placement
from pokeladder.worker.queue.claims import claimable
from pokeladder.worker.queue.waits import count_waits
from tests.support.cast import first_action, in_turn
from tests.support.lanes import all_finished, enter, enter_model, fresh, lane_running, set_rules
from tests.support.owners import caller
from tests.support.processes import pokeladder
from tests.support.providers import KEY, sensible

with_workers = pytest.mark.django_db(transaction=True)
MODEL_FORM = {"provider": "openai", "model": "gpt-4o-mini", "harness": "plain", "games_at_once": 1}


@pytest.fixture
def call(ladder, owner):
    return caller(owner)


@pytest.fixture
def doubles(ladder, monkeypatch):
    monkeypatch.setattr(placement, "REFERENCE_MATCHES", 0)
    other = Ladder(slug="doubles", name="Doubles")
    placement.create_ladder(other, Setup(Rules(format="gen9randomdoublesbattle"), []))
    return other


@pytest.fixture
def on_both(ladder, doubles, owner):
    agent = registration.register("mine", [ladder, doubles], owner=owner, url="https://a.test/")
    lifecycle.record_checkup(agent.pk, agent.url, Checkup([], "1"))
    return agent


def playing():
    return set(claimable("waiting").values_list("ladder__slug", flat=True))


def test_a_pause_and_a_retirement_hold_for_every_version(on_both, call, doubles):
    paused, retired = on_both.entrants.order_by("ladder")
    lifecycle.record_hello(on_both.pk, "0")
    lifecycle.record_hello(on_both.pk, "1")
    call("POST", f"entrants/{paused.pk}/pause?reason=Over budget")
    call("POST", f"entrants/{retired.pk}/retire")
    for version in ("2", "0"):
        lifecycle.record_hello(on_both.pk, version)
        assert playing() == set()
    states = call("GET", f"agents/{on_both.pk}").json()["entrant_states"]
    now = next(state for state in states if not state["superseded"])
    assert (now["paused_by"], now["pause_reason"]) == ("owner", "Over budget")
    call("POST", f"entrants/{now['id']}/resume")
    lifecycle.record_hello(on_both.pk, "1")
    assert playing() == {"gen9randombattle"}


def test_resuming_on_one_ladder_leaves_the_other_paused(on_both, doubles, owner, client):
    client.force_login(owner)
    client.post(f"/agents/{on_both.pk}/pause/")
    client.post(f"/agents/{on_both.pk}/resume/", {"ladder": doubles.pk})
    assert playing() == {"doubles"}


def test_the_operators_pause_and_the_owners_are_lifted_apart(ladder, owner, call, admin_client):
    def act(action):
        chosen = {"_selected_action": current().pk, "reason": "Too slow"}
        admin_client.post("/admin/ladder/entrant/", chosen | {"action": action})

    def current():
        return agent.entrants.get(superseded=False)

    agent = enter(ladder, "mine", owner=owner).agent
    act("pause")
    lifecycle.record_hello(agent.pk, "2")
    page = admin_client.get(current().get_absolute_url()).text
    assert "The operator has paused it" in page and "Too slow" in page
    assert "only they can resume" in call("POST", f"entrants/{current().pk}/resume").text
    assert not playing()
    call("POST", f"entrants/{current().pk}/pause")
    act("resume")
    assert (current().paused_by, playing()) == ("owner", set())


def test_a_renamed_agent_keeps_its_record_and_its_old_name(
    ladder, owner, outsider, call, record, client
):
    entrant = record(enter(ladder, "before", owner=owner), [True])
    about = {"name": "after", "description": "<b>Search</b>", "link": "https://code.test/x"}
    assert about.items() <= call("PATCH", f"agents/{entrant.agent_id}", **about).json().items()
    page = client.get(entrant.get_absolute_url()).text
    assert all(s in page for s in ("Formerly before", "&lt;b&gt;Search", 'href="https://code.test'))
    assert client.get(f"/api/v1/ladders/{ladder.slug}/games?agent=before").json()["count"] == 2
    taken = caller(outsider)("POST", "agents", name="BEFORE", url="https://b.test/")
    assert "has played as" in taken.text
    assert call("PATCH", f"agents/{entrant.agent_id}", name="before").status_code == 200


@pytest.mark.stack
def test_a_bundle_verifies_after_a_rename_even_while_it_is_sent(ladder, record, tmp_path):
    entrant = record(enter(ladder, "first"), [True, False])
    registration.change(entrant.agent, {"name": "sécond"})
    record(entrant, [True])
    pieces = stream_bundle(fresh(ladder))
    start = next(pieces)
    registration.change(entrant.agent, {"name": "third"})
    (tmp_path / "all.zip").write_bytes(start + b"".join(pieces))
    done = pokeladder("verify", tmp_path / "all.zip")
    assert done.returncode == 0, done.stdout + done.stderr


@with_workers
def test_a_new_ladder_is_checked_and_can_be_left_if_that_fails(ladder, doubles, owner, call, serve):
    def singles_only(message):
        return {"action": "?"} if "doubles" in message["format"] else first_action(message)

    agent = enter(ladder, "mine", serve(decide=singles_only), owner=owner, game_cap=0).agent
    path = f"agents/{agent.pk}"
    assert "Retire it there" in call("PATCH", path, ladders=["doubles"]).text
    call("PATCH", path, ladders=[ladder.slug, "doubles"])
    with lane_running() as until:
        until(lambda: fresh(agent).status == "failed_check")
    assert fresh(agent).findings[-1]["message"].startswith("Doubles: '?' is not")
    assert (agent.entrants.count(), fresh(agent).contact_at) == (1, None)
    assert call("PATCH", path, ladders=[ladder.slug]).json()["status"] == "checking"


@pytest.mark.stack
@with_workers
def test_a_check_is_made_again_when_its_server_comes_up(ladder, serve, provider):
    endpoint, model = serve(), provider()
    for server in (endpoint, model):
        server.stop()
    agents = [
        registration.register("endpoint", [ladder], url=endpoint.url, game_cap=0),
        registration.register("model", [ladder], model=(model.spec(), ""), game_cap=0),
    ]
    with lane_running() as until:
        until(lambda: {fresh(agent).status for agent in agents} == {"failed_check"})
        assert (
            f"base URL: the call went to {model.url}v1/" in fresh(agents[1]).findings[0]["message"]
        )
        for server in (endpoint, model):
            server.start()
        until(lambda: {fresh(agent).status for agent in agents} == {"ready"})


def test_checks_of_a_server_that_never_comes_up_end_after_a_day(ladder):
    agent = registration.register("agent", [ladder], url="https://a.test/")
    away = Checkup([Finding("hello", "failed", "Down.")], was_away=True)
    lifecycle.record_checkup(agent.pk, agent.url, away)
    assert fresh(agent).contact_at and fresh(agent).needs_a_check
    Agent.objects.update(status_since=timezone.now() - timedelta(hours=25))
    lifecycle.record_checkup(agent.pk, agent.url, away)
    assert fresh(agent).contact_at is None


@with_workers
def test_a_fault_is_shown_no_more_after_a_game_without_one(ladder, serve):
    set_rules(ladder, turn_cap=2, game_cap=0)
    entrant = enter(ladder, "mended", serve(), matches=1)
    Entrant.objects.update(last_fault="It was slow.")
    with lane_running() as until:
        until(all_finished)
    assert fresh(entrant).last_fault == ""


def held_at_the_second_call(reply):
    asked, released = threading.Event(), threading.Event()

    def hold(message):
        asked.set()
        released.wait()
        return reply(message)

    return in_turn(reply, hold, then=reply), asked, released


@with_workers
@pytest.mark.parametrize("what", ["agent", pytest.param("account", marks=pytest.mark.stack)])
def test_deleting_erases_the_key_and_loses_the_match_under_way(
    ladder, owner, call, provider, admin_client, what
):
    answer, asked, released = held_at_the_second_call(sensible)
    server = provider(answer)
    entrant = enter_model(ladder, "mine", server.spec(), owner=owner, matches=2, games_at_once=1)
    with lane_running() as until:
        until(asked.is_set)
        if what == "agent":
            assert call("DELETE", f"agents/{entrant.agent_id}").status_code == 204
        else:
            admin_client.post(f"/admin/auth/user/{owner.pk}/delete/", {"post": "yes"})
        released.set()
        until(lambda: fresh(entrant).games)
    assert (len(server.calls), fresh(entrant).losses, playing()) == (2, 2, set())
    assert Backend.objects.get().sealed_key == fresh(entrant.agent).signing_secret == ""
    assert "Its owner has deleted it" in admin_client.get(entrant.get_absolute_url()).text
    assert call("GET", f"agents/{entrant.agent_id}").status_code in (401, 404)


@pytest.mark.stack
@with_workers
@pytest.mark.parametrize("how", ["key", "account"])
def test_without_its_key_or_its_account_a_match_waits_on_the_clock(
    ladder, owner, call, provider, how
):
    def allow(allowed):
        if how == "account":
            owner.is_active = allowed
            owner.save()
        elif allowed:
            call("PATCH", f"agents/{entrant.agent_id}", api_key="sk-another")
        else:
            assert not call("DELETE", f"agents/{entrant.agent_id}/key").json()["has_key"]

    set_rules(ladder, turn_cap=4, game_cap=0)
    answer, asked, released = held_at_the_second_call(sensible)
    server = provider(answer, hosted_as="openai")
    entrant = enter_model(ladder, "mine", server.spec(provider="openai"), owner=owner, matches=1)
    with lane_running() as until:
        until(asked.is_set)
        allow(False)
        released.set()
        until(Wait.objects.filter(excused=False, entrant=entrant).exists)
        assert len(server.calls) == 2
        allow(True)
        until(all_finished)
    assert fresh(entrant).autopilots == 0


def test_deleting_a_model_erases_its_owners_address(ladder, owner, record, provider, client):
    server = provider()
    entrant = record(enter_model(ladder, "mine", server.spec(), owner=owner), [True])
    workspace = parse_spec({"provider": "anthropic", "model": "m", "workspace_id": "wrkspc_1"})
    registration.change(entrant.agent, {}, model=(workspace, KEY))
    closing.delete_agent(entrant.agent)
    # A call that was in the air fails afterwards.
    lifecycle.record_unreachable(entrant.agent_id, Unreachable(f"No route to {server.url}"))
    stored = serializers.serialize("json", [fresh(entrant.agent), *Backend.objects.all()])
    assert server.url not in stored and "wrkspc_1" not in stored
    assert [backend.spec.is_hosted for backend in Backend.objects.order_by("pk")] == [False, True]
    assert server.spec().model in client.get(entrant.get_absolute_url()).text


def test_a_match_that_still_waits_for_a_deleted_agent_waits_no_longer(ladder, owner):
    entrant = enter(ladder, "mine", owner=owner, matches=1)
    closing.delete_agent(entrant.agent)
    # As after an upgrade, or when a worker had just claimed it.
    Match.objects.update(state="waiting", begun=True)
    Match.objects.get().waits.create(entrant=entrant, game_id="1")
    count_waits()
    assert playing() == {ladder.slug}


@pytest.mark.parametrize("how", ["disabled", "deleted"])
def test_a_request_that_outlasts_its_account_registers_nothing(ladder, owner, how):
    account = type(owner).objects.filter(pk=owner.pk)
    account.delete() if how == "deleted" else account.update(is_active=False)
    with pytest.raises(UserError, match="disabled or deleted"):
        registration.register("late", [ladder], owner=owner, url="https://a.test/")


def test_a_deleted_agent_keeps_its_name_only_if_it_has_played(ladder, owner, call, record, client):
    played = record(enter(ladder, "played", owner=owner), [True])
    unplayed = enter(ladder, "typo", owner=owner)
    client.force_login(owner)
    for entrant in (played, unplayed):
        client.post(f"/agents/{entrant.agent_id}/delete/", follow=True)
    board = client.get("/").text
    assert ">played<" in board and "typo" not in board and "(deleted" not in board
    again = [call("POST", "agents", name=n, url="https://a.test/") for n in ("played", "typo")]
    assert [response.status_code for response in again] == [422, 201]
    assert [agent["name"] for agent in call("GET", "agents").json()["items"]] == ["typo"]


@pytest.mark.parametrize("where", ["site", "api"])
def test_an_account_is_deleted_only_with_its_password(ladder, owner, call, client, record, where):
    def delete(password):
        if where == "api":
            return call("DELETE", "account", password=password)
        return client.post("/accounts/", {"save": "deletion", "password": password})

    owner.set_password("staryu")
    owner.save()
    client.force_login(owner)
    entrant = record(enter(ladder, "mine", owner=owner), [True])
    registration.change(entrant.agent, {"url": "https://private.test/"})
    assert "not your password" in delete("psyduck").text and playing() == set()
    delete("staryu")
    assert not Token.objects.exists() and fresh(entrant).games == 2
    stored = serializers.serialize("json", [fresh(entrant.agent)])
    assert "private.test" not in stored and entrant.agent.signing_secret not in stored


@pytest.mark.stack
def test_an_upgrade_stops_the_agents_of_accounts_that_are_gone(
    transactional_db, ladder, owner, outsider, provider
):
    orphan = enter_model(ladder, "orphan", provider().spec(), owner=owner)
    enter(ladder, "disabled", owner=outsider)
    Agent.objects.filter(name="orphan").update(owner=None)
    type(outsider).objects.filter(pk=outsider.pk).update(is_active=False)
    MigrationExecutor(connection).migrate([("ladder", "0012_exclusions_and_flags")])
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes("ladder"))
    assert (playing(), fresh(orphan).backend.sealed_key) == (set(), "")


def test_a_typed_key_outlives_an_error_for_its_typist_alone(ladder, owner, outsider, client):
    client.force_login(owner)
    form = MODEL_FORM | {"name": "mini", "ladders": ladder.pk}
    page = client.post("/agents/new/model/", form | {"api_key": KEY, "temperature": "hot"}).text
    kept = {"kept_key": re.search(r'name="kept_key" value="([^"]+)', page)[1]}
    client.post("/agents/new/model/", form | kept)
    backend = Backend.objects.get()
    assert unseal(backend.sealed_key, backend.spec.base_url) == KEY
    client.force_login(outsider)
    assert "Enter it again" in client.post("/agents/new/model/", form | kept).text


def test_a_repeated_request_makes_nothing_twice(ladder, owner, client):
    client.force_login(owner)
    form = MODEL_FORM | {"name": "mini", "ladders": ladder.pk, "api_key": KEY}
    assert len({client.post("/agents/new/model/", form).url for _ in range(2)}) == 1
    assert "already registered" in client.post("/agents/new/model/", form | {"game_cap": 2}).text
    made = client.post("/agents/", follow=True)
    assert made.redirect_chain and made.context["new_token"] in made.text


@pytest.mark.parametrize(
    "path",
    [
        *(f"/agents/{{agent}}/{do}/" for do in ("pause", "resume", "secret", "key", "delete")),
        *("/entrants/{entrant}/control/", "/operator/resume/", "/operator/requeue/"),
    ],
)
def test_logging_in_from_a_button_leads_back_to_its_page(ladder, admin_user, client, path):
    entrant = enter(ladder, "mine", owner=admin_user)
    login = client.post(path.format(agent=entrant.agent_id, entrant=entrant.pk)).url
    page = client.post(login, {"username": "admin", "password": "password"}, follow=True)
    assert page.status_code == 200 and "press the button again" in page.text
    assert playing()


@pytest.mark.parametrize(("caps", "due"), [({"dollar_cap": 0}, 0), ({"game_cap": 4}, 4), ({}, 6)])
def test_games_that_a_cap_rules_out_are_not_due(ladder, client, caps, due):
    entrant = enter(ladder, "capped", **caps)
    records = client.get(entrant.get_absolute_url()).context["records"]
    assert sum(games for _, _, games in records) == due
    assert client.get(ladder.get_absolute_url()).context["unplayed"] == due / 2
    assert ("to go" in client.get(ladder.anchor.get_absolute_url()).text) == bool(due)
