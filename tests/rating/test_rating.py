from dataclasses import astuple
from itertools import combinations
from math import isfinite, log10, sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, ndtr

from benchmarks import coverage
from benchmarks.worlds import World, round_robin
from pokeladder.rating import bradley_terry, intervals
from pokeladder.rating.bradley_terry import POINTS_PER_LOG, NoFiniteFit, fit
from pokeladder.rating.intervals import ratings
from pokeladder.rating.ranks import chances_stronger, disagreeing, misfits, rank_ranges
from pokeladder.rating.results import from_games, from_match_totals

FIELD = [("a", "b", 30, 10, 2), ("b", "c", 7, 3), ("a", "c", 9, 0)]


def fitted(records, anchor, prior=1):
    """Of independent games: each record is two names, then wins, losses and any draws."""
    rows = [
        (one, other, score, count)
        for one, other, *counts in records
        for score, count in zip((1, 0, 0.5), counts, strict=False)
    ]
    return fit(from_games(*zip(*rows, strict=True) if rows else [[]] * 4), anchor, prior)


def rate(records, anchor, prior=1):
    return ratings(fitted(records, anchor, prior))


def rate_matches(won_both, split, lost_both):
    totals = ("a", "b", 2 * (won_both + split + lost_both), 2 * won_both + split, won_both)
    return ratings(fit(from_match_totals([totals]), "b"))["a"]


def test_two_players_match_the_fit_on_paper():
    rated = rate([("new", "anchor", 75, 25)], "anchor", prior=0)
    assert astuple(rated["anchor"]) == (1500, 0, 1500, 1500)
    assert rated["new"].rating == pytest.approx(1500 + 400 * log10(3))
    assert rated["new"].se == pytest.approx(POINTS_PER_LOG / sqrt(100 * 0.75 * 0.25))
    # The likelihood-ratio interval for 75 of 100 is 0.6597 to 0.8277.
    for edge, chance in ((rated["new"].low, 0.6597), (rated["new"].high, 0.8277)):
        assert edge == pytest.approx(1500 + 400 * log10(chance / (1 - chance)), abs=0.5)


def misses(size, spread, reach):
    """The fit's errors in points, when each player meets the next `reach` above it.

    Every pair scores just what the true strengths predict, so those are the most likely.
    """
    random = np.random.default_rng(size)
    truth = np.sort(random.uniform(0, spread, size)) / POINTS_PER_LOG
    records = [
        (a, b, *random.integers(1, 200) * expit([truth[a] - truth[b], truth[b] - truth[a]]))
        for a, b in combinations(range(size), 2)
        if b - a <= reach
    ]
    found = fitted([records[i] for i in random.permutation(len(records))], 0, prior=0)
    return POINTS_PER_LOG * np.abs(found.strengths - (truth - truth[0])[found.names])


@pytest.mark.parametrize(
    ("size", "spread", "reach"), [(2, 400, 1), (9, 1000, 9), (40, 3000, 3), (200, 1500, 20)]
)
def test_choix_finds_the_true_strengths_with_one_step_to_finish(size, spread, reach, monkeypatch):
    monkeypatch.setattr(bradley_terry, "MOST_STEPS", 1)
    assert misses(size, spread, reach).max() < 1e-6


def test_a_spread_too_wide_for_choix_is_fitted_as_exactly():
    assert misses(300, 150_000, 2).max() < 1e-6


def test_a_fit_that_choix_has_not_settled_in_its_rounds_is_as_exact(monkeypatch):
    monkeypatch.setattr(bradley_terry, "MOST_ROUNDS", 2)
    assert misses(40, 3000, 3).max() < 1e-6


def test_the_figures_with_draws_and_the_prior_stay_as_published():
    # From the release that fitted by Newton's method alone. Bundles state such figures.
    rated = rate(FIELD, "a")
    assert astuple(rated["b"]) == pytest.approx(
        (1308.0866293, 59.4871158, 1183.9160053, 1419.3145985), abs=1e-6
    )
    assert astuple(rated["c"]) == pytest.approx(
        (1112.9075088, 112.2313839, 864.7161159, 1313.4798214), abs=1e-6
    )


