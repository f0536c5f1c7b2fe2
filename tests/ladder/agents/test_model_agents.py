"""A model on the ladder: entered, swapped, capped and paused, with the real claim loop."""

import io
import json
import threading
import zipfile
from datetime import timedelta

import pytest
from django.core import serializers
from django.test import Client
from django.utils import timezone

from pokeladder.battle.play import asking
from pokeladder.battle.play.agent import Refused
from pokeladder.bots.models.spec import HARNESS_VERSIONS
from pokeladder.bots.remote.checkup import Checkup
from pokeladder.ladder.accounts.tokens import issue_token
from pokeladder.ladder.agents import lifecycle
from pokeladder.ladder.agents.backends import adopt_new_harnesses
from pokeladder.ladder.agents.keys import seal, unseal
from pokeladder.ladder.models import Agent, Backend, JournalEntry, Match, Token, Wait
from pokeladder.ladder.reports.bundle import stream_bundle
from pokeladder.ladder.reports.standings import standings
from pokeladder.ladder.scheduling.budget import spent
from pokeladder.worker.queue.waits import LONGEST_WAIT_SECONDS, count_waits
from tests.support.cast import in_turn
from tests.support.lanes import all_finished, fresh, lane_running, set_rules
from tests.support.processes import pokeladder
from tests.support.providers import KEY, failure, sensible

# Workers use the database from another thread.
pytestmark = pytest.mark.django_db(transaction=True)

CALL_USD = 0.00021


@pytest.fixture(autouse=True)
def short_games(ladder, monkeypatch):
    set_rules(ladder, turn_cap=3)
    monkeypatch.setattr(asking, "PAUSES_WHEN_BUSY", ())
    monkeypatch.setenv("POKELADDER_ALLOWED_NETWORKS", "127.0.0.0/8")


SETTINGS = {"provider": "openai", "model": "gpt-4o-mini", "harness": "plain", "games_at_once": 1}


@pytest.fixture
def enter_model(ladder, owner, client):
    def enter_model(**changes):
        client.force_login(owner)
        form = {"name": "mini", "ladders": [ladder.pk], "api_key": KEY, **SETTINGS, **changes}
        response = client.post("/agents/new/model/", form)
        return Agent.objects.filter(name="mini").first() or response.text

    return enter_model


def rows(ladder):
    return sorted((row for row in standings(fresh(ladder)) if row.model), key=lambda row: row.id)


@pytest.mark.stack
def test_a_model_is_tried_metered_and_swapped_and_its_key_shows_nowhere(
    ladder, provider, enter_model, client
):
    swap_now, swapped = threading.Event(), threading.Event()

    def hold_the_fourth_call(request):
        swap_now.set()
        swapped.wait()
        return sensible(request)

    server = provider(
        in_turn(*[sensible] * 3, hold_the_fourth_call, then=sensible), hosted_as="openai"
    )
    agent = enter_model()
    with lane_running() as until:
        until(swap_now.is_set)
        client.post(agent.get_absolute_url(), SETTINGS | {"model": "gpt-4o", "harness": "hybrid"})
        until(lambda: agent.entrants.count() == 2)
        swapped.set()
        until(lambda: rows(ladder)[1].stopped)
    old, new = rows(ladder)
    assert [(row.model, row.harness, row.games, row.cost_source) for row in (old, new)] == [
        ("gpt-4o-mini", "plain-1", 2, "metered"),
        ("gpt-4o", "hybrid-1", 6, "metered"),
    ]
    for row in (old, new):
        calls = sum(call["model"] == row.model for call in server.calls) - 1
        assert row.tokens_per_game * row.games == 1100 * calls
        assert row.cost_per_game_usd * row.games == pytest.approx(CALL_USD * calls)
    assert 0 < new.model_decision_rate < old.model_decision_rate == new.cost_coverage == 1
    assert spent(fresh(agent)) == pytest.approx(CALL_USD * len(server.calls))
    assert {headers["authorization"] for headers, _ in server.requests} == {f"Bearer {KEY}"}

    pages = [
        "/",
        "/agents/",
        agent.get_absolute_url(),
        f"/entrants/{new.id}/",
        f"/api/v1/entrants/{new.id}",
    ]
    shown = [client.get(page).text for page in pages]
    assert f"{new.model_decision_rate:.1%}" in shown[3] and "gpt-4o-mini-2024-07-18" in shown[3]
    bundle = zipfile.ZipFile(io.BytesIO(b"".join(stream_bundle(fresh(ladder)))))
    shown += [bundle.read(name).decode() for name in bundle.namelist()]
    shown.append(serializers.serialize("json", [fresh(agent), *Backend.objects.all()]))
    assert not any(KEY[8:] in text for text in shown)


