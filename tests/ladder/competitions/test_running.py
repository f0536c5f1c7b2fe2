"""A competition runs to its end, whatever an owner who is losing does, and whenever we are down."""

from datetime import timedelta
from functools import partial

import pytest
from django.utils import timezone

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.agent import Busy, Unreachable
from pokeladder.ladder.agents import closing, lifecycle, pausing
from pokeladder.ladder.competitions import organising
from pokeladder.ladder.competitions.upkeep import report_up, run_competitions
from pokeladder.ladder.models import Agent, Entrant, Entry, Exhibition, Gateway, Match
from pokeladder.ladder.monitoring.queue_status import requeue
from pokeladder.ladder.reports.activity import agent_activity
from pokeladder.ladder.results.fitting import read_totals
from pokeladder.worker.queue import claims, waits
from pokeladder.worker.queue.changes import Change, Lookout
from pokeladder.worker.upkeep import upkeep
from tests.support.competitions import HOUR
from tests.support.lanes import enter, fresh, lane_running
from tests.support.processes import until
from tests.support.providers import KEY


def disqualify(cup, *names):
    entries = Entry.objects.filter(entrant__agent__name__in=names)
    organising.disqualify(entries, "It had help.")


def test_five_entrants_go_from_a_round_robin_through_byes_to_a_champion(new_cup):
    cup = new_cup()
    cup.qualify(*"abcde")
    totals = read_totals(cup.ladder)
    assert cup.seeds == [*"abcde"]
    assert [cup.outcome(n) for n in (1, 3, 4)] == [("bye", "a"), ("bye", "b"), ("bye", "c")]
    # A series begins as soon as both of its entrants are known.
    assert cup.play(6, "22") == ("games", "c")
    assert cup.play(2, "12", "21") == ("games", "e")
    assert cup.play(5, "1-", "12") == ("games", "a")
    assert cup.play(7, "22") == ("games", "c")
    assert (cup.row.stage, cup.name(cup.record.champion), cup.row.due_at) == ("ended", "c", None)
    assert (read_totals(cup.ladder), cup.ladder.games) == (totals, 20)
    assert (fresh(cup.entrants["c"]).games, fresh(cup.entrants["c"]).knockout_games) == (8, 4)


@pytest.mark.parametrize("qualifier", ["round-robin", "ladder"])
def test_nothing_begins_after_the_close_and_what_has_begun_is_played_out(new_cup, qualifier):
    cup = new_cup(qualifier=qualifier)
    cup.lock(*"abc")
    begun = cup.unplayed(first=cup.entrants["b"])[0]
    Match.objects.filter(pk=begun.pk).update(begun=True)
    cup.skip_to(cup.row.closes_at - timedelta(seconds=1))
    cup.be_down(2)
    assert list(claims.claimable("computing")) == [begun]
    upkeep()
    assert (cup.row.stage, cup.unplayed()) == ("qualifier", [begun])
    cup.finish(begun, "11")
    cup.wait(30)
    upkeep()
    assert cup.row.stage in ("knockout", "ended") and not cup.unplayed(series=None)
    assert [row.games for row in cup.record.standings if cup.name(row.entrant) == "b"] == [2]


@pytest.mark.parametrize("down_from", [-600, 600])
def test_downtime_across_a_deadline_takes_nothing_from_the_qualifier(new_cup, down_from):
    cup = new_cup()
    for name in "abc":
        cup.enter(name)
    pausing.control(cup.entrants["c"], "pause")
    cup.wait(HOUR + min(down_from, 0))
    cup.wait(max(down_from, 0))
    cup.be_down(5 * HOUR)
    run_competitions()
    left = (cup.row.qualifier_ends_at - timezone.now()).total_seconds()
    assert left == pytest.approx(HOUR - max(down_from, 0), abs=35)
    assert cup.record.entrants[2].absent_seconds == pytest.approx(max(down_from, 0), abs=35)
    assert claims.claimable("computing").count() == 1


