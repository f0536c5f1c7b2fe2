"""Who may enter, and what the deadline locks, whether or not a worker is up to see it pass."""

import pytest

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.rules.rules import Rules
from pokeladder.bots.remote.checkup import Checkup
from pokeladder.ladder.agents import lifecycle, pausing, registration
from pokeladder.ladder.competitions.upkeep import run_competitions
from pokeladder.ladder.forms.teams import pasted, read_teams
from pokeladder.ladder.models import Agent, Ladder, Match
from pokeladder.ladder.scheduling.placement import open_ladder
from pokeladder.worker.queue.claims import claimable
from pokeladder.worker.upkeep import upkeep
from tests.support.competitions import HOUR
from tests.support.games import set_up
from tests.support.lanes import enter, fresh, lane_running
from tests.support.own_teams import FURRET, PIKACHU
from tests.support.owners import caller
from tests.support.providers import KEY

URL = "http://127.0.0.1:9/"


def post(user, name):
    return caller(user)("POST", "agents", name=name, inbound=True, ladders=["cup"], game_cap=99)


def test_an_account_has_its_limit_and_the_operator_has_none(new_cup, owner, outsider):
    cup = new_cup()
    first = post(owner, "first").json()
    assert "may enter 1 agent" in post(owner, "second").json()["detail"]
    assert post(outsider, "other").status_code == 201
    caller(owner)("POST", f"entrants/{first['entrants'][0]}/retire")
    assert post(owner, "second").status_code == 201
    cup.lock("ours", "ours too")
    assert [e.name for e in cup.record.entrants] == ["other", "second", "ours", "ours too"]


def test_only_the_invited_enter_from_the_page(new_cup, ladder, owner, outsider, client):
    cup = new_cup(by_invitation=True)
    cup.row.invited.add(owner)
    for user, is_let_in in ((outsider, False), (owner, True)):
        agent = enter(ladder, user.username, owner=user, is_inbound=True, game_cap=99).agent
        client.force_login(user)
        page = client.post("/competitions/cup/enter/", {"agent": agent.pk}, follow=True)
        assert ("this account has none" not in page.text) == is_let_in
        assert agent.entrants.filter(ladder=cup.ladder).exists() == is_let_in
    theirs = client.post("/competitions/cup/enter/", {"agent": agent.pk - 1}, follow=True)
    assert "Choose one of your agents" in theirs.text


def test_an_agent_that_may_cost_money_is_in_it_only_with_a_cap(new_cup, ladder, owner, client):
    cup, call = new_cup(top=8, best_of=99), caller(owner)
    for caps in ({}, {"dollar_cap": 5}):
        refused = call("POST", "agents", name="a", inbound=True, ladders=["cup"], **caps)
        assert "up to 330 games in the knockout" in refused.json()["detail"]
    elsewhere = enter(ladder, "b", owner=owner, is_inbound=True).agent
    client.force_login(owner)
    page = client.post("/competitions/cup/enter/", {"agent": elsewhere.pk}, follow=True)
    assert "since its games may cost you money" in page.text and not cup.ladder.agents.exists()
    made = post(owner, "a").json()
    assert call("PATCH", f"agents/{made['id']}", game_cap=None).status_code >= 400
    call("POST", f"entrants/{made['entrants'][0]}/retire")
    assert call("PATCH", f"agents/{made['id']}", game_cap=None).json()["game_cap"] is None


def test_nothing_is_played_before_the_deadline(new_cup):
    cup = new_cup(qualifier="ladder")
    cup.enter("early")
    open_ladder(cup.ladder)
    upkeep()
    assert not Match.objects.exists()
    cup.lock()
    assert cup.unplayed(first=cup.entrants["early"])


def test_the_deadline_holds_while_the_workers_are_down(new_cup, ladder, owner, serve, client):
    cup = new_cup()
    agent = cup.enter("moving", serve(), version="1").agent
    registration.change(agent, {}, ladders=[ladder, cup.ladder])
    lifecycle.record_checkup(agent.pk, agent.address, Checkup([], "2"))
    cup.be_down(HOUR + 60)
    assert "closed at" in post(owner, "late").json()["detail"]
    lifecycle.record_hello(agent.pk, "3")
    run_competitions()
    assert [entry.name for entry in cup.record.entrants] == ["moving@2"]
    current = agent.entrants.filter(superseded=False).values_list("ladder__slug", "version")
    assert dict(current) == {"cup": "2", ladder.slug: "3"}
    client.force_login(owner)
    assert f'name="ladders" value="{cup.ladder.pk}"' not in client.get("/agents/new/").text


