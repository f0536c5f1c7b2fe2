"""2v2 ladders: teams of one agent or two, on the board and in replays."""

import threading

import pytest

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.battle.play.agent import Unreachable
from pokeladder.battle.play.log import parse_log
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.setup import Setup
from pokeladder.bots.models.spec import parse_spec
from pokeladder.bots.remote.checkup import Checkup, Finding
from pokeladder.ladder.accounts.tokens import issue_token
from pokeladder.ladder.agents import lifecycle, registration
from pokeladder.ladder.models import Agent, Broadcast, Game, Ladder, Match
from pokeladder.ladder.reports.bundle import stream_bundle
from pokeladder.ladder.scheduling.placement import create_ladder
from pokeladder.worker.queue import claims
from tests.support.cast import first_action
from tests.support.lanes import all_finished, enter, fresh, lane_running
from tests.support.processes import pokeladder

pytestmark = pytest.mark.django_db(transaction=True)
MARKUP = "<b>go left</b>"


@pytest.fixture
def pairs(ladder):
    rules = Rules(TWO_AGAINST_TWO, turn_cap=5, message_cap=2)
    create_ladder(pairs := Ladder(slug="pairs", name="Pairs"), Setup(rules, []))
    Match.objects.all().delete()
    return pairs


def talker(message):
    return first_action(message, say=MARKUP, usage={"cost_usd": 1})


@pytest.mark.stack
def test_two_agents_are_rated_as_a_team_and_their_chat_is_shown_afterwards(
    ladder, pairs, serve, client, tmp_path
):
    released = threading.Event()
    first = serve(decide=lambda m: (m["turn"] < 3 or released.wait()) and talker(m))
    second = serve(decide=talker, hello={"version": "7"})
    partner = enter(ladder, "second", second, matches=0, version="7").agent
    team = enter(pairs, "first", first, matches=1, talk="one-message", partner=partner.name)
    with lane_running() as until:
        live = until(Broadcast.objects.first)
        watched = client.get(f"/live/{live.match.key}/").text
        released.set()
        until(all_finished)
    assert "second" in watched and "go left" not in watched + live.log
    assert {m["side"] for m in second.received("decide")} == {"p3", "p4"}
    rows = client.get("/api/v1/ladders/pairs/leaderboard").json()["entrants"]
    row = next(row for row in rows if row["id"] == team.pk)
    assert (row["talk"], row["partner"], row["games"]) == ("one-message", "second", 2)
    paid = len(first.received("decide") + second.received("decide"))
    assert 2 * row["cost_per_game_usd"] == fresh(team).spent_usd == paid
    assert "one-message" in client.get(pairs.get_absolute_url()).text
    game = Game.objects.get(p1=team)
    names = [player.name for player in parse_log(game.log_json).players]
    assert names == ["first", "random", "second", "random"]
    for view, shown in (("", True), ("p3", True), ("p2", False), ("p4", False)):
        page = client.get(f"{game.get_absolute_url()}?view={view}").text
        assert ("&lt;b&gt;go left" in page, MARKUP in page) == (shown, False)
    assert client.get(f"{game.get_absolute_url()}?step=99").status_code == 200
    assert "|player|p3|second|" in client.get(f"{game.get_absolute_url()}showdown.html").text
    (tmp_path / "pairs.zip").write_bytes(b"".join(stream_bundle(fresh(pairs))))
    assert pokeladder("verify", tmp_path).stdout.startswith("2 games replayed exactly")


def test_a_solo_replay_shows_one_choice_for_both_seats(pairs, serve, client):
    team = enter(pairs, "alone", serve(), matches=1, talk="solo")
    with lane_running() as until:
        until(all_finished)
    page = client.get(Game.objects.get(p1=team).get_absolute_url())
    assert [choice.decision.half for _, choice in page.context["choices"]] == [None, None, 1]


def test_a_partners_new_version_makes_the_team_a_new_entrant(ladder, pairs, serve):
    partner = enter(ladder, "second", serve(hello={"version": "2"}), matches=0, version="1").agent
    old = enter(pairs, "first", serve(), partner=partner.name)
    with lane_running() as until:
        until(Game.objects.filter(ladder=pairs, number__isnull=False).exists)
    assert (fresh(old).superseded, fresh(old).games, old.agent.entrants.count()) == (True, 0, 2)


