"""A person against an agent, and games watched live, with the real claim loop."""

import re
import threading
from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from pokeladder.battle.play.log import parse_log
from pokeladder.battle.records.verify import verify_log
from pokeladder.battle.rules.rules import Rules
from pokeladder.ladder.models import Agent, Broadcast, Exhibition, Game, Ladder, Match
from pokeladder.ladder.replays.simulator import with_simulator
from pokeladder.ladder.scheduling.budget import spent
from pokeladder.ladder.scheduling.placement import create_ladder
from pokeladder.ladder.unrated import exhibitions
from pokeladder.worker.queue import claims
from tests.support.browser import PHONE, in_a_browser
from tests.support.cast import HANG_UP, first_action
from tests.support.games import set_up
from tests.support.lanes import all_finished, enter, fresh, lane_running, set_rules

# Workers use the database from another thread.
pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.stack
def test_a_whole_vgc_game_is_played_by_clicking(ladder, live_server, client, monkeypatch):
    monkeypatch.setattr(Exhibition._meta.get_field("secret"), "get_default", lambda: "seeded")
    setup = with_simulator(
        Rules().engine, lambda simulator: set_up(simulator, Rules("gen9vgc2025regi"))
    )
    create_ladder(Ladder(slug="vgc", name="VGC"), setup)
    Match.objects.all().delete()

    def choose(page):
        chosen = None
        for question in page.locator("fieldset.question").all():
            texts = [text.strip() for text in question.locator(".act:visible").all_inner_texts()]
            usable = [text for text in texts if text != chosen or text.startswith("Use")]
            chosen = max(
                usable,
                key=lambda text: ("on foe" in text, "on foe 2" in text, text.startswith("Use")),
            )
            question.get_by_text(chosen, exact=True).click()
        if page.locator("fieldset.question").count() > 1:
            page.get_by_role("button", name="Confirm").click()

    def visit(page):
        page.set_viewport_size(PHONE)
        page.goto(f"{live_server}/play/")
        opponents = page.get_by_role("region", name="VGC")
        opponents.get_by_role("button", name=re.compile("^minimax")).click()
        page.get_by_label("Pick 1").select_option("P2")
        page.get_by_role("button", name="Confirm").click()
        expect(page.get_by_role("alert")).to_have_text("No Pokémon can be picked twice.")
        expect(page.get_by_role("alert")).to_be_in_viewport()
        page.get_by_label("Pick 2").select_option("P6")
        page.get_by_role("button", name="Confirm").click()
        for number in range(2, 300):
            asked = page.locator(f"form[data-question='{number}'] > fieldset:enabled")
            expect(asked.or_(page.locator("#replay"))).to_be_visible()
            if page.locator("#replay").count():
                break
            if number == 3:
                page.reload()
            choose(page)
        expect(page.locator(".now")).to_have_text("The end")
        expect(page.get_by_role("heading", name="The last turn")).to_be_in_viewport()
        page.get_by_role("link", name="Start").click()
        expect(page.locator(".now")).to_have_text("Preview")
        page.keyboard.press("ArrowRight")
        expect(page.get_by_text("legal actions were scored by")).to_be_visible()
        page.get_by_role("button", name="Play").click()
        expect(page.locator(".now")).to_have_text("Turn 2")
        page.get_by_text("The arrow keys step").scroll_into_view_if_needed()
        expect(page.get_by_role("link", name="Back")).to_be_in_viewport()

    with lane_running(Match.Lane.COMPUTING):
        in_a_browser(visit)
    log = parse_log(client.get(f"{Exhibition.objects.get().get_absolute_url()}game.json").content)
    assert (log.end, log.decisions[0].action) == ("win", "team 2634")
    assert any(re.search(r"move \d 2", d.action) for d in log.decisions if d.side == "p1")
    assert with_simulator(log.engine, lambda simulator: verify_log(simulator, log)) is None
    assert not Game.objects.exists()