def test_a_long_chain_of_routs_fits_in_any_order():
    chain = [(version + 1, version, 100, 0) for version in range(30)]
    for seed in range(5):
        shuffled = [chain[i] for i in np.random.default_rng(seed).permutation(30)]
        assert rate(shuffled, 0)[30].rating == pytest.approx(1500 + 30 * 400 * log10(201))


def test_one_long_match_is_no_surer_than_its_games_would_be_apart():
    apart, joined = (
        ratings(fit(from_games(["a", "a"], ["b", "b"], [1, 0], [60, 40], match), "b"))["a"]
        for match in (-1, 7)
    )
    assert joined.se >= apart.se


def test_a_draw_is_half_a_win_each():
    assert rate([("a", "b", 6, 2, 4)], "b") == rate([("a", "b", 8, 4)], "b")


def test_an_unbeaten_record_is_finite_and_open_upwards():
    rating = rate([("new", "anchor", 10, 0)], "anchor")["new"]
    assert rating.rating == pytest.approx(1500 + 400 * log10(10.5 / 0.5))
    assert rating.high - rating.rating > rating.rating - rating.low > 0


def test_with_no_prior_an_unbeaten_group_is_named():
    with pytest.raises(NoFiniteFit) as refusal:
        rate([*FIELD, ("x", "y", 1, 1), ("x", "c", 5, 0)], "a", prior=0)
    assert refusal.value.names == ["x", "y"]


def test_games_that_go_together_count_for_less_and_those_that_offset_for_more():
    independent = rate([("a", "b", 400, 400)], "b")["a"].se
    assert rate_matches(100, 200, 100).se == pytest.approx(independent)
    assert rate_matches(200, 0, 200).se == pytest.approx(independent * sqrt(2), rel=0.01)
    assert rate_matches(50, 300, 50).se == pytest.approx(independent / sqrt(2), rel=0.01)


@pytest.mark.parametrize("matches", [1, 5, 100, 100_000])
def test_equal_bots_that_split_every_match_keep_an_interval(matches):
    rating = rate_matches(0, matches, 0)
    # Never less than would be left if one match in `matches` had not been split.
    assert rating.high - rating.rating > POINTS_PER_LOG * 2 / matches
    assert rating.rating - rating.low == pytest.approx(rating.high - rating.rating)


def test_games_and_match_totals_give_one_fit():
    scores, players = [1, 0.5, 0, 0, 1, 0], ["b", "b", "a", "a", "a", "a"]
    games = from_games(players, ["a", "a", "b", "b", "b", "b"], scores, 1, [7, 7, 8, 8, 9, 9])
    totals = from_match_totals([("a", "b", 4, 1, 0), ("b", "a", 2, 1.5, 0.5)])
    one, other = (ratings(fit(results, "b"))["a"] for results in (games, totals))
    assert astuple(one) == pytest.approx(astuple(other))


def test_those_with_no_path_to_the_anchor_are_unrated():
    island = [("x", "y", 3, 1), ("x", "a", 0, 0)]
    assert rate(FIELD + island, "a").keys() == {"a", "b", "c"}
    assert rate(island, "a") == rate([], "a") == {}


def test_another_anchor_shifts_every_rating_by_one_constant_and_changes_no_rank():
    one, other = fitted(FIELD, "a"), fitted(FIELD, "c")
    assert np.ptp([ratings(one)[n].rating - ratings(other)[n].rating for n in "abc"]) < 1e-4
    assert rank_ranges(one, "abc") == rank_ranges(other, "abc")
    assert np.allclose(*(chances_stronger(f, ["a", "b"], ["b", "c"]) for f in (one, other)))


def test_the_order_of_results_does_not_matter():
    one, other = rate(FIELD, "a"), rate(FIELD[::-1], "a")
    assert all(astuple(one[n]) == pytest.approx(astuple(other[n])) for n in "abc")


