"""An agent that connects to us, as its owner sees it."""

import re

import pytest

from pokeladder.ladder.agents import inbound
from pokeladder.ladder.models import Agent
from pokeladder.ladder.unrated import situations
from tests.support.owners import caller

URL = re.compile(r"ws://testserver/connect/(\w{40})/showdown/websocket")


def admitted():
    return [admission.digest for admission in inbound.admissions().values()]


def test_its_page_shows_its_url_once_and_rotates_it(ladder, owner, client):
    client.force_login(owner)
    form = {"name": "mine", "ladders": [ladder.pk], "games_at_once": 1}
    # A double click.
    client.post("/agents/new/inbound/", form)
    page = client.post("/agents/new/inbound/", form, follow=True).text
    agent, secret = Agent.objects.get(name="mine"), URL.search(page)[1]
    assert (admitted(), "Not connected" in page) == ([inbound.digest(secret)], True)
    assert secret not in client.get(agent.get_absolute_url()).text + str(dict(client.session))
    rotated = URL.search(client.post(f"/agents/{agent.pk}/secret/", follow=True).text)[1]
    assert admitted() == [inbound.digest(rotated)] != [inbound.digest(secret)]
    owner.is_active = False
    owner.save()
    assert admitted() == []


def test_a_public_site_gives_its_own_address(ladder, owner, settings):
    settings.PUBLIC_URL = "https://ladder.example.org"
    made = caller(owner)("POST", "agents", name="mine", inbound=True).json()
    assert made["connect_url"].startswith("wss://ladder.example.org/connect/")


@pytest.mark.parametrize("change", [{"open_to_visitors": True}, {"url": "https://example.org/"}])
def test_it_plays_rated_games_alone_and_is_never_called(ladder, owner, change):
    call = caller(owner)
    made = call("POST", "agents", name="mine", inbound=True).json()
    assert call("PATCH", f"agents/{made['id']}", **change).status_code == 422
    assert "only whole games" in situations.obstacle(ladder.entrants.get(agent=made["id"]))
