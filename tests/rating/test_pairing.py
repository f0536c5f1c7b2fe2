"""Whom to pair, the forecast and the sequential test, on simulated players."""

from collections import Counter
from math import inf

import numpy as np
import pytest

from benchmarks import newcomer, scheduling, verdicts
from benchmarks.worlds import World
from pokeladder.bots.reference import COSTLY_BOTS
from pokeladder.rating.bradley_terry import fit
from pokeladder.rating.intervals import margin, ratings
from pokeladder.rating.pairing import Seat, matches_to_target, plan
from pokeladder.rating.results import from_match_totals
from pokeladder.rating.sequential import Comparison

BOTS = [("anchor", "weak", 1000, 980, 480), ("anchor", "twin", 1000, 500, 125)]
FIELD = fit(
    from_match_totals([*BOTS, ("a", "anchor", 40, 20, 5), ("b", "anchor", 8, 4, 1)]), "anchor"
)
BOT = Seat(0, inf, 0)


def planned(seats, unplayed=(), target=50):
    return list(plan(FIELD, seats, unplayed, target))


def test_the_least_certain_goes_first_against_a_neighbour_and_all_get_a_turn():
    seats = {"weak": BOT, "twin": BOT, "a": Seat(110, 2, 2), "b": Seat(240, 2, 2)}
    pairs = planned(seats)
    assert [first for first, _ in pairs[:2]] == ["b", "a"]
    assert Counter(name for pair in pairs for name in pair).items() >= {("a", 2), ("b", 2)}
    assert "weak" not in {second for _, second in pairs}


def test_a_paid_opponent_is_used_only_if_it_tells_far_more():
    def opponent(paid, free):
        return planned({"b": Seat(240, 1, 1), "a": Seat(40, 1, 0, paid), free: BOT})[0][1]

    assert (opponent(True, "twin"), opponent(True, "weak")) == ("twin", "a")


def test_one_with_nothing_to_play_takes_a_poor_opponent_rather_than_wait():
    seats = {"b": Seat(240, 5, 5), "twin": Seat(20, 0, 0), "weak": BOT}
    assert planned(seats) == [("b", "weak")]
    assert planned(seats, [("b", "twin")]) == []


def test_matches_under_way_count_toward_the_target():
    seats = {"a": Seat(110, 500, 500), "anchor": BOT}
    needed = len(planned(seats))
    # ±50 takes 185 even games, and it has 40.
    assert 70 <= needed <= 85
    assert len(planned(seats, [("a", "anchor")] * 30)) == needed - 30


def test_the_ladder_matches_a_round_robin_on_far_fewer_games():
    """Two boards, so the bound is loose. The benchmark measures the figure itself."""
    assert scheduling.measure(boards=2, even=True).games_to_match_it < 0.75 * 8700


@pytest.mark.stack
def test_a_paid_newcomer_needs_few_more_games_than_even_odds_would():
    """Few entrants, so the bound is loose. Without rungs it took 249."""
    assert 185 < newcomer.measure(30, scheduling.GAME_CAP).games < 220


@pytest.mark.parametrize("paid", [False, True])
@pytest.mark.parametrize("strength", [1000, 1900])
def test_the_forecast_after_40_games_is_about_what_it_then_takes(strength, paid):
    random, ratios, own = np.random.default_rng(3), [], len(scheduling.BOTS)
    bots, slow = dict.fromkeys(range(own), False), [scheduling.PLACE[bot] for bot in COSTLY_BOTS]
    for _ in range(3):
        steps = list(scheduling.ladder(World(np.append(scheduling.BOTS, strength), random), paid))
        games, found = next(step for step in steps if step[0] >= 40)
        wide = margin(ratings(found)[own].low, ratings(found)[own].high)
        told = matches_to_target(found, own, wide, bots, 50, bots, (), paid, slow)
        ratios.append(2 * told / (steps[-1][0] - games))
    assert 0.7 < np.median(ratios) < 1.4


@pytest.mark.parametrize("panel", [False, True])
@pytest.mark.stack
def test_false_verdicts_stay_under_5_in_100(panel):
    equal, better = (verdicts.measure(gap, panel, runs=40) for gap in (0, verdicts.MARGIN))
    assert equal.stronger <= 0.05 and better.not_stronger <= 0.05
    assert min(equal.not_stronger, better.stronger) > (0.3 if panel else 0.9)
    assert min(equal.coverage, better.coverage) >= 0.95


def test_a_rout_ends_early_with_a_finite_estimate_and_an_open_end():
    test = Comparison()
    while not test.verdict(0, 50):
        test.add_match(1)
    found = test.difference()
    assert (test.verdict(0, 50), test.trials) == ("above", 8)
    assert 0 < found.low < found.points < found.high == inf


def test_a_panel_that_both_always_beat_decides_nothing():
    test = Comparison()
    for _ in range(500):
        test.add_deal("random", 1, 1)
    assert test.verdict(0, 50) is None
    assert (test.difference().low, test.difference().high) == (-inf, inf)