def test_a_key_never_follows_a_change_of_base_url(provider, enter_model, client):
    first, second = provider(), provider()
    agent = enter_model(base_url=first.url)
    client.post(agent.get_absolute_url(), SETTINGS | {"base_url": second.url})
    with lane_running() as until:
        until(lambda: second.calls)
    assert not any("authorization" in headers for headers, _ in second.requests)
    assert "OpenAI needs a key" in client.post(agent.get_absolute_url(), SETTINGS).text
    with pytest.raises(Refused, match="another base URL"):
        unseal(seal(KEY, first.url), second.url)


def test_a_swap_carries_neither_a_price_nor_an_address_to_another_provider(
    provider, enter_model, client
):
    local = provider()
    same = SETTINGS | {"provider": "custom", "base_url": local.url}
    agent = enter_model(**same, input_price=0, output_price=0)
    Agent.objects.filter(pk=agent.pk).update(status="ready")
    client.post(agent.get_absolute_url(), same | {"games_at_once": 2})
    assert (fresh(agent).backend.spec.input_price, fresh(agent).status) == (0, "ready")
    page = client.post(agent.get_absolute_url(), same | {"provider": "openai", "api_key": "sk-new"})
    assert "still the old address" in page.text and 'name="input_price" value' not in page.text
    client.post(agent.get_absolute_url(), SETTINGS | {"api_key": "sk-new"})
    assert (fresh(agent).backend.spec.input_price, fresh(agent).status) == (None, "checking")


def test_a_new_version_of_a_harness_makes_a_new_entrant(enter_model, monkeypatch):
    agent = enter_model()
    monkeypatch.setitem(HARNESS_VERSIONS, "plain", 2)
    adopt_new_harnesses()
    assert [b.harness for b in (agent.backend, fresh(agent).backend)] == ["plain-1", "plain-2"]


def test_a_trainers_calls_are_counted_and_kept_when_its_worker_stops(
    ladder, provider, enter_model, monkeypatch
):
    monkeypatch.setattr("pokeladder.worker.lane.DRAIN_SECONDS", 0)
    stopped = threading.Event()

    def shortlisted():
        return JournalEntry.objects.filter(outcome__contains='"draft": {"shortlist"').exists()

    def answer(request):
        if len(server.calls) == 2:
            stopped.wait()
        return sensible(request)

    server = provider(answer, hosted_as="openai")
    agent = enter_model(harness="trainer", without="rank, simulate, second_look", dollar_cap=1)
    lifecycle.record_checkup(agent.pk, agent.address, Checkup([], agent.backend.version))
    Match.objects.exclude(pk=Match.objects.earliest("pk").pk).delete()
    set_rules(ladder, game_cap=0)
    with lane_running() as until:
        until(lambda: len(server.calls) == 2 and shortlisted())
    stopped.set()
    assert spent(fresh(agent)) == pytest.approx(CALL_USD)
    with lane_running() as until:
        until(all_finished)
    assert server.calls[2] == server.calls[1] != server.calls[0]
    # Only the call that was in the air goes uncounted, and its worst cost stays set aside.
    paid = pytest.approx(CALL_USD * (len(server.calls) - 1))
    assert spent(fresh(agent)) == paid == agent.entrants.get().cost_usd
    assert CALL_USD < fresh(agent).reserved_usd <= fresh(agent).backend.worst_call_usd + 1e-9


def test_a_dollar_cap_holds_across_workers(ladder, provider, enter_model):
    server = provider(hosted_as="openai")
    agent = enter_model(dollar_cap=32 * CALL_USD, games_at_once=8, max_tokens=100)
    with lane_running(), lane_running() as until:
        until(lambda: rows(ladder) and rows(ladder)[0].stopped)
    assert rows(ladder)[0].stopped == "dollar_cap" and 2 <= rows(ladder)[0].games < 8
    assert len(server.calls) <= 32 and rows(ladder)[0].held == 0
    assert spent(fresh(agent)) == pytest.approx(CALL_USD * len(server.calls))
    assert fresh(agent).reserved_usd == pytest.approx(0)