def test_a_model_plays_as_it_was_at_the_deadline(new_cup, provider):
    cup, server = new_cup(), provider()
    entrant = cup.enter("model", version=server.spec().version, model=(server.spec(), KEY))
    cup.lock()
    better = server.spec(model="gpt-4o")
    agent = registration.change(entrant.agent, {}, model=(better, KEY))
    lifecycle.record_checkup(agent.pk, agent.address, Checkup([], better.version))
    assert [(e.superseded, e.backend.spec.model) for e in agent.entrants.all()] == [
        (False, "gpt-4o-mini")
    ]


def test_a_check_that_was_asked_for_in_time_is_waited_for_but_not_for_ever(new_cup):
    cup = new_cup()
    checked, stalling = (
        registration.register(n, [cup.ladder], url=URL, game_cap=99) for n in ("a", "b")
    )
    cup.be_down(HOUR + 600)
    run_competitions()
    lifecycle.record_checkup(checked.pk, checked.address, Checkup([]))
    cup.wait(290)
    assert cup.row.stage == "entry"
    cup.wait(20)
    assert [entry.name for entry in cup.record.entrants] == ["a"]
    assert cup.record.delay_seconds == pytest.approx(910, abs=5)
    lifecycle.record_checkup(stalling.pk, stalling.address, Checkup([]))
    assert not stalling.entrants.exists() and not stalling.ladders.exists()


def test_a_check_that_is_still_due_lets_no_later_change_in(new_cup):
    cup = new_cup()
    agent = registration.register("a", [cup.ladder], url=URL, game_cap=99)
    cup.be_down(HOUR + 60)
    agent = registration.change(agent, {"url": f"{URL}newer"})
    lifecycle.record_checkup(agent.pk, agent.address, Checkup([]))
    assert not agent.entrants.exists()


def test_teams_lock(new_cup, owner):
    cup, call = new_cup(), caller(owner)
    Ladder.objects.update(format="gen9ou", own_teams=True)
    team = "Pikachu\nAbility: Static\nEVs: 252 SpA\n- Thunderbolt\n"
    made = call(
        "POST", "agents", name="a", inbound=True, ladders=["cup"], teams={"cup": team}, game_cap=99
    )
    cup.be_down(HOUR)
    path = f"agents/{made.json()['id']}"
    for other in (team.replace("Thunderbolt", "Surf"), ""):
        assert "were locked" in call("PATCH", path, teams={"cup": other}).json()["detail"]
    assert call("PATCH", path, teams={"cup": team}).json()["teams"] == made.json()["teams"]


def test_one_accounts_agents_meet_in_a_competition_on_a_public_site(new_cup, owner, settings):
    cup = new_cup()
    cup.lock("a", "b")
    Agent.objects.update(owner=owner)
    settings.PUBLIC_URL = "https://ladder.example"
    assert claimable("computing").count() == 1


def test_an_entrant_cannot_leave_the_field(new_cup, ladder):
    cup = new_cup()
    cup.lock("a", "b")
    with pytest.raises(UserError, match="Retire it there"):
        registration.change(cup.entrants["a"].agent, {}, ladders=[ladder])
    pausing.control(fresh(cup.entrants["a"]), "retire")
    assert [row.out for row in cup.record.standings] == ["withdrew", None]


@pytest.fixture
async def own_teams(simulator):
    return await set_up(simulator, Rules("gen9ou", own_teams=True, turn_cap=2))


@pytest.mark.django_db(transaction=True)
def test_a_team_sent_in_hello_after_the_lock_is_not_played(new_cup, own_teams, serve):
    cup = new_cup(setup=own_teams)
    given = {cup.ladder: read_teams(cup.ladder, pasted(PIKACHU))}
    entrant = cup.enter("a", serve(hello={"team": FURRET}), teams=given)
    cup.lock("b")
    with lane_running() as until:
        until(lambda: not cup.unplayed())
    brought = Match.objects.get().brought[0]
    assert brought["packed"] in entrant.roster.packed and "before the deadline" in brought["fault"]
