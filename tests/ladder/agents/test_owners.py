"""What an owner can do, through the site and the API, and that nobody else can."""

import re

import pytest
from django.core import serializers
from django.test import Client
from django.urls import URLPattern

from pokeladder.bots.remote.checkup import Checkup, Finding
from pokeladder.ladder import urls
from pokeladder.ladder.accounts.tokens import issue_token
from pokeladder.ladder.agents import lifecycle, signing
from pokeladder.ladder.agents.keys import unseal
from pokeladder.ladder.api.public import api
from pokeladder.ladder.models import Agent, Backend, Entrant, Game, Token
from tests.support.lanes import fresh
from tests.support.owners import caller
from tests.support.providers import KEY

URL = "https://private-host.test/"
MODEL = {"provider": "openai", "model": "gpt-4o-mini", "api_key": KEY}


@pytest.fixture
def call(ladder, owner):
    return caller(owner)


@pytest.fixture
def agent(call):
    pk = call("POST", "agents", name="mine", url=URL).json()["id"]
    lifecycle.record_checkup(pk, URL, Checkup([Finding("hello", "ok", "private finding")]))
    return Agent.objects.get(pk=pk)


def test_a_change_touches_only_what_is_given_and_a_new_url_is_checked(call, agent):
    path = f"agents/{agent.pk}"
    call("PATCH", path, dollar_cap=2, game_cap=10, games_at_once=1, open_to_visitors=True)
    shown = call("PATCH", path, dollar_cap=None).json()
    names = ("dollar_cap", "game_cap", "games_at_once", "open_to_visitors", "url", "status")
    assert [shown[name] for name in names] == [None, 10, 1, True, URL, "ready"]
    assert call("GET", "agents").json() == {"items": [shown], "proof": None}
    assert call("PATCH", path, url="https://moved.test/").json()["status"] == "checking"


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"url": ""}, "must begin with http"),
        ({"name": "minimax"}, "reserved"),
        ({"link": "javascript:alert(1)"}, "http or https URL"),
        ({"description": "x" * 201}, "up to 200"),
        ({"ladders": ["none"]}, "no ladder called"),
        ({"talk": "free"}, "'talk' cannot be changed"),
        ({"model": "gpt-4o"}, "'model' cannot be changed"),
        ({"games_at_once": None}, "games_at_once"),
    ],
)
def test_a_bad_change_is_explained_and_changes_nothing(call, agent, change, told):
    refused = call("PATCH", f"agents/{agent.pk}", game_cap=1, **change)
    assert refused.status_code == 422 and told in refused.text
    assert (fresh(agent).url, fresh(agent).game_cap) == (URL, None)


def test_a_model_is_swapped_whole_and_its_key_stays_with_its_base_url(call):
    def key():
        backend = Agent.objects.get(name="mini").backend
        return unseal(backend.sealed_key, backend.spec.base_url)

    path = "agents/{id}".format(
        **call("POST", "agents", name="mini", temperature=1, **MODEL).json()
    )
    swapped = call("PATCH", path, provider="openai", model="gpt-4o").json()["settings"]
    assert (swapped["model"], swapped["temperature"], key()) == ("gpt-4o", None, KEY)
    assert call("PATCH", path, api_key="sk-new").json()["settings"] == swapped
    assert key() == "sk-new"
    assert "together with model" in call("PATCH", path, temperature=0).text
    elsewhere = {"base_url": "https://other.test/v1", "model": "unheard-of"}
    assert "No price is known" in call("PATCH", path, dollar_cap=1, **elsewhere).text
    assert key() == "sk-new"
    call("PATCH", path, **elsewhere)
    assert key() == "" and "Only an endpoint" in call("POST", f"{path}/secret").text


def test_an_owner_pauses_resumes_retires_and_checks(call, agent):
    def after(action):
        (state,) = call("POST", f"entrants/{agent.entrants.get().pk}/{action}").json()[
            "entrant_states"
        ]
        return state["paused"], state["retired"]

    states = [after(action) for action in ("pause", "resume", "retire")]
    assert states == [(True, False), (False, False), (False, True)]
    assert call("POST", f"agents/{agent.pk}/check").json()["status"] == "checking"


def test_a_second_rotation_waits_for_the_old_secret_to_end(call, agent, owner, client):
    client.force_login(owner)
    rotated = call("POST", f"agents/{agent.pk}/secret").json()
    both = [rotated["signing_secret"], agent.signing_secret]
    assert rotated["old_secret_until"] and fresh(agent).signing_secrets == both
    assert "still in use" in client.post(f"/agents/{agent.pk}/secret/").text
    assert call("DELETE", f"agents/{agent.pk}/old-secret").json()["old_secret_until"] is None
    assert fresh(agent).signing_secrets == both[:1]
    client.post(f"/agents/{agent.pk}/secret/")
    assert fresh(agent).signing_secrets[1:] == both[:1]
    client.post(f"/agents/{agent.pk}/secret/", {"end": ""})
    assert len(fresh(agent).signing_secrets) == 1


