"""On a public site nobody's server is used without their say, and a secret rotates in mid-game."""

import asyncio
from datetime import timedelta
from urllib.parse import quote

import pytest
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone
from standardwebhooks import Webhook, WebhookVerificationError

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.agent import Unreachable
from pokeladder.bots.remote.endpoint import Endpoint, Unproven, new_signing_secret
from pokeladder.ladder.agents import lifecycle, registration, signing
from pokeladder.ladder.agents.proof import proof_token
from pokeladder.ladder.models import Agent, Match, Wait
from pokeladder.worker.queue.waits import count_waits
from tests.support.cast import Raw, first_action, in_turn
from tests.support.games import asked, play
from tests.support.lanes import all_finished, enter, fresh, lane_running, set_rules
from tests.support.processes import example_agent, pokeladder
from tests.support.providers import KEY, failure, sensible

# Workers use the database from another thread.
with_workers = pytest.mark.django_db(transaction=True)


@pytest.fixture
def public(ladder, settings):
    settings.PUBLIC_URL = "https://ladder.test"
    set_rules(ladder, turn_cap=3, game_cap=0)
    return ladder


def checked(agent):
    return fresh(agent).status != "checking"


@with_workers
def test_only_a_server_with_the_owners_token_gets_more_than_one_hello(
    public, owner, outsider, serve
):
    token = proof_token(owner)
    own, operators = serve(hello={"proof": token}), serve()
    strangers = [serve(), serve(hello={"proof": proof_token(outsider)}), serve(hello=lambda m: m)]
    refused = [
        registration.register(f"stranger {n}", [public], owner=owner, url=server.url)
        for n, server in enumerate(strangers)
    ]
    passed = [
        registration.register("own", [public], owner=owner, url=own.url, game_cap=0),
        registration.register("operators", [public], url=operators.url, game_cap=0),
    ]
    with lane_running() as until:
        until(lambda: all(map(checked, refused + passed)))
    assert [fresh(agent).status for agent in passed] == ["ready"] * 2 and own.received("decide")
    for agent, server in zip(map(fresh, refused), strangers, strict=True):
        assert (agent.status, agent.contact_at, len(server.messages)) == ("failed_check", None, 1)
        assert "proof token" in agent.findings[0]["message"]
    assert not any(token[6:] in str(server.requests) for server in (own, *strangers))


@pytest.mark.parametrize(
    "hide", [str, str.upper, lambda t: quote("".join(f"%{ord(c):x}" for c in t))]
)
def test_the_token_cannot_be_put_in_the_url_for_a_server_to_echo(public, owner, hide):
    url = f"https://echo.test/?proof={hide(proof_token(owner))}"
    agent = registration.register("first", [public], owner=owner, url="https://agent.test/")
    with pytest.raises(UserError, match="must not hold your proof token"):
        registration.register("second", [public], owner=owner, url=url)
    with pytest.raises(UserError, match="must not hold your proof token"):
        registration.change(agent, {"url": url})
    assert list(owner.agent_set.values_list("url", flat=True)) == ["https://agent.test/"]


@pytest.mark.stack
@with_workers
def test_a_begun_match_does_not_follow_a_new_url_and_knocks_ever_less(public, owner, serve):
    stranger = serve()
    agent = enter(public, "agent", serve(), matches=1, owner=owner).agent
    Match.objects.update(begun=True)
    registration.change(agent, {"url": stranger.url})
    with lane_running() as until:
        until(lambda: Wait.objects.exists() and checked(agent))
    assert {message["type"] for message in stranger.messages} == {"hello"}

    Agent.objects.filter(pk=agent.pk).update(status_since=timezone.now() - timedelta(hours=1))
    lifecycle.record_unreachable(agent.pk, Unproven("No proof."))
    count_waits()
    assert fresh(agent).contact_at > timezone.now() + timedelta(minutes=4)
    Wait.objects.update(counted_at=None)
    lifecycle.record_unreachable(agent.pk, Unproven("No proof."))
    assert fresh(agent).contact_at is None


async def test_a_game_with_no_greeting_still_waits_for_the_proof(simulator, serve, session):
    server = serve()
    endpoint = Endpoint(session, server.url, new_signing_secret(), proof="proof_1")
    with pytest.raises(Unproven):
        await play(simulator, endpoint.player("agent", None), "random", turn_cap=2)
    assert [message["type"] for message in server.messages] == ["hello"]