def challenge(client, entrant, **extra):
    response = client.post("/play/", {"entrant": entrant.pk}, **extra)
    return Exhibition.objects.latest("pk") if response.status_code == 302 else response.text


def move(client, until, game):
    until(lambda: fresh(game).asked > fresh(game).answered or fresh(game).ended)
    for _ in range(2):
        # The second, as from a double click, is dropped.
        client.post(game.get_absolute_url(), {"number": game.answered + 1, "action": "A1"})
    game.answered += 1


def test_an_abandoned_game_ends_by_itself(ladder, client):
    game = challenge(client, ladder.anchor)
    with lane_running(Match.Lane.COMPUTING) as until:
        move(client, until, game)
        until(lambda: fresh(game).asked == 2)
        assert len(fresh(game).answers) == 1
        Exhibition.objects.update(touched_at=timezone.now() - timedelta(minutes=16))
        until(lambda: fresh(game).ended)
    assert "max-damage won: You left the game." in client.get(game.get_absolute_url()).text


def test_one_visitor_is_rate_limited_and_another_is_not(ladder, client):
    for _ in range(exhibitions.GAMES_AN_HOUR):
        challenge(client, ladder.anchor)
    assert "games in an hour" in challenge(client, ladder.anchor)
    assert isinstance(challenge(client, ladder.anchor, REMOTE_ADDR="203.0.113.9"), Exhibition)


def test_a_paid_agent_plays_visitors_only_if_allowed_and_inside_its_cap(
    ladder, record, serve, client
):
    server = serve(decide=lambda message: first_action(message, usage={"cost_usd": 1}))
    entrant = record(enter(ladder, "paid", server, matches=1, games_at_once=1), [True], 0.001)
    agent = Agent.objects.filter(pk=entrant.agent_id)
    assert "not taking challenges" in challenge(client, entrant)
    agent.update(open_to_visitors=True)
    assert "no room under a cap" in challenge(client, entrant)
    agent.update(dollar_cap=2)
    game = challenge(client, entrant)
    assert "as many people as it can" in challenge(client, entrant)
    rated = ladder.matches.create(first=entrant, second=ladder.anchor, deal=9, lane="waiting")
    assert claims.claim(Match.Lane.WAITING, 9) == []
    rated.delete()
    with lane_running() as until:
        while not fresh(game).ended:
            move(client, until, game)
    assert "paid reached its owner&#x27;s cap" in client.get(game.get_absolute_url()).text
    assert len(server.received("decide")) == int(spent(agent.get())) == 2
    assert game.key not in str(server.messages)


def test_a_visitor_holds_up_no_other_agent_and_an_idle_one_nobody(ladder, client):
    open_, closed = (enter(ladder, n, matches=0, games_at_once=1, game_cap=9) for n in "ab")
    Agent.objects.filter(name="a").update(open_to_visitors=True)
    challenge(client, open_)
    both, alone = (
        ladder.matches.create(first=closed, second=other, deal=9, lane="waiting")
        for other in (open_, ladder.anchor)
    )
    assert claims.claim(Match.Lane.WAITING, 9) == [alone]
    alone.delete()
    Exhibition.objects.update(asked=1, touched_at=timezone.now() - timedelta(minutes=3))
    assert claims.claim(Match.Lane.WAITING, 9) == [both]


def test_an_agent_that_goes_away_forfeits_a_visitors_game(ladder, serve, client):
    entrant = enter(ladder, "gone", serve(decide=HANG_UP, hello=HANG_UP), matches=0, game_cap=9)
    Agent.objects.update(open_to_visitors=True)
    game = challenge(client, entrant)
    with lane_running() as until:
        move(client, until, game)
        until(lambda: fresh(game).ended)
    assert "You won: gone could not be reached." in client.get(game.get_absolute_url()).text