def test_a_team_waits_for_a_partner_that_is_away(ladder, pairs, serve):
    second = serve()
    team = enter(
        pairs, "first", serve(), matches=1, partner=enter(ladder, "b", second, 0).agent.name
    )
    second.stop()
    with lane_running() as until:
        until(lambda: fresh(team.agent).status == Agent.Status.UNREACHABLE)
        assert fresh(team.agent).problem.startswith("Its partner, b: Could not connect")
        second.start()
        until(all_finished)
    assert (fresh(team).games, fresh(team).autopilots) == (2, 0)


def test_a_team_begins_nothing_while_its_partner_has_failed_its_check(ladder, pairs, client):
    partner = enter(ladder, "second", matches=0).agent
    team = enter(pairs, "first", partner=partner.name)
    assert claims.claimable(Match.Lane.WAITING).exists()
    lifecycle.record_checkup(partner.pk, "", Checkup([Finding("move", "failed", "No.")]))
    assert not claims.claimable(Match.Lane.WAITING).exists()
    assert "until second is ready (check failed)" in client.get(team.get_absolute_url()).text


def test_a_partners_model_is_swapped_within_the_teams_cap_and_revives_it(ladder, pairs, owner):
    def model(name, **prices):
        return parse_spec({"base_url": "https://models.example/v1", "model": name, **prices}), ""

    def passes(agent):
        agent = fresh(agent)
        lifecycle.record_checkup(agent.pk, agent.address, Checkup([], agent.backend.version))

    prices = {"input_price": 1, "output_price": 1}
    passes(
        partner := registration.register("b", [ladder], owner=owner, model=model("old", **prices))
    )
    team = registration.register(
        "a", [pairs], owner=owner, model=model("own", **prices), partner="b", dollar_cap=5
    )
    passes(team)
    with pytest.raises(UserError, match="dollar cap of a"):
        registration.change(partner, {}, model=model("unpriced"))
    Match.objects.filter(ladder=pairs).update(begun=True)
    lifecycle.record_unreachable(team.pk, Unreachable("Gone."))
    registration.change(partner, {}, model=model("new", **prices))
    passes(partner)
    lifecycle.try_model_again(team.pk, fresh(team).address)
    current = team.entrants.get(superseded=False)
    assert (fresh(team).status, current.partner_backend.spec.model) == ("ready", "new")


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"partner": "theirs"}, "one of your own agents"),
        ({"partner": "a\0b"}, "one of your own agents"),
        ({"partner": "\ud800"}, "one of your own agents"),
        ({"partner": "mine", "talk": "solo"}, "takes no partner"),
        ({"partner": "mine", "ladders": ["pairs", "gen9randombattle"]}, "2v2 ladders only"),
        ({"talk": "silent", "ladders": ["gen9randombattle"]}, "is for a 2v2 ladder"),
        ({"talk": "loud"}, "one-message"),
        ({"partner": "MiniMax", "talk": "silent"}, None),
        ({"partner": "mine"}, None),
    ],
)
def test_a_team_that_cannot_play_is_refused(ladder, pairs, owner, outsider, client, fields, told):
    enter(ladder, "mine", owner=owner)
    enter(ladder, "theirs", owner=outsider)
    wanted = {"name": "team", "url": "https://agent.example/", "ladders": ["pairs"]} | fields
    headers = {"authorization": f"Bearer {issue_token(owner)}"}
    reply = client.post("/api/v1/agents", wanted, "application/json", headers=headers)
    assert (reply.status_code, (told or "team") in reply.text) == (422 if told else 201, True)
    assert Agent.objects.filter(name="team").exists() == (told is None)


def test_the_form_takes_a_mode_and_a_partner(pairs, owner, client):
    client.force_login(owner)
    form = {"name": "team", "url": "https://agent.example/", "ladders": pairs.pk}
    client.post("/agents/new/", form | {"games_at_once": 1, "talk": "silent", "partner": "minimax"})
    agent = Agent.objects.get(name="team")
    assert (agent.mode, agent.partner.name) == ("silent", "minimax")
