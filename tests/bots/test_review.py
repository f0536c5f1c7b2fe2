from dataclasses import replace

import pytest

from pokeladder.battle.base.seats import SIDES, TWO_AGAINST_TWO
from pokeladder.battle.play.log import dump_log, parse_log
from pokeladder.battle.showdown.channels import ALL_SEEING, channel
from pokeladder.bots.review import wording
from pokeladder.bots.review.chances import kind_of, survey
from pokeladder.bots.review.game import NOT_2V2, REVIEW, Review, go_through, outline, review
from pokeladder.bots.review.habits import Count
from pokeladder.bots.review.summary import summarise
from pokeladder.bots.review.turning_points import steepest
from tests.support.flaws import FLAWS, flawed
from tests.support.games import EVERY_MAIN_FORMAT, Script, play, pokemon, team

NAMES = {"p1": "red", "p2": "blue"}


async def duel(simulator, ours, theirs, *actions, seed="test"):
    teams = [team(*ours), team(*theirs)]
    return await play(simulator, Script(*actions), Script(), teams, seed=seed)


async def test_there_is_a_chance_for_each_turn_and_it_comes_to_favour_the_winner(
    simulator, real_games
):
    for winner, log in real_games.items():
        found = await outline(simulator, log)
        assert len(found.chances) == log.turns
        assert all(0 < chance < 1 for chance in found.chances)
        assert (found.chances[-1] > 0.9) if winner == "p1" else (found.chances[-1] < 0.1)
        assert found.note is None


async def test_a_chance_knows_nothing_of_later_turns(simulator, real_games):
    log = real_games["p1"]
    cut = replace(log, input_log=log.input_log[:15], end="forfeit", winner="p2")
    whole, part = [(await outline(simulator, each)).chances for each in (log, cut)]
    assert 3 < len(part) < len(whole)
    assert part == whole[: len(part)]


def test_only_a_few_steep_turns_are_marked():
    assert steepest({1: 0.2, 2: 0.02, 3: -0.42, 4: 0.3, 5: 0.25, 6: 0.15}) == [3, 4, 5]
    assert steepest({1: 0.06, 2: 0.07, 3: 0.02}) == [2]
    assert steepest({1: 0.01, 2: 0.01}) == steepest({}) == []


async def test_a_careless_choice_that_cost_nothing_is_no_turning_point(simulator):
    rules = {"format": "gen9championsvgc2026regmb", "seed": "c8", "match": "c8"}
    found = await outline(simulator, await play(simulator, "blunder-25", "heuristic", **rules))
    # The chance falls for what turn 1 told of p1, though p1 gained ground in it.
    assert found.chances[1] < found.chances[0] - 0.2
    assert 1 not in [point.turn for point in found.turning_points]


async def test_a_miss_that_loses_the_game_is_put_down_to_the_dice(simulator):
    ours = [pokemon("Weavile", "tripleaxel", "pressure", evs=",252,,,,252")]
    theirs = [pokemon("Garchomp", "firefang", "sandveil", "choiceband", evs=",252,,,,")]
    for seed in range(60):
        log = await duel(simulator, ours, theirs, seed=seed)
        if log.winner == "p2" and log.turns == 1 and "|-damage|p2a" not in "".join(log.log):
            break
    [point] = (await review(simulator, log)).turning_points
    assert (point.turn, point.side, point.cause, point.after) == (1, "p1", "dice", 0)
    assert point.advice is point.verdict is None
    assert wording.reason(point, NAMES).startswith("red's Weavile missed blue's Garchomp.")


async def test_a_blunder_is_a_choice_and_lookahead_shows_the_better_one(simulator):
    ours = [pokemon("Weavile", "splash,icespinner", "pressure", "choiceband", evs=",252,,,,252")]
    theirs = [pokemon("Garchomp", "brickbreak", "sandveil", "choiceband", evs=",252,,,,")]
    log = await duel(simulator, ours, theirs)
    found = await review(simulator, log)
    [point] = found.turning_points
    assert (point.turn, point.side, point.cause, point.verdict) == (1, "p1", "choice", "better")
    assert point.advice.played == "move 1"
    assert point.advice.better.startswith("move 2")
    assert point.advice.gain > 1 + point.advice.margin
    assert found.habits["p1"]["knockout"] == Count(1, [1])
    assert await review(simulator, parse_log(dump_log(log))) == found
    assert REVIEW.validate_json(REVIEW.dump_json(found)) == found
    [costly] = summarise([(found, "p1")], []).costliest
    assert (costly.game_id, costly.turn, costly.advice) == (log.game_id, 1, point.advice)
    assert not summarise([(found, "p2")], []).costliest