@pytest.mark.parametrize("qualifier", ["round-robin", "ladder"])
def test_a_busy_machine_does_not_move_the_close(new_cup, qualifier):
    cup = new_cup(qualifier=qualifier)
    cup.lock("a", "b")
    cup.skip_to(cup.row.closes_at - timedelta(seconds=100))
    for _ in range(3):
        for _ in range(7):
            cup.be_down(5)
            report_up("computing")
        run_competitions()
    assert (cup.record.delay_seconds, cup.row.is_qualifying, cup.unplayed()) == (0, False, [])


@pytest.mark.parametrize(
    ("qualifier", "up"),
    [
        ("round-robin", [run_competitions]),
        ("round-robin", [run_competitions, partial(report_up, "computing")]),
        ("round-robin", []),
        ("ladder", [partial(report_up, "computing"), partial(report_up, "waiting")]),
        ("ladder", []),
    ],
    ids=["no lane", "one lane", "nothing", "no planner", "nothing on a ladder"],
)
def test_whichever_part_is_down_across_the_close_its_time_is_given_back_once(
    new_cup, serve, qualifier, up
):
    cup = new_cup(qualifier=qualifier)
    cup.enter("a", serve())
    cup.lock("b", "c")
    cup.skip_to(cup.row.closes_at - timedelta(seconds=70))
    for _ in range(21):
        cup.be_down(6)
        for part in up:
            part()
    # The lanes may well be back before the chores.
    assert report_up("waiting") and report_up("computing")
    run_competitions()
    left = (cup.row.qualifier_ends_at - timezone.now()).total_seconds()
    assert left == pytest.approx(70, abs=20) and claims.claimable("waiting").exists()


@pytest.mark.django_db(transaction=True)
def test_a_lane_with_nothing_that_it_can_begin_still_says_that_it_is_up(new_cup):
    cup = new_cup()
    pausing.control(cup.enter("a"), "pause")
    cup.lock("b")
    heard = set()
    with lane_running(Match.Lane.COMPUTING):
        until(lambda: heard.add(cup.row.heard_at["computing"]) or len(heard) == 3, 25)


def test_the_close_does_not_move_if_nothing_was_left_to_play(new_cup):
    cup = new_cup()
    cup.lock("a", "b")
    cup.finish(*cup.unplayed(), "22")
    cup.wait(60)
    cup.be_down(5 * HOUR)
    run_competitions()
    assert (cup.row.stage, cup.record.delay_seconds, cup.seeds) == ("knockout", 0, ["b", "a"])


def test_pausing_while_ahead_in_a_round_robin_loses_the_rest(new_cup):
    cup = new_cup(matches_a_pair=3)
    cup.lock("a", "b")
    cup.finish(cup.unplayed()[0], "11")
    pausing.control(cup.entrants["a"], "pause")
    cup.skip_to(cup.row.closes_at - timedelta(seconds=1))
    pausing.control(cup.entrants["a"], "resume")
    cup.close()
    assert [(cup.name(r.entrant), r.points) for r in cup.record.standings] == [("b", 4), ("a", 2)]


def cap(entrant, **caps):
    Agent.objects.filter(pk=entrant.agent_id).update(**caps)


def connect_to_us(entrant):
    Gateway.objects.create(address="127.0.0.1:1", until=timezone.now() + timedelta(days=9))
    cap(entrant, is_inbound=True)


def go_away(entrant):
    lifecycle.record_unreachable(entrant.agent_id, Unreachable("gone"))
    cap(entrant, contact_at=timezone.now() + timedelta(days=9))


STALLS = {
    "pause": lambda entrant: pausing.control(entrant, "pause"),
    "game cap": lambda entrant: cap(entrant, game_cap=4),
    "dollar cap": lambda entrant: cap(entrant, dollar_cap=0),
    "disabled account": lambda entrant: cap(entrant, closed="disabled"),
    "failed check": lambda entrant: cap(entrant, status="failed_check"),
    "out of reach": go_away,
    "not connected": connect_to_us,
}


