from collections import Counter
from datetime import timedelta

import pytest
from django.utils import timezone

from pokeladder.battle.play.agent import Unreachable
from pokeladder.bots.reference import NEIGHBOURS, QUICK_BOTS
from pokeladder.ladder.models import Entrant, Match, Wait
from pokeladder.ladder.scheduling.placement import open_default_ladder
from pokeladder.worker.queue import claims
from pokeladder.worker.queue.leases import MATCHES, LeaseLost
from pokeladder.worker.queue.waits import count_waits, wait_for
from tests.support.lanes import enter, fresh, set_rules

WAITING, COMPUTING = Match.Lane.WAITING, Match.Lane.COMPUTING


def let_time_run_out():
    Match.objects.update(held_until=timezone.now() - timedelta(seconds=1))


def test_neighbouring_bots_play_each_other_25_matches_once(db):
    open_default_ladder()
    ladder = open_default_ladder()
    matches = Match.objects.filter(lane=COMPUTING)
    pairs = Counter(map(frozenset, matches.values_list("first__agent__bot", "second__agent__bot")))
    assert pairs == dict.fromkeys(map(frozenset, NEIGHBOURS), 25)
    assert set().union(*pairs) == set(QUICK_BOTS)
    assert ladder.anchor.agent.name == "max-damage"


def test_every_entrant_meets_each_baseline_on_the_same_deal_with_its_own_dice(ladder):
    for entrant in (enter(ladder, "one"), enter(ladder, "other")):
        matches = Match.objects.filter(first=entrant).values_list("second__agent__name", "deal")
        assert sorted(matches) == [("max-damage", 0), ("minimax", 0), ("random", 0)]
    assert Match.objects.values("secret").distinct().count() == Match.objects.count()


def test_a_newcomer_waits_for_few_of_the_bots_own_matches(db):
    ladder = open_default_ladder()
    entrant = enter(ladder, "newcomer", bot="random")
    ladder.matches.create(first=entrant, second=ladder.anchor, deal=1, lane=COMPUTING, planned=True)
    places = [n for n, match in enumerate(claims.claim(COMPUTING, 100)) if match.first == entrant]
    assert places == [*range(len(NEIGHBOURS), len(NEIGHBOURS) + 3), 3 * len(NEIGHBOURS) + 3]


def test_an_agent_plays_no_more_games_at_once_than_it_allows_and_starves_nobody(ladder):
    busy, other = enter(ladder, "busy", games_at_once=2), enter(ladder, "other", games_at_once=1)
    assert [match.first for match in claims.claim(WAITING, 50)] == [busy, busy, other]
    assert claims.claim(WAITING, 50) == claims.claim(COMPUTING, 50) == []


def test_a_worker_that_lacks_the_engine_claims_nothing(ladder):
    enter(ladder, "agent")
    set_rules(ladder, engine="0.99.0")
    assert claims.claim(WAITING, 1) == []


def test_a_worker_that_lost_its_lease_can_write_nothing(ladder):
    enter(ladder, "agent", matches=1)
    (stale,) = claims.claim(WAITING, 1)
    claims.recover_expired_leases()
    assert MATCHES.renew([stale]) == []
    let_time_run_out()
    claims.recover_expired_leases()
    let_time_run_out()
    (current,) = claims.claim(WAITING, 1)
    with pytest.raises(LeaseLost), MATCHES.holding(stale):
        pass
    claims.fail(stale, "late")
    MATCHES.release(stale)
    assert [m.attempt for m in MATCHES.renew([stale, current])] == [1]
    assert fresh(current).state == Match.State.RUNNING


def test_three_failures_without_progress_void_a_match(ladder):
    enter(ladder, "agent", matches=1)
    states = []
    for progress in (False, False, True, False, False):
        let_time_run_out()
        (match,) = claims.claim(WAITING, 1)
        if progress:
            with MATCHES.holding(match, failures_in_a_row=0):
                pass
        claims.fail(match, "the simulator has stopped")
        states.append(fresh(match).state)
    assert states == ["queued"] * 4 + ["void"]


def test_a_paused_entrant_plays_out_what_it_has_begun_and_starts_nothing(ladder):
    enter(ladder, "agent")
    begun = Match.objects.last()
    Match.objects.filter(pk=begun.pk).update(begun=True)
    Entrant.objects.filter(pk=begun.first_id).update(paused=True)
    assert claims.claim(WAITING, 50) == [begun]


@pytest.mark.parametrize(("gap", "counted"), [(30, 30), (3 * 24 * 3600, 0)])
def test_a_wait_counts_only_while_the_ladder_runs(ladder, gap, counted):
    entrant = enter(ladder, "agent", matches=1)
    Match.objects.update(begun=True)
    (match,) = claims.claim(WAITING, 1)
    wait_for(match, entrant, "game", Unreachable("Could not connect."))
    Wait.objects.update(counted_at=timezone.now() - timedelta(seconds=gap))
    count_waits()
    assert counted <= Wait.objects.get().seconds < counted + 30
    assert fresh(match).state == Match.State.WAITING
