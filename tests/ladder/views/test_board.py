"""What the board and an entrant's page say of a record and a cost, and how they fit a phone."""

import json
import re
from itertools import combinations

import pytest
from django.utils.html import strip_tags
from playwright.sync_api import expect

from pokeladder.ladder.agents import lifecycle
from pokeladder.ladder.models import Entrant
from pokeladder.ladder.reports.standings import standings
from pokeladder.ladder.templatetags.figures import spent_by
from pokeladder.ladder.web import charts
from tests.support.browser import PHONE, in_a_browser
from tests.support.lanes import enter, enter_model, place
from tests.support.processes import pokeladder


def words(client, url):
    return " ".join(strip_tags(client.get(url).text).split())


def test_a_draw_is_never_called_a_win(ladder, record, client):
    entrant = record(enter(ladder, "agent"), [True])
    Entrant.objects.filter(pk=entrant.pk).update(wins=0, draws=2)
    assert "0 won, 0 lost, 2 drawn" in words(client, entrant.get_absolute_url())
    assert "50.0% 2 drawn" in words(client, "/")


@pytest.mark.parametrize(("unpriced", "mark"), [(None, ""), (0, "≥ ")])
def test_a_partial_cost_is_a_lower_bound_wherever_it_shows(ladder, record, client, unpriced, mark):
    entrant = enter(ladder, "agent", matches=10)
    record(entrant, [True, False] * 5, lambda index: None if index == unpriced else 0.01)
    page = words(client, entrant.get_absolute_url())
    for before in ("Cost a game", "more games and", "has spent"):
        assert f"{before} {mark}$" in page
    (point,) = charts.trade_off(standings(ladder), "cost_per_game_usd")["points"]
    assert point["partial"] == bool(mark)


def test_spending_that_was_never_reported_is_not_zero(ladder, record):
    unknown, free = (record(enter(ladder, n), [True], cost) for n, cost in [("a", None), ("b", 0)])
    assert [spent_by(0, e.agent) for e in (unknown, free)] == ["an unknown amount", "$0.00"]


def test_my_agents_bounds_spending_as_the_agents_page_does(ladder, record, client, owner, provider):
    endpoint = enter(ladder, "endpoint", owner=owner)
    model = enter_model(ladder, "model", provider().spec(), owner=owner)
    client.force_login(owner)
    for entrant, mark in ((endpoint, "≥"), (model, "≤")):
        record(entrant, [True], lambda place: 0.01 if place else None)
        Entrant.objects.filter(pk=entrant.pk).update(spent_usd=2)
        assert f"Spent {mark} $2.00" in words(client, "/agents/")
        assert f"spent {mark} $2.00" in words(client, entrant.agent.get_absolute_url())


def test_a_chance_of_being_stronger_says_whose_it_is(ladder, record, client):
    weak = record(enter(ladder, "agent", version="weak", matches=4), [False] * 4)
    lifecycle.record_hello(weak.agent_id, "strong")
    record(place(weak.agent.entrants.get(version="strong"), 4), [True] * 4)
    response = client.get(weak.get_absolute_url())
    chances = {
        row.version: m and m.probability_stronger for row, _, m in response.context["versions"]
    }
    assert chances["strong"] > 0.9 and chances["weak"] is None
    assert re.search(
        r"it is stronger<br>than weak.*Chance that agent<br>is the", response.text, re.S
    )


@pytest.mark.stack
def test_a_ladder_is_headed_by_its_formats_name(tmp_path):
    env = {"POKELADDER_HOME": tmp_path}
    pokeladder("ladders", "create", "cup", "--format", "gen8randombattle", env=env)
    # As an earlier release stored it.
    pokeladder("ladders", "create", "gen1randombattle", "--name", "gen1randombattle", env=env)
    listed = json.loads(pokeladder("ladders", "list", "--json", env=env).stdout)["ladders"]
    assert [one["name"] for one in listed[1:]] == [
        "Gen 8 Random Battle (cup)",
        "Gen 1 Random Battle",
    ]


@pytest.mark.stack
def test_a_phone_shows_figures_beside_long_names_and_every_dot_is_named(
    transactional_db, ladder, record, live_server
):
    names = ["W" * 40, "twin-a", "twin-b", "twin-c", "weak"]
    for number, name in enumerate(names):
        entrant = record(enter(ladder, name), [name != "weak", True, False], 0.01 + number / 5000)

    def assert_figures_in_sight(page):
        edges = page.locator("tbody th").evaluate_all(
            "cells => cells.map(cell => cell.nextElementSibling.getBoundingClientRect().right)"
        )
        assert edges and max(edges) < PHONE["width"]

    def visit(page):
        page.set_viewport_size(PHONE)
        page.goto(f"{live_server}{entrant.get_absolute_url()}")
        assert_figures_in_sight(page)
        page.goto(str(live_server))
        assert_figures_in_sight(page)
        drawn = page.evaluate("Chart.getChart(document.querySelector('canvas')).names")
        assert sorted(n["dot"]["point"]["name"] for n in drawn if "dot" in n) == names
        for a, b in combinations([name["box"] for name in drawn], 2):
            across = min(a["right"], b["right"]) - max(a["left"], b["left"])
            assert across <= 0 or min(a["bottom"], b["bottom"]) <= max(a["top"], b["top"])

        heading = page.get_by_role("link", name="Cost a game")
        heading.evaluate("link => link.scrollIntoView({block: 'center', inline: 'end'})")
        scroll = "[scrollY, document.getElementById('board-scroll').scrollLeft]"
        before = page.evaluate(scroll)
        heading.click()
        expect(page.locator("[aria-sort]")).to_have_text("Cost a game")
        assert page.evaluate(scroll) == before and before[1] > 0
        with page.expect_request(lambda request: "sort=" in request.url) as poll:
            pass
        assert poll.value.url == page.url == f"{live_server}/?sort=cost_per_game_usd"

    in_a_browser(visit)