@pytest.mark.parametrize("stall", STALLS)
def test_every_way_to_keep_a_series_waiting_ends_in_a_no_show(new_cup, stall):
    cup = new_cup(best_of=5)
    cup.qualify("a", "b")
    cup.play(1, "11")
    STALLS[stall](cup.entrants["a"])
    cup.wait(HOUR - 60)
    cup.be_down(9 * HOUR)
    run_competitions()
    assert cup.outcome(1) == (None, None)
    cup.wait(60)
    assert (cup.outcome(1), cup.row.stage) == (("no_show", "b"), "ended")


@pytest.mark.parametrize(
    "leave", [lambda e: pausing.control(e, "retire"), lambda e: closing.delete_agent(e.agent)]
)
def test_one_that_leaves_is_a_no_show_once_its_begun_matches_have_ended(new_cup, leave):
    cup = new_cup(best_of=9)
    cup.qualify("a", "b")
    first, *_ = cup.unplayed()
    Match.objects.filter(pk=first.pk).update(begun=True)
    leave(cup.entrants["a"])
    run_competitions()
    assert (cup.outcome(1), cup.unplayed()) == ((None, None), [first])
    assert cup.play(1, "11") == ("no_show", "b")


def test_spells_away_add_up_within_a_series_and_start_afresh_in_the_next(new_cup):
    cup = new_cup()
    cup.qualify(*"abc")
    for series, winner in ((2, None), (3, None), (3, "a")):
        pausing.control(cup.entrants["b"], "pause")
        cup.wait(0.6 * HOUR)
        assert cup.outcome(series)[1] == winner
        pausing.control(cup.entrants["b"], "resume")
        cup.wait(HOUR)
        if series == 2:
            cup.play(2, "11")


def test_if_both_stay_away_the_higher_seed_goes_on(new_cup):
    cup = new_cup()
    cup.qualify("a", "b")
    Entrant.objects.update(paused=True)
    cup.wait(HOUR + 1)
    assert cup.outcome(1) == ("no_show", "a")


@pytest.mark.parametrize(
    "ours",
    [
        lambda entrant: Entrant.objects.filter(pk=entrant.pk).update(operator_pause="Tomorrow."),
        lambda entrant: cap(entrant, is_inbound=True),
        lambda entrant: cap(entrant, status="unreachable", contact_at=timezone.now()),
    ],
    ids=["the organiser's pause", "no web process", "no worker calls it"],
)
def test_what_waits_for_us_is_no_no_show(new_cup, ours):
    cup = new_cup()
    cup.qualify("a", "b")
    ours(cup.entrants["a"])
    cup.wait(60)
    cup.wait(9 * HOUR)
    assert cup.outcome(1) == (None, None)


def test_a_known_providers_outage_loses_a_series_only_after_a_day(new_cup, provider):
    cup, spec = new_cup(), provider(hosted_as="openai").spec(provider="openai")
    entrant = cup.enter("a", version=spec.version, model=(spec, KEY))
    cup.qualify("b")
    go_away(entrant)
    cup.wait(23 * HOUR)
    assert cup.outcome(1) == (None, None)
    assert "see its rules on no-shows" in agent_activity(fresh(entrant.agent)).detail
    cup.wait(HOUR + 1)
    cup.wait(HOUR + 1)
    assert cup.outcome(1) == ("no_show", "b")


@pytest.mark.parametrize(
    ("error", "patience", "waited"), [(Unreachable, 100, 0), (Busy, 10, 24 * HOUR - 100)]
)
def test_a_begun_match_is_given_up_after_the_patience_or_a_day_of_outage(
    new_cup, serve, error, patience, waited
):
    cup = new_cup(patience_seconds=patience)
    cup.enter("a", serve())
    cup.qualify("b")
    [match] = claims.claim("waiting", 1)
    Match.objects.filter(pk=match.pk).update(begun=True)
    waits.wait_for(fresh(match), cup.entrants["a"], f"{match.key}-1", error("429"))
    match.waits.update(counted_at=timezone.now(), seconds=waited)
    cap(cup.entrants["a"], contact_at=timezone.now() + timedelta(days=9))
    given_up = []
    for pass_time in (cup.wait, cup.be_down, cup.wait, cup.wait):
        pass_time(40)
        upkeep()
        given_up.append(fresh(match).given_up_by)
    assert given_up == [None, None, None, cup.entrants["a"]]


