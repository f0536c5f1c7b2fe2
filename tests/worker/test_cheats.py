"""An owner gains nothing by going out of reach, and a laptop that sleeps is not wrecked."""

from datetime import timedelta
from threading import Event

import pytest
from django.db.models import F
from django.utils import timezone

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.agent import Busy, Unreachable
from pokeladder.battle.play.log import parse_log
from pokeladder.ladder.agents.lifecycle import record_hello
from pokeladder.ladder.models import Agent, Exhibition, Game, Match, Wait
from pokeladder.ladder.reports.standings import standings
from pokeladder.ladder.scheduling.eligibility import holding_agents
from pokeladder.ladder.scheduling.planning import plan_ladders
from pokeladder.ladder.unrated import exhibitions, situations
from pokeladder.worker.queue import claims
from pokeladder.worker.queue.claims import claim
from pokeladder.worker.queue.waits import LONGEST_WAIT_SECONDS, count_waits, wait_for
from tests.support.cast import Raw, first_action
from tests.support.cheats import SoreLoser, Staller
from tests.support.lanes import all_finished, enter, enter_model, fresh, lane_running, set_rules
from tests.support.providers import failure

WAITING = Match.Lane.WAITING


def row(entrant):
    return next(row for row in standings(fresh(entrant.ladder)) if row.id == entrant.pk)


def hold(cheat, rival, matches, error=None):
    """Begins these, and has the cheat go out of reach in each and then answer hello."""
    for deal in range(100, 100 + matches):
        options = {"lane": WAITING, "begun": True, "planned": True}
        cheat.ladder.matches.create(first=cheat, second=rival, deal=deal, **options)
    for match in claim(WAITING, matches):
        wait_for(match, cheat, f"{match.key}-1", error or Unreachable("Down."))
    record_hello(cheat.agent_id, None)
    count_waits()


def after(seconds):
    Wait.objects.update(counted_at=F("counted_at") - timedelta(seconds=seconds))
    count_waits()
    return [round(wait.seconds / seconds) for wait in Wait.objects.order_by("pk")]


@pytest.fixture
def pair(ladder, record):
    return [fresh(record(enter(ladder, name, matches=8), [1, 0] * 4, 0)) for name in "ab"]


@pytest.mark.stack
def test_thinking_while_out_of_reach_is_latency_and_soon_goes_to_the_autopilot(
    transactional_db, ladder
):
    set_rules(ladder, turn_cap=4)
    with Staller(1) as server:
        entrant = enter(ladder, "staller", server, matches=1)
        with lane_running() as until:
            until(all_finished)
    for side, game in zip(("p1", "p2"), Game.objects.order_by("number"), strict=True):
        log = parse_log(game.log_json)
        asked = log.asked(side)
        assert [d.source for d in asked[:3]] == ["agent", "agent", "autopilot"]
        assert all(d.latency_ms > 1000 for d in asked)
        away = sum(wait.seconds for wait in log.waits)
        assert sum(d.latency_ms for d in asked) / 1000 > away - 0.05 * len(asked)
    assert row(entrant).latency_p50_ms > 1000 and "excuses only 2" in fresh(entrant).last_fault


@pytest.mark.stack
def test_a_sore_loser_begins_nothing_more_until_it_plays_on(transactional_db, ladder):
    set_rules(ladder, turn_cap=3)
    with SoreLoser() as server:
        entrant = enter(ladder, "sore", server, matches=5, games_at_once=2)
        with lane_running() as until:
            until(lambda: Wait.objects.count() >= 2)
            Agent.objects.filter(name="sore").update(games_at_once=5)
            until(lambda: Wait.objects.count() >= 6)
            assert Match.objects.filter(begun=True).count() == row(entrant).held == 2
            server.relents = True
            until(all_finished)
    assert (fresh(entrant).games, row(entrant).held) == (10, 0)


@pytest.mark.stack
def test_retry_after_is_honoured_but_dodges_no_loss(transactional_db, ladder, serve):
    server = serve(decide=Raw(status=429, headers={"Retry-After": 10**6}))
    entrant = enter(ladder, "later", server, matches=2, games_at_once=1)
    with lane_running() as until:
        until(Wait.objects.exists)
        assert fresh(entrant.agent).contact_at > timezone.now() + timedelta(hours=23)
        assert row(entrant).held == 1
        Wait.objects.update(seconds=LONGEST_WAIT_SECONDS)
        until(lambda: fresh(entrant).games)
    assert (fresh(entrant).losses, len(server.received("decide"))) == (2, 1)


def test_held_matches_come_first_and_their_clocks_run_until_they_move(pair, ladder):
    cheat, _ = pair
    hold(cheat, ladder.anchor, 3)
    ladder.matches.create(first=cheat, second=ladder.anchor, deal=9, lane=WAITING)
    assert after(30) == [0, 0, 0], "no worker has come for them, which is our delay"
    Agent.objects.filter(name="a").update(games_at_once=1)
    Exhibition.objects.create(entrant=cheat)
    assert [match.deal for match in claim(WAITING, 9)] == [100]
    assert after(30) == [0, 1, 1]

    Wait.objects.update(seconds=LONGEST_WAIT_SECONDS)
    count_waits()
    assert [(m.deal, m.given_up_by) for m in claim(WAITING, 9)] == [(101, cheat), (102, cheat)]


