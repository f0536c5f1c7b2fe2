"""Standings, seeds, byes and series, on cases small enough to solve on paper."""

from collections import Counter
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pokeladder.competition.knockout import (
    Facts,
    SeriesMatch,
    bracket,
    champion,
    first_round,
    matches_wanted,
)
from pokeladder.competition.standings import Walkover, round_robin, standings, walkovers


def matches(*results):
    """Each is two of 1, 2 and - for a draw; or `void`; or None if it is unplayed."""
    return [
        SeriesMatch(number, f"m{number}", "void" if result else "unplayed", [])
        if result in ("void", None)
        else SeriesMatch(
            number, f"m{number}", "finished", [None if r == "-" else int(r) for r in result]
        )
        for number, result in enumerate(results, 1)
    ]


def final(best_of, *results, seeds=(1, 2), **rulings):
    return bracket(seeds, best_of, {1: Facts(matches(*results), **rulings)})[0]


def test_the_best_seeds_meet_last():
    assert first_round(8) == [1, 8, 4, 5, 2, 7, 3, 6]


@pytest.mark.parametrize("count", range(18))
def test_byes_go_to_the_best_seeds_and_the_favourite_wins(count):
    seeds, facts = list(range(1, count + 1)), {}
    while playing := [s for s in bracket(seeds, 1, facts) if s.is_being_played]:
        for one in playing:
            facts[one.number] = Facts([SeriesMatch(1, "m", "finished", [min(one.entrants)] * 2)])
    series = bracket(seeds, 1, facts)
    byes = sorted(one.winner for one in series if one.decided_by == "bye")
    assert len(facts) == max(count - 1, 0)
    assert byes == seeds[: len(first_round(count)) - count]
    assert champion(seeds, series) == (1 if count else None)


@pytest.mark.parametrize(
    ("best_of", "results", "expected"),
    [
        (1, ["21"], ("games", 2, (0, 1), 0)),
        (3, ["12"], (None, None, (1, 1), 0)),
        (3, ["12", "21"], ("games", 2, (1, 2), 0)),
        # Draws use games up, so two wins are enough.
        (5, ["1-", "-1"], ("games", 1, (2, 0), 2)),
        (3, ["12", "--", "21"], ("games", 2, (1, 2), 2)),
        (1, ["--"] * 6, ("seed", 1, (0, 0), 11)),
        # The quick matches have ended, and the first has not.
        (3, [None, "22", "22"], (None, None, (0, 0), 0)),
        (3, ["11", "22", "22"], ("games", 1, (2, 0), 0)),
        (3, ["void", "22"], ("games", 2, (0, 2), 0)),
        (9, ["void", "22", "void", "void", "11"], ("voids", 2, (0, 2), 0)),
        (9, ["void"] * 3, ("voids", 1, (0, 0), 0)),
    ],
)
def test_a_series_counts_its_games_in_their_order_until_it_is_decided(best_of, results, expected):
    found = final(best_of, *results)
    assert (found.decided_by, found.winner, found.wins, found.draws) == expected


def test_a_no_show_loses_unless_the_games_have_decided_and_a_disqualification_in_any_case():
    assert final(5, "11", no_show=1).winner == 2
    assert final(3, "11", no_show=1).winner == 1
    assert final(3, "11", disqualified=[1]).winner == 2


def test_a_series_with_nobody_left_gives_the_next_a_bye():
    facts = {1: Facts(disqualified=[1, 4]), 2: Facts(no_show=2)}
    series = bracket([1, 2, 3, 4], 3, facts)
    assert [(s.decided_by, s.winner) for s in series] == [
        ("disqualification", None),
        ("no_show", 3),
        ("bye", 3),
    ]


RESULTS = st.lists(st.text("12-", min_size=2, max_size=2), min_size=16, max_size=16)


@given(st.sampled_from([1, 3, 5, 9, 15]), RESULTS, st.randoms(use_true_random=False))
def test_no_order_of_ending_changes_a_series_and_no_match_is_played_in_vain(best_of, fate, random):
    ended = [None] * len(fate)
    while (series := final(best_of, *ended)).is_being_played:
        number = random.choice([n for n in matches_wanted(series, best_of) if not ended[n - 1]])
        ended[number - 1] = fate[number - 1]
    whole = final(best_of, *fate)
    assert (series.winner, series.wins, series.draws) == (whole.winner, whole.wins, whole.draws)
    assert sum(map(bool, ended)) == (series.counted + 1) // 2


@pytest.mark.parametrize("count", [0, 1, 2, 7, 8])
def test_a_round_robin_has_every_pair_and_leaves_nobody_behind(count):
    pairs, played = round_robin(range(count)), Counter(dict.fromkeys(range(count), 0))
    assert sorted(pairs) == list(combinations(range(count), 2))
    for pair in pairs:
        played.update(pair)
        assert max(played.values()) - min(played.values()) <= 2


def order(meetings, entrants=(1, 2, 3, 4), ratings=None, given=(), top=8, **out):
    field = {pk: next((why for why, who in out.items() if who == pk), None) for pk in entrants}
    return [(row.entrant, row.seed) for row in standings(field, meetings, given, ratings, top)]


def test_a_round_robins_ties_go_by_their_own_games_then_sonneborn_berger_then_entry():
    # 1 and 2 have 4 points each, and 2 beat 1. So too 4 beat 3.
    level = [(1, 2, 2, 0), (1, 3, 2, 2), (1, 4, 2, 2), (2, 3, 2, 0), (2, 4, 2, 2), (3, 4, 2, 0)]
    assert order(level) == [(2, 1), (1, 2), (4, 3), (3, 4)]
    # 1 and 2 have 3 each, and drew. 2 took its points from 3, who is the better of the others.
    split = [(1, 2, 2, 1), (1, 3, 2, 0), (1, 4, 2, 2), (2, 3, 2, 1), (2, 4, 2, 1), (3, 4, 2, 2)]
    assert order(split, top=2) == [(3, 1), (2, 2), (1, None), (4, None)]
    assert order([(1, 2, 2, 1)], entrants=(2, 1)) == [(2, 1), (1, 2)]


def test_the_disqualified_are_struck_out_and_neither_they_nor_the_unplayed_get_a_seed():
    meetings = [(1, 2, 2, 2), (1, 3, 2, 0), (2, 3, 2, 1.5)]
    assert order(meetings, disqualified=1) == [(2, 1), (3, 2), (1, None), (4, None)]
    assert order(meetings, withdrew=3) == [(3, None), (1, 1), (2, 2), (4, None)]


def test_a_ladder_goes_by_the_low_end_and_then_the_rating():
    against_a_bot = [(pk, 99, 2, 1) for pk in (1, 2, 3)]
    ratings = {1: (1400, 1900), 2: (1500, 1550), 3: (1500, 1600), 99: (1500, 1500)}
    assert order(against_a_bot, ratings=ratings) == [(3, 1), (2, 2), (1, 3), (4, None)]


def test_unplayed_games_are_lost_only_by_one_that_stayed_away_longer_and_for_too_long():
    unplayed = {(1, 2): 4, (1, 3): 2, (3, 4): 2, (3, 5): 2, (1, 4): 0}
    given = walkovers(unplayed, {1: 0, 2: 59, 3: 60, 4: 90, 5: 60}, too_long=60)
    assert given == [Walkover(1, 3, 2), Walkover(3, 4, 2)]
    assert order([(1, 3, 2, 0)], (3, 1), given=given[:1] * 2) == [(1, 1), (3, 2)]