def test_a_begun_match_is_not_given_up_while_no_worker_calls_its_agent(new_cup, serve):
    cup = new_cup(patience_seconds=100)
    cup.enter("a", serve())
    cup.qualify("b")
    [match] = claims.claim("waiting", 1)
    Match.objects.filter(pk=match.pk).update(begun=True)
    waits.wait_for(fresh(match), cup.entrants["a"], f"{match.key}-1", Unreachable("gone"))
    match.waits.update(counted_at=timezone.now())
    for _ in range(5):
        cup.wait(40)
        upkeep()
    assert (fresh(match).state, fresh(match).given_up_by) == ("waiting", None)


@pytest.mark.django_db(transaction=True)
def test_an_endpoint_that_names_another_version_plays_no_game_and_is_a_no_show(new_cup, serve):
    cup, server = new_cup(patience_seconds=1), serve(hello={"version": "2"})
    cup.enter("a", server, version="1")
    cup.qualify("b")
    with lane_running() as with_upkeep_until:
        with_upkeep_until(lambda: cup.row.stage == "ended")
    assert (cup.outcome(1), server.received("decide")) == (("no_show", "b"), [])


def test_other_work_cannot_keep_an_agent_from_its_series(new_cup, ladder, serve):
    cup = new_cup()
    a, b = (cup.enter(name, serve(), games_at_once=1) for name in "ab")
    cup.qualify()
    elsewhere = enter(ladder, "c", serve())
    Match.objects.filter(first=elsewhere).update(
        first=Entrant.objects.create(agent=a.agent, ladder=ladder)
    )
    Exhibition.objects.create(entrant=b)
    assert [match.series.number for match in claims.claim("waiting", 9)] == [1]


def test_a_void_match_is_replaced_and_stays_void(new_cup):
    cup = new_cup()
    cup.qualify("a", "b")
    [match] = cup.unplayed()
    for failures in range(10):
        assert (fresh(match).state, fresh(match).failures_in_a_row) == ("queued", failures)
        claims.fail(*claims.MATCHES.take([fresh(match)]), "ours")
    assert requeue(Match.objects.all()) == 0
    run_competitions()
    assert cup.play(1, "22") == ("games", "b")


def test_a_disqualification_strikes_out_a_qualifier_and_loses_a_series(new_cup):
    cup = new_cup()
    cup.lock(*"abcd")
    for match in cup.unplayed()[:-1]:
        cup.finish(match, "11")
    disqualify(cup, "a")
    cup.close()
    assert cup.seeds == [*"bcd"]
    cup.play(2, "11")
    disqualify(cup, "c")
    assert [cup.outcome(n) for n in (2, 3)] == [("games", "c"), ("disqualification", "b")]
    assert (cup.seeds, cup.row.stage) == ([*"bcd"], "ended")
    with pytest.raises(UserError, match="final"):
        disqualify(cup, "b")


@pytest.mark.parametrize("names", ["", "a"])
def test_a_round_robin_with_nobody_to_play_ends(new_cup, names):
    cup = new_cup()
    cup.qualify(*names)
    assert (cup.row.stage, cup.record.champion) == ("ended", None)


def test_a_waiting_competition_costs_one_query_and_wakes_the_chores_at_its_deadline(
    new_cup, django_assert_num_queries, monkeypatch
):
    monkeypatch.setattr("pokeladder.worker.queue.changes.NEWS_AT_LEAST_EVERY", timedelta(days=9))
    cup, lookout = new_cup(), Lookout()
    for stage in ("qualifier", "ended"):
        lookout.look()
        cup.be_down(HOUR - 10)
        with django_assert_num_queries(1):
            run_competitions()
        assert lookout.look() is Change.NONE
        cup.be_down(11)
        assert lookout.look() is Change.NEWS
        run_competitions()
        assert cup.row.stage == stage