async def test_advice_rests_on_nothing_that_the_player_could_not_see(simulator):
    ours = [pokemon("Weavile", "splash,icespinner", "pressure", evs=",252,,,,252")]
    grades = []
    for item in ("choiceband", "focussash"):
        log = await duel(simulator, ours, [pokemon("Garchomp", "brickbreak", "sandveil", item)])
        grades.append((await go_through(simulator, log, [("p1", 1)]))[1]["p1", 1])
    assert grades[0] == grades[1]
    assert grades[0][0].better.startswith("move 2")


async def test_no_advice_is_given_between_two_choices_that_are_as_good(simulator):
    ours = [pokemon("Weavile", "icespinner,icepunch", "pressure", "choiceband", evs=",252,,,,252")]
    theirs, grades = [pokemon("Garchomp", "brickbreak", "sandveil")], []
    for action in ("move 1", "move 2", "move 1 terastallize", "move 2 terastallize"):
        log = await duel(simulator, ours, theirs, action)
        grades += (await go_through(simulator, log, [("p1", 1)]))[1]["p1", 1]
    assert sorted(grades) == ["same", *["unclear"] * 3]


async def test_an_immunity_counts_only_once_the_player_has_been_shown_it(simulator):
    ours = [pokemon("Garchomp", "earthquake,dragonclaw", "sandveil")]
    theirs = [pokemon("Bronzong", "splash", "levitate", level=5)]
    log = await duel(simulator, ours, theirs, "move 1", "move 1", "move 2")
    habits, _ = await go_through(simulator, log)
    assert habits["p1"]["immune"] == Count(2, [2])


async def test_2v2_is_refused_in_plain_words(simulator):
    log = await play(simulator, "max-damage", "random", format=TWO_AGAINST_TWO, turn_cap=2)
    assert await review(simulator, log) == Review(log.game_id, note=NOT_2V2)
    assert summarise([(Review(log.game_id), "p1")], []).games == 0


def test_a_few_slips_are_no_habit():
    def seated(times):
        habits = {"p1": {"immune": Count(4, [1] * times)}}
        return [(Review("game", "singles", habits=habits), "p1")]

    assert not summarise(seated(1), []).findings
    assert summarise(seated(4), []).findings


@pytest.mark.stack
@pytest.mark.parametrize("format_id", EVERY_MAIN_FORMAT)
async def test_a_turn_played_again_on_its_own_dice_is_the_real_one(simulator, format_id):
    log = await play(simulator, "random", "max-damage", format=format_id, turn_cap=8)
    assert len(await survey(simulator, log)) == log.turns
    for turn in range(1, log.turns):
        real, *others = await simulator.call(
            "review", format=format_id, task="reroll", lines=log.input_log, turn=turn, count=2
        )
        lines, start = channel(real["log"], ALL_SEEING), log.log.index(f"|turn|{turn}") + 1
        assert len(lines) > 1
        assert lines == log.log[start : start + len(lines)]
        assert all(other["measures"] or other["result"] is not None for other in others)


@pytest.mark.stack
@pytest.mark.parametrize("flaw", FLAWS, ids=lambda flaw: flaw.__name__)
async def test_a_planted_flaw_heads_the_summary(simulator, flaw):
    (format_id, heading), seated = FLAWS[flaw], {side: [] for side in SIDES}
    for seed in range(16):
        log = await play(simulator, flawed(flaw), "heuristic", format=format_id, seed=seed)
        found = Review(str(seed), kind_of(log), habits=(await go_through(simulator, log))[0])
        for side in SIDES:
            seated[side].append((found, side))
    for above in (seated["p2"], []):
        assert summarise(seated["p1"], above).findings[0].finding.startswith(heading)
    sound = summarise(seated["p2"], seated["p1"])
    assert not any(habit.finding.startswith(heading) for habit in sound.findings)
