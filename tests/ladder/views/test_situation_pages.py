"""The situations on the site, and an entrant's run through the real worker."""

import re
from html import unescape
from itertools import chain

import pytest

from pokeladder.battle.situations.suite import select
from pokeladder.ladder.models import Match, SituationRun
from pokeladder.ladder.scheduling.budget import spent
from pokeladder.ladder.unrated import situations
from pokeladder.worker.queue import claims
from tests.support.cast import HANG_UP, Raw, first_action, in_turn
from tests.support.lanes import enter, lane_running

pytestmark = pytest.mark.django_db(transaction=True)
PIKACHU = 1 + [one.id for one in select()].index("pikachu-mewtwo-1")


@pytest.fixture(autouse=True)
def a_short_run(monkeypatch):
    monkeypatch.setattr("pokeladder.worker.jobs.situations.select", lambda: select(sample=6))


def text(client, path):
    response = client.get(path)
    assert response.status_code == 200
    return response.content.decode()


def ended():
    return not situations.under_way().exists()


def paid(message):
    return first_action(message, thought="<b>hm</b>", usage={"cost_usd": 0.25})


def test_a_position_is_browsed_and_its_answer_is_hidden_until_asked_for(client):
    assert "Pikachu against Mewtwo" in "".join(
        text(client, f"/situations/?category=priority&split=development&page={n}") for n in (1, 2)
    )
    page = f"/situations/{PIKACHU}/"
    assert "Aura Sphere" in text(client, page) and "Aura Sphere" not in text(
        client, f"{page}?sheets=hidden"
    )
    assert "Wins this turn" not in text(client, page) and "used Endeavor" in text(client, page)
    assert 'Use Thunderbolt <span class="badge bad">wrong' in text(client, f"{page}?try=move+1")
    assert "Wins this turn against every reply" in text(client, f"{page}?try=")
    assert [client.get(f"/situations/{n}/").status_code for n in (0, 9999)] == [404, 404]
    assert text(client, f"{page}?entrant=²%00&try=%00") and text(
        client, "/situations/?split=x&page=y"
    )


def test_next_keeps_to_the_list_that_was_chosen_and_an_answer_is_scrolled_to(client):
    listed = select("development", "priority")
    page = text(client, "/situations/?category=priority&split=development")
    url = re.search(r'href="(/situations/\d+/[^"]*)"', page)[1]
    for expected in listed[:3]:
        response = client.get(unescape(url))
        assert response.context["situation"] == expected
        url = re.search(r'href="([^"]+)">Next', response.text)[1]
    assert 'action="#answer"' in response.text and 'name="category"' in response.text


def test_a_play_that_aims_at_a_fainted_foe_says_so(client):
    def is_two_against_one(one):
        return one.is_doubles and any("pass" in choices for choices in chain(*one.history))

    number = next(n for n, one in enumerate(select(), 1) if is_two_against_one(one))
    assert "has fainted</small>" in text(client, f"/situations/{number}/")


def test_only_its_owner_runs_an_entrant_and_within_a_cap(client, ladder, serve, owner, outsider):
    server = serve(decide=paid)
    entrant = enter(ladder, "mine", server, matches=0, owner=owner)
    page, agent = f"/entrants/{entrant.pk}/situations/", entrant.agent
    assert client.post(page).status_code == 403
    client.force_login(outsider)
    assert client.post(page).status_code == 403
    client.force_login(owner)
    type(entrant).objects.filter(pk=entrant.pk).update(spent_usd=0.001)
    assert "Set a dollar cap" in client.post(page).content.decode()

    type(agent).objects.filter(pk=agent.pk).update(game_cap=0, dollar_cap=1)
    with lane_running() as until:
        client.post(page, {"sheets": "hidden"})
        until(ended)
        assert len(server.received("decide")) == 4 and "cap is spent" in text(client, page)
        type(agent).objects.filter(pk=agent.pk).update(dollar_cap=5)
        client.post(page, {"sheets": "hidden"})
        until(ended)
        client.post(page, {"sheets": "hidden"})
    agent.refresh_from_db()
    assert (len(server.received("decide")), spent(agent)) == (6, 1.501)
    answers = situations.answers_of(SituationRun.objects.get(state="finished"))
    right = sum(answers[one.id].action in one.accepted for one in select(sample=6))
    client.logout()
    assert f"{right} right of 6" in text(client, page) and "mine" in text(client, "/situations/")
    assert "&lt;b&gt;hm" in text(client, f"/situations/1/?sheets=hidden&entrant={entrant.pk}")


@pytest.mark.parametrize(
    ("later", "problem"), [(HANG_UP, "could not be reached"), ({"version": "2"}, "another version")]
)
def test_a_run_stops_and_keeps_its_answers_if_the_agent_goes(ladder, serve, later, problem):
    server = serve(hello=in_turn({"version": "1"}, {"version": "1"}, then=later))
    situations.start(enter(ladder, "mine", server, matches=0, version="1", game_cap=0), "shown")
    with lane_running() as until:
        until(ended)
    run = SituationRun.objects.get()
    assert (run.state, run.answers.count()) == ("stopped", 2) and problem in run.problem


def test_a_run_takes_one_of_the_agents_places(ladder, serve):
    entrant = enter(ladder, "mine", serve(), games_at_once=2, game_cap=100)
    situations.start(entrant, "shown")
    assert len(claims.claim(Match.Lane.WAITING, 10)) == 1


def test_anyone_logged_in_may_run_a_reference_bot(client, ladder, outsider):
    client.force_login(outsider)
    client.post(f"/entrants/{ladder.anchor_id}/situations/")
    with lane_running(Match.Lane.COMPUTING) as until:
        until(ended)
    assert SituationRun.objects.get(state="finished").answers.count() == 6


def test_a_run_of_autopilots_is_not_held_against_it(ladder, serve, monkeypatch):
    monkeypatch.setattr("pokeladder.worker.jobs.situations.UNANSWERED_TO_STOP", 3)
    server = serve(decide=in_turn(first_action, then=Raw(b"?")))
    situations.start(enter(ladder, "mine", server, matches=0), "shown")
    with lane_running() as until:
        until(ended)
    run = SituationRun.objects.get()
    assert (run.answers.count(), run.problem) == (1, "It gave no usable answer 3 times in a row.")