def test_the_site_and_the_api_share_rates(ladder, call, agent, owner, outsider, client, settings):
    settings.LIMITS = {"registrations": 1, "checks": 1}
    client.force_login(owner)
    form = {"name": "third", "url": "https://moved.test/", "games_at_once": 1, "ladders": ladder.pk}
    assert call("POST", "agents", name="second", url=URL).status_code == 201
    assert call("POST", f"agents/{agent.pk}/check").status_code == 200
    refused = [
        client.post("/agents/new/", form),
        client.post("/agents/new/model/", form | MODEL | {"harness": "plain"}),
        call("POST", "agents", name="third", url=URL),
        client.post(agent.get_absolute_url(), form),
        call("PATCH", f"agents/{agent.pk}", url=form["url"]),
        call("POST", f"agents/{agent.pk}/check"),
    ]
    assert all(r.status_code == 429 and r["Retry-After"] and "an hour" in r.text for r in refused)
    assert (fresh(agent).url, owner.agent_set.count()) == (URL, 2)
    assert call("PATCH", f"agents/{agent.pk}", game_cap=0).status_code == 200
    assert caller(outsider)("POST", "agents", name="third", url=URL).status_code == 201


def test_quotas_stop_growth_and_never_a_cut(call, agent, owner, client, settings):
    settings.LIMITS = {"agents": 2, "tokens": 1, "games_at_once": 5}
    client.force_login(owner)
    assert "games at once is 5" in call("POST", "agents", name="second", url=URL).text
    assert call("POST", "agents", name="second", url=URL, games_at_once=1).status_code == 201
    assert "agents is 2" in call("POST", "agents", name="third", **MODEL).text
    page = client.post(agent.get_absolute_url(), {"url": URL, "games_at_once": 5}).text
    assert "games at once is 5" in page and fresh(agent).games_at_once == 4
    page = client.post("/agents/").text
    assert "API tokens is 1" in page and "2 of 2 agents" in page and Token.objects.count() == 1
    settings.LIMITS = {"agents": 0, "games_at_once": 1}
    assert call("PATCH", f"agents/{agent.pk}", games_at_once=3).status_code == 200


def every_route(agent, entrant):
    """As (method, path). A new route with an unknown kind of argument fails here."""
    game = Game.objects.earliest("number").pk
    values = {"slug": entrant.ladder.slug, "cause": "timeout", "name": "protocol", "kind": "json"}
    values |= dict.fromkeys(("key", "uidb64", "token", "digest"), "none") | {
        "action": "retire",
        "number": 1,
    }

    def filled(route, pattern):
        row = game if "games/" in route else entrant.pk if "entrants/" in route else agent.pk
        return re.sub(
            pattern, lambda found: str((values | {"pk": row, "id": row})[found[1]]), route
        )

    for page in urls.urlpatterns:
        if isinstance(page, URLPattern) and page.name != "logout":
            path = filled(f"/{page.pattern}", r"<(?:\w+:)?(\w+)>")
            yield from (("get", path), ("post", path))
    for route, methods in api.get_openapi_schema()["paths"].items():
        yield from ((method, filled(route, r"{(\w+)}")) for method in methods)


@pytest.mark.parametrize("who", ["outsider", pytest.param("anonymous", marks=pytest.mark.stack)])
def test_no_route_shows_or_changes_what_is_an_owners(
    agent, owner, outsider, record, client, settings, who
):
    def visit(user, method, path):
        visitor = Client(headers={"authorization": f"Bearer {tokens[user]}"} if user else {})
        if user:
            visitor.force_login(user)
        form = {"url": "https://stolen.test/", "games_at_once": 1, "game_cap": 0}
        if path.startswith("/api/"):
            response = getattr(visitor, method)(path, form, content_type="application/json")
        else:
            more = {"do": "retire", "end": "", "revoke": owner.tokens.last().pk}
            response = getattr(visitor, method)(path, form | more)
        return response.getvalue().decode(errors="replace")

    def stored():
        rows = [fresh(agent), fresh(entrant), *Backend.objects.all(), *owner.tokens.all()]
        return serializers.serialize("json", rows)

    settings.PUBLIC_URL = "https://ladder.test"
    tokens = {user: issue_token(user) for user in (owner, outsider)}
    entrant = record(agent.entrants.get(), [True])
    signing.rotate_secret(agent)
    Entrant.objects.filter(pk=entrant.pk).update(last_fault="private fault", paused=True)
    Agent.objects.filter(pk=agent.pk).update(problem="private problem")
    private = ["private-host", "private fault", "private problem", "private finding", agent.proof]
    private += fresh(agent).signing_secrets
    for own in (agent.get_absolute_url(), f"/api/v1/agents/{agent.pk}"):
        shown = visit(owner, "get", own)
        assert all(secret in shown for secret in private[:-1])

    before, routes = stored(), list(every_route(agent, entrant))
    routes.append(("get", f"/admin/ladder/agent/{agent.pk}/change/"))
    for method, path in routes:
        shown = visit(outsider if who == "outsider" else None, method, path)
        assert not [secret for secret in private if secret in shown], path
    assert stored() == before and len(routes) > 60


def test_a_session_is_no_token_and_a_disabled_account_has_none(call, agent, owner, client):
    client.force_login(owner)
    assert client.post(f"/api/v1/agents/{agent.pk}/secret").status_code == 401
    owner.is_active = False
    owner.save()
    assert call("GET", "agents").status_code == 401