@pytest.mark.parametrize("hosts", [["anchor"], ["weak"], ["anchor", "weak"]])
def test_entrants_with_no_bearing_on_a_record_do_not_move_it(hosts):
    record = [("weak", "anchor", 200, 4, 1)]
    others = [((host, n), host, 10, 5, 0) for host in hosts for n in range(50)]
    others += [((host, n), (host, n + 1), 10, 10, 5) for host in hosts for n in range(49)]
    alone, crowded = (
        ratings(fit(from_match_totals(totals), "anchor"))["weak"]
        for totals in (record, record + others)
    )
    assert astuple(alone) == pytest.approx(astuple(crowded))


counts = st.sampled_from([0, 0, 1, 5, 1000, 100_000])
players = st.integers(0, 7)


@given(
    st.lists(st.tuples(players, players, st.sampled_from([0, 0.5, 1]), counts, st.integers(-1, 2)))
)
def test_any_results_give_finite_ordered_intervals(rows):
    results = from_games(*zip(*rows, strict=True) if rows else [[]] * 5)
    for name, rating in ratings(fit(results, 0)).items():
        assert all(map(isfinite, astuple(rating)))
        assert name == 0 or rating.low < rating.rating < rating.high


def test_the_short_cuts_for_a_large_field_barely_move_an_interval(monkeypatch):
    random = np.random.default_rng(1)
    world = World(random.uniform(0, 1000, 60), random)
    world.play(round_robin(60, 1))
    whole = fit(world.results(), 0)
    quick = ratings(whole)
    monkeypatch.setattr(intervals, "MOST_DISTANT_PAIRS", 10**6)
    monkeypatch.setattr(intervals, "SMALL_MOVE", 0)
    for name, exact in ratings(whole).items():
        assert astuple(quick[name]) == pytest.approx(astuple(exact), abs=0.5)


@pytest.mark.parametrize("scenario", coverage.SCENARIOS)
def test_intervals_cover_93_to_98_in_100(scenario):
    found = coverage.measure(scenario, boards=120)
    assert 0.93 <= found.intervals <= 0.98
    assert found.rank_ranges >= 0.95
    assert found.boards_with_a_misfit <= 0.05


def test_the_chance_of_being_stronger_uses_the_covariance():
    # Both are barely tied to the anchor, and well measured against each other.
    found = fitted([("a", "b", 550, 450), ("b", "anchor", 2, 2)], "anchor", prior=0)
    on_paper = ndtr(np.log(550 / 450) * sqrt(1000 * 0.55 * 0.45))
    assert chances_stronger(found, ["a", "b"], ["b"])[:, 0] == pytest.approx([on_paper, 0.5])
    assert rank_ranges(found, ["a", "b", "anchor"]) == {"a": (1, 2), "b": (2, 3), "anchor": (1, 3)}


def test_only_a_matchup_that_the_model_fits_badly_is_marked():
    even = [(*pair, 50, 50) for pair in combinations(range(12), 2)]
    assert misfits(fitted(even, 0)) == set()
    assert misfits(fitted([(0, 1, 75, 25), *even[1:]], 0)) == {frozenset((0, 1))}
    assert len(misfits(fitted([(0, 1, 16, 4), (1, 2, 16, 4), (2, 0, 16, 4)], 0))) == 3


def test_a_sandbagger_is_flagged_and_those_whom_it_beats_are_not():
    even = [(player, "bot", 100, 50, 12.5) for player in ("a", "b", "c", "bot 2")]
    even += [(one, other, 100, 50, 12.5) for one, other in ("ab", "bc", "ac")]
    thrown = [("cheat", "bot", 100, 0, 0), *(("cheat", rival, 100, 50, 12.5) for rival in "ab")]
    assert disagreeing(fit(from_match_totals(even), "bot"), ["bot", "bot 2"]) == set()
    assert disagreeing(fit(from_match_totals(even + thrown), "bot"), ["bot", "bot 2"]) == {"cheat"}