def test_the_table_shows_what_a_player_needs_and_says_why_a_click_did_nothing(ladder, client):
    game = challenge(client, ladder.anchor)
    url = game.get_absolute_url()
    with lane_running(Match.Lane.COMPUTING) as until:
        move(client, until, game)
        until(lambda: fresh(game).asked == 2)
        page = client.get(url)
        stale = client.post(url, {"number": 1, "action": "A2"}).text
        assert "not one of the choices" in client.post(url, {"number": 2, "action": "Z"}).text
        client.post(url, {"number": 2, "resign": 1})
        until(lambda: fresh(game).ended)
    assert "already been made" in stale and len(fresh(game).answers) == 2
    own = page.context["state"].own.bench[0]
    assert f"Spe {own.stats['spe']}" in page.text and f"HP {own.hp}/{own.max_hp}" in page.text
    assert f"{own.moves[0].type}, {own.moves[0].category.lower()}" in page.text
    assert [turn for turn, _ in page.context["story"]] == [0, 1]
    assert "The last turn" in client.get(url, {"step": 9999}).text
    command = re.search(r"ask AGENT (\S+) --turn 1 --side p2", client.get(url).text)
    assert f'filename="{command[1]}"' in client.get(f"{url}game.json")["Content-Disposition"]


@pytest.mark.stack
def test_a_click_that_fails_says_so_and_can_be_made_again(ladder, live_server):
    def visit(page):
        page.goto(f"{live_server}/play/")
        page.get_by_role("button", name="random").click()
        option, alert = page.locator("button.option:enabled").first, page.get_by_role("alert")
        expect(option).to_contain_text("PP")
        page.context.set_offline(True)
        option.click()
        expect(alert).to_contain_text("cannot be reached")
        page.context.set_offline(False)
        cookies = page.context.cookies()
        page.context.clear_cookies()
        option.click()
        expect(alert).to_contain_text("out of date")
        page.context.add_cookies(cookies)
        option.click()
        expect(alert).to_be_hidden()

    with lane_running(Match.Lane.COMPUTING):
        in_a_browser(visit, allowed="htmx:|Failed to load|Error Code 403")
    assert Exhibition.objects.get().answered == 1


def test_a_live_game_shows_only_what_a_spectator_sees_and_then_its_end(ladder, serve, client):
    set_rules(ladder, turn_cap=3)
    released = {"1": threading.Event(), "2": threading.Event()}

    def decide(message):
        if message["turn"] == 2 or message["game_id"].endswith("2"):
            released[message["game_id"][-1]].wait()
        return first_action(message, thought="a private plan")

    server = serve(decide=decide)
    enter(ladder, "agent", server, matches=1)
    with lane_running() as until:
        broadcast = until(lambda: len(server.received("decide")) >= 2 and Broadcast.objects.first())
        url = f"/live/{broadcast.match.key}/"
        listing, during = client.get("/live/").text, client.get(url).text
        released["1"].set()
        until(Game.objects.exists)
        between = client.get(f"{url}?game=1")
        released["2"].set()
        until(all_finished)
    own, _ = server.received("decide")[0]["state"]["seats"]
    assert url in listing and own["active"][0]["species"] in during
    assert f'hx-get="{url}?game=1"' in during
    assert sum(pokemon["species"] in during for pokemon in own["bench"]) <= 1
    assert set(re.findall(r"\d+/(\d+)", broadcast.log)) == {"100"}
    assert all(said in between.text for said in ("at the turn cap", "The last turn", "?game=2"))
    standing = [p for seat in between.context["state"].seats for p in seat.active + seat.bench]
    assert len(standing) < 12 and all(p.hp_percent % 1 == 0 for p in standing)
    assert "a private plan" not in during + between.text
    after = client.get(f"{url}?game=2", headers={"HX-Request": "true"})
    assert after.status_code == 286 and "The last turn" in after.text
    assert client.get("/live/").text.count(" drew with ") == 2
    assert client.get(url).url == f"/games/{broadcast.match.key}-1/"
    assert not Broadcast.objects.exists()