def test_knocking_ends_after_a_week(public, owner, serve):
    agent = enter(public, "agent", serve(), owner=owner).agent
    lifecycle.record_unreachable(agent.pk, Unreachable("Down."))
    assert fresh(agent).contact_at
    Agent.objects.filter(pk=agent.pk).update(status_since=timezone.now() - timedelta(days=8))
    lifecycle.record_unreachable(agent.pk, Unreachable("Down."))
    assert (fresh(agent).status, fresh(agent).contact_at) == ("failed_check", None)
    assert "Check it again" in fresh(agent).problem


@with_workers
def test_a_model_at_its_own_url_is_prompted_only_if_the_server_wants_a_key(public, owner, provider):
    unlocked, locked = provider(lambda _: failure(400)), provider(in_turn(failure(401), sensible))
    entered = [
        registration.register(
            f"model {n}", [public], owner=owner, model=(server.spec(), KEY), game_cap=0
        )
        for n, server in enumerate((unlocked, locked))
    ]
    with lane_running() as until:
        until(lambda: all(map(checked, entered)))
    assert [fresh(agent).status for agent in entered] == ["failed_check", "ready"]
    assert "require a key" in fresh(entered[0]).findings[0]["message"]
    assert unlocked.messages == [{"model": "gpt-4o-mini"}]
    assert ["authorization" in headers for headers, _ in locked.requests] == [False, True]


@pytest.mark.stack
def test_the_example_gives_its_proof_and_check_tries_it(monkeypatch):
    monkeypatch.setenv("POKELADDER_PROOF", "proof_1")
    with example_agent() as url:
        right, wrong = (pokeladder("check", url, "--proof", f"proof_{n}") for n in (1, 2))
    assert (right.returncode, wrong.returncode) == (0, 1) and "another proof" in wrong.stderr


@pytest.mark.stack
@with_workers
def test_agents_of_the_last_release_get_their_owners_token(public, owner):
    registration.register("owned", [public], url="https://agent.test/", owner=owner)
    MigrationExecutor(connection).migrate([("ladder", "0006_list_autopilots")])
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes("ladder"))
    proofs = Agent.objects.exclude(proof="").values_list("name", "proof")
    assert list(proofs) == [("owned", proof_token(owner))]


def signed_with(secret, request):
    try:
        return bool(Webhook(secret).verify(request[1], request[0]))
    except WebhookVerificationError:
        return False


@with_workers
def test_a_secret_rotated_in_mid_game_costs_no_decision(public, serve):
    def checking(message):
        if len(server.received("decide")) == 2:
            signing.rotate_secret(agent)
            trusted.append(fresh(agent).signing_secret)
            connection.close()
        is_signed = signed_with(trusted[-1], server.requests[-1])
        return first_action(message) if is_signed else Raw(status=401)

    server = serve(decide=checking)
    entrant = enter(public, "agent", server, matches=1)
    agent, trusted = entrant.agent, [entrant.agent.signing_secret]
    with lane_running() as until:
        until(all_finished)
    assert (fresh(entrant).games, fresh(entrant).autopilots) == (2, 0)
    assert all(signed_with(secret, server.requests[-1]) for secret in trusted)
    Agent.objects.filter(pk=agent.pk).update(old_secret_until=timezone.now())
    assert fresh(agent).signing_secrets == trusted[1:]


def test_an_account_that_takes_a_former_ones_id_gets_another_token(owner, django_user_model):
    former_id, token = owner.pk, proof_token(owner)
    assert proof_token(fresh(owner)) == token
    owner.delete()
    later = owner.date_joined + timedelta(days=1)
    heir = django_user_model.objects.create_user("misty", pk=former_id, date_joined=later)
    assert proof_token(heir) != token


@pytest.mark.parametrize("trouble", ["hangs", "fails"])
async def test_our_trouble_in_reloading_a_secret_costs_no_decision(
    simulator, session, serve, trouble
):
    async def reload_secrets():
        await asyncio.sleep(3600 if trouble == "hangs" else 0)
        raise OperationalError

    server = serve(decide=in_turn(Raw(status=401)))
    endpoint = Endpoint(session, server.url, new_signing_secret(), reload_secrets=reload_secrets)
    log = await play(simulator, endpoint.player("agent", None), "random", turn_cap=2)
    assert [decision.source for decision in asked(log)] == ["agent"]
    assert len(server.received("decide")) == 2