@pytest.mark.stack
def test_a_bad_key_fails_the_checkup_and_no_credit_pauses_until_it_is_back(
    ladder, provider, enter_model, client
):
    server = provider(failure(401, KEY), hosted_as="openai")
    agent = enter_model(game_cap=2)
    no_credit = failure(429, "Top up.", type="insufficient_quota")
    with lane_running() as until:
        until(lambda: fresh(agent).status == "failed_check")
        assert "rejected the key" in client.get(agent.get_absolute_url()).text
        assert (len(server.calls), agent.entrants.count()) == (1, 0)

        server.decide = in_turn(sensible, sensible, then=no_credit)
        client.post(agent.get_absolute_url(), SETTINGS | {"api_key": "sk-another-one"})
        until(lambda: fresh(agent).status == "refused")
        public = Client().get(agent.entrants.get().get_absolute_url()).text
        assert "no credit" in client.get(agent.get_absolute_url()).text
        assert "Paused" in public and "Top up" not in public
        until(lambda: Wait.objects.count() > 1)
        assert (fresh(agent).status, Match.objects.filter(begun=True).count()) == ("refused", 1)
        server.decide = sensible
        until(lambda: rows(ladder)[0].stopped)
    assert (rows(ladder)[0].games, rows(ladder)[0].autopilot_rate) == (2, 0)
    assert server.requests[-1][0]["authorization"] == "Bearer sk-another-one"


@pytest.mark.parametrize("hosted", [True, False])
def test_only_an_owners_own_server_can_wait_its_way_to_a_forfeit(provider, enter_model, hosted):
    busy = failure(429, headers={"Retry-After": "3600"})
    server = provider(in_turn(sensible, then=busy), hosted_as="openai" if hosted else None)
    agent = enter_model(base_url=f"{server.url}v1")
    with lane_running() as until:
        until(Wait.objects.exists)
    assert fresh(agent).contact_at > timezone.now() + timedelta(minutes=58)
    Wait.objects.update(seconds=2 * LONGEST_WAIT_SECONDS)
    count_waits()
    assert bool(Match.objects.get(begun=True).given_up_by) != hosted


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({"model": "unheard-of", "dollar_cap": 5}, "No price is known"),
        ({"provider": "ollama", "dollar_cap": 5}, "No price is known"),
        ({"base_url": "http://10.0.0.1/v1"}, "not a public address"),
        ({"api_key": ""}, "OpenAI needs a key"),
        ({"temperature": "hot"}, "valid number"),
        ({"name": "minimax"}, "reserved"),
    ],
)
def test_a_bad_entry_is_explained_without_its_key(enter_model, changes, told):
    page = enter_model(**changes)
    assert told in page and KEY not in page


def test_a_cap_cannot_be_added_to_an_unpriced_model_later(enter_model, client):
    agent = enter_model(provider="ollama")
    assert (
        "No price is known"
        in client.post(f"{agent.get_absolute_url()}caps/", {"dollar_cap": 1}).text
    )
    assert fresh(agent).dollar_cap is None


def test_the_api_enters_models_and_endpoints_for_a_tokens_owner(owner, outsider, client):
    def post(token, **body):
        headers = {"authorization": f"Bearer {token}"}
        return client.post("/api/v1/agents", body, "application/json", headers=headers)

    client.force_login(owner)
    token = client.post("/agents/", follow=True).context["new_token"]
    assert token not in client.get("/agents/").text + str(Token.objects.values().get())
    model = {"name": "mini", "provider": "openai", "model": "gpt-4o-mini", "api_key": KEY}
    refused = [
        post(token, **model | wrong) for wrong in ({"harness": KEY}, {"name": None}, {"url": "x"})
    ]
    entered = post(token, **model, dollar_cap=2)
    assert [r.status_code for r in (*refused, entered, post("wrong"))] == [422, 422, 422, 201, 401]
    assert not any(KEY in response.text for response in (*refused, entered))
    assert post(token, name="server", url="https://agent.test/").json()["signing_secret"]

    url = f"/api/v1/agents/{entered.json()['id']}"
    own, other = (
        client.get(url, headers={"authorization": f"Bearer {t}"})
        for t in (token, issue_token(outsider))
    )
    assert (own.json()["status"], other.status_code) == ("checking", 404)
    client.post("/agents/", {"revoke": owner.tokens.get().pk})
    assert post(token).status_code == 401


@pytest.mark.stack
def test_a_toml_file_plays_and_registers(provider, tmp_path):
    server, file = provider(), tmp_path / "mini.toml"
    file.write_text(f'base_url = "{server.url}v1"\nmodel = "smol"\napi_key_env = "MY_KEY"\n')
    env = {"MY_KEY": KEY, "POKELADDER_HOME": tmp_path}
    done = pokeladder("play", file, "random", "--games", 1, "--turn-cap", 3, "--json", env=env)
    player = json.loads(done.stdout)["players"][0]
    assert (player["name"], player["tokens"], player["cost_usd"]) == (
        "mini",
        1100 * len(server.calls),
        None,
    )
    done = pokeladder("register", "mini", file, "--json", env=env)
    assert json.loads(done.stdout)["version"].startswith("smol+plain-1+")
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.glob("ladder.db*"))