def test_an_agent_that_holds_a_match_takes_on_no_other_work(pair, ladder, client):
    cheat, _ = pair
    Agent.objects.filter(name="a").update(open_to_visitors=True)
    ladder.pairs.filter(opponent=cheat).update(wins=100, losses=100, score_products=25)
    ladder.entrants.filter(pk=cheat.pk).update(low=1490, high=1510)
    assert row(cheat).provisional is False
    hold(cheat, ladder.anchor, 1)
    with pytest.raises(UserError, match="not taking challenges"):
        exhibitions.start(fresh(cheat), "visitor")
    with pytest.raises(UserError, match="held"):
        situations.start(fresh(cheat), "shown")
    assert (row(cheat).held, row(cheat).provisional, row(ladder.anchor).held) == (1, True, 0)
    assert "1 held" in client.get(ladder.get_absolute_url()).text


def test_the_rival_of_one_who_holds_its_matches_plays_on_and_is_on_no_clock(pair):
    cheat, rival = pair
    hold(cheat, rival, 4)
    Agent.objects.filter(name="a").update(games_at_once=1)
    plan_ladders()
    met = [set(match.entrants) - {rival} for match in claim(WAITING, 9)]
    assert len(met) == 4 and met.count({cheat}) == 1
    assert row(rival).held == 0


def test_a_busy_rival_runs_down_nobodys_day(pair, ladder):
    laptop, rival = pair
    hold(laptop, rival, 1)
    Agent.objects.filter(name="b").update(games_at_once=1)
    far = timezone.now() + timedelta(days=1)
    options = {"lane": WAITING, "state": "running", "held_until": far}
    ladder.matches.create(first=rival, second=ladder.anchor, deal=9, **options)
    assert claim(WAITING, 9) == [] and after(30) == [0]
    for deal in range(10, 20):
        ladder.matches.create(first=laptop, second=ladder.anchor, deal=deal, lane=WAITING)
    assert len(claim(WAITING, 9)) == 3, "its fourth place is kept for the match to resume"
    assert row(laptop).held == 0


def test_a_hello_is_not_a_move(transactional_db, pair, ladder, serve):
    cheat, released = pair[0], Event()
    server = serve(decide=lambda message: released.wait(60) and first_action(message))
    Agent.objects.filter(name="a").update(url=server.url)
    set_rules(ladder, turn_cap=2, game_cap=0)
    hold(cheat, ladder.anchor, 1)
    ladder.matches.create(first=cheat, second=ladder.anchor, deal=9, lane=WAITING)
    with lane_running() as until:
        until(lambda: server.received("decide"))
        assert (row(cheat).held, claim(WAITING, 9)) == (1, [])
        released.set()
        until(lambda: Match.objects.get(deal=9).begun)


def test_held_matches_that_cannot_run_crowd_out_nobody(pair, ladder, monkeypatch):
    monkeypatch.setattr(claims, "CANDIDATES", 3)
    hold(pair[0], ladder.anchor, 3)
    Agent.objects.filter(name="a").update(games_at_once=1)
    far = timezone.now() + timedelta(days=1)
    options = {"lane": WAITING, "state": "running", "held_until": far}
    ladder.matches.create(first=pair[0], second=ladder.anchor, deal=9, **options)
    newcomer = enter(ladder, "newcomer", matches=1)
    assert [match.first for match in claim(WAITING, 9)] == [newcomer]


def test_a_match_on_an_engine_that_is_gone_holds_nothing_up(pair, ladder):
    hold(pair[0], ladder.anchor, 1)
    assert list(holding_agents()) == [pair[0].agent_id]
    set_rules(ladder, engine="0.0.1")
    assert list(holding_agents()) == []


def test_a_known_providers_outage_is_shown_but_never_forfeits(pair, ladder):
    model, _ = pair
    hold(model, ladder.anchor, 1, Busy("Down."))
    Match.objects.filter(deal=100).update(state="waiting")
    Wait.objects.update(seconds=LONGEST_WAIT_SECONDS)
    count_waits()
    assert (row(model).held, Match.objects.get(deal=100).given_up_by) == (1, None)


@pytest.mark.stack
@pytest.mark.django_db(transaction=True)
def test_a_cap_lowered_during_an_outage_starts_the_clock(ladder, provider, monkeypatch):
    monkeypatch.setattr("pokeladder.battle.play.asking.PAUSES_WHEN_BUSY", ())
    spec = provider(failure(503), hosted_as="openai").spec(provider="openai")
    model = enter_model(ladder, "model", spec, matches=1)
    with lane_running() as until:
        until(Wait.objects.filter(excused=True).exists)
        Agent.objects.filter(name="model").update(dollar_cap=0)
        until(Wait.objects.filter(excused=False).exists)
    Wait.objects.update(seconds=LONGEST_WAIT_SECONDS)
    count_waits()
    assert Match.objects.get().given_up_by == model
