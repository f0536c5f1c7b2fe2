from dataclasses import astuple
from math import isfinite, log10, sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rating.bradley_terry import POINTS_PER_LOG, Record, fit

FIELD = [Record("a", "b", 30, 10, 2), Record("b", "c", 7, 3), Record("a", "c", 9, 0)]


def test_two_players_match_the_fit_on_paper():
    ratings = fit([Record("new", "anchor", 75, 25)], "anchor", prior=0)
    assert astuple(ratings["anchor"]) == (1500, 0, 1500, 1500)
    assert ratings["new"].rating == pytest.approx(1500 + 400 * log10(3))
    assert ratings["new"].se == pytest.approx(POINTS_PER_LOG / sqrt(100 * 0.75 * 0.25))
    # The likelihood-ratio interval for 75 of 100 is 0.6597 to 0.8277.
    for edge, chance in ((ratings["new"].low, 0.6597), (ratings["new"].high, 0.8277)):
        assert edge == pytest.approx(1500 + 400 * log10(chance / (1 - chance)), abs=0.5)


def test_a_draw_is_half_a_win_each():
    assert fit([Record("a", "b", 6, 2, 4)], "b") == fit([Record("a", "b", 8, 4)], "b")


def test_an_unbeaten_record_is_finite_and_open_upwards():
    rating = fit([Record("new", "anchor", 10, 0)], "anchor")["new"]
    assert rating.rating == pytest.approx(1500 + 400 * log10(10.5 / 0.5))
    assert rating.high - rating.rating > rating.rating - rating.low > 0


def test_those_with_no_path_to_the_anchor_are_unrated():
    island = [Record("x", "y", 3, 1), Record("x", "a", 0, 0)]
    assert fit(FIELD + island, "a").keys() == {"a", "b", "c"}
    assert fit(island, "a") == fit([], "a") == {}


def test_another_anchor_shifts_every_rating_by_one_constant():
    one, other = fit(FIELD, "a"), fit(FIELD, "c")
    assert np.ptp([one[name].rating - other[name].rating for name in "abc"]) < 1e-4


def test_the_order_of_results_does_not_matter():
    one, other = fit(FIELD, "a"), fit(FIELD[::-1], "a")
    assert all(astuple(one[n]) == pytest.approx(astuple(other[n])) for n in "abc")


def test_a_growing_field_does_not_move_a_record():
    record = [Record("weak", "anchor", 4, 196)]
    others = [Record(f"other {n}", "anchor", 5, 5) for n in range(100)]
    alone, crowded = (fit(results, "anchor")["weak"] for results in (record, record + others))
    assert astuple(alone) == pytest.approx(astuple(crowded))


counts = st.sampled_from([0, 0, 1, 5, 1000, 100_000])


@given(st.lists(st.builds(Record, st.integers(0, 7), st.integers(0, 7), counts, counts, counts)))
def test_any_results_give_finite_ordered_intervals(records):
    for name, rating in fit(records, 0).items():
        assert all(map(isfinite, astuple(rating)))
        assert name == 0 or rating.low < rating.rating < rating.high


def test_intervals_after_placement_cover_about_95_in_100():
    random, bots = np.random.default_rng(2), {"weak": 850, "anchor": 1500, "strong": 1650}

    def record(one, strength, other, games):
        wins = random.binomial(games, 1 / (1 + 10 ** ((bots[other] - strength) / 400)))
        return Record(one, other, wins, games - wins)

    covered = 0
    for strength in random.uniform(900, 1900, 400):
        records = [record(a, bots[a], b, 200) for a in bots for b in bots if a < b]
        rating = fit(records + [record("new", strength, bot, 10) for bot in bots], "anchor")["new"]
        covered += rating.low <= strength <= rating.high
    assert 0.92 <= covered / 400 <= 0.98
