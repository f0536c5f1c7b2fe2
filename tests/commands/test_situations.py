"""The suite itself, and scoring an agent on it from the command line."""

import json
from collections import Counter
from statistics import fmean

import pytest

from benchmarks.situations.workshop import Workshop
from pokeladder.battle.base.seats import SIDES
from pokeladder.battle.play.log import dump_log
from pokeladder.battle.rules.deal import derive
from pokeladder.battle.situations.posing import observe
from pokeladder.battle.situations.scoring import score
from pokeladder.battle.situations.suite import SPLITS, categories, edition, find, select, suite
from pokeladder.bots.remote.protocol import decide_message
from pokeladder.cli import main
from pokeladder.series.situation_runs import Run, answer_all
from tests.support.cast import HANG_UP, Raw, first_action, in_turn
from tests.support.games import asked

ONE_OF_EACH = list({situation.template: situation for situation in suite().values()}.values())


@pytest.fixture(scope="module")
async def shown(simulator):
    return [(one, (await observe(simulator, one, "shown"))[one.side]) for one in suite().values()]


@pytest.fixture
def command(capsys):
    def run(*arguments):
        status = main(["situations", *map(str, arguments)])
        out, error = capsys.readouterr()
        return error if status else json.loads(out) if "--json" in arguments else out

    return run


def test_there_are_400_across_categories_and_no_template_is_in_both_splits():
    everything = suite().values()
    assert len({(one.teams, one.history) for one in everything}) == len(everything) >= 400
    assert sum(one.is_doubles for one in everything) >= 100
    cells = Counter((one.category, one.split) for one in everything)
    assert len(categories()) == 8 and len(cells) == 16 and min(cells.values()) >= 15
    development, held_out = ({one.template for one in select(split)} for split in SPLITS)
    assert not development & held_out


@pytest.mark.stack
def test_every_legal_action_has_a_verdict_and_at_most_half_are_right(shown):
    for situation, seen in shown:
        assert {action.id for action in seen.actions} == set(situation.proof), situation.id
        assert 0 < len(situation.accepted) <= len(situation.proof) / 2, situation.id


@pytest.mark.stack
def test_neither_place_nor_power_gives_the_answer_away(shown):
    def power(seen, action):
        return sum(seen.dex.moves[part.move].power for part in action.parts if part.move)

    chance = fmean(len(one.accepted) / len(one.proof) for one, _ in shown)
    for ranked in (
        lambda seen: seen.actions,
        lambda s: sorted(s.actions, key=lambda a: power(s, a)),
    ):
        for place in (0, 1, -2, -1):
            right = fmean(ranked(seen)[place].id in one.accepted for one, seen in shown)
            assert abs(right - chance) < 0.1, place


@pytest.mark.stack
def test_a_sample_is_proved_again_on_the_unmodified_simulator():
    with Workshop(stock=True) as workshop:
        for situation in [
            find("pikachu-mewtwo-1"),
            find("follow-me-1"),
        ]:
            assert workshop.prove(situation) == situation.proof


@pytest.mark.stack
def test_every_situation_is_proved_again():
    with Workshop(stock=False) as workshop:
        assert not [one.id for one in suite().values() if workshop.prove(one) != one.proof]


@pytest.mark.stack
async def test_the_teams_are_legal(simulator):
    for one in suite().values():
        for team in one.teams:
            assert not (await simulator.call("validate", format=one.format, text=team))["problems"]


async def winner(simulator, situation, play, reply, die):
    """By the referee's own route, which shares no code with the prover."""
    lines = [f">start {json.dumps({'formatid': situation.format, 'seed': situation.seed})}"]
    for side, team in zip(SIDES, situation.teams, strict=True):
        lines.append(f">player {side} {json.dumps({'name': side, 'team': team})}")
    lines += [f">p{n} {choice}" for both in situation.history for n, choice in enumerate(both, 1)]
    lines.append(f">reseed sodium,{derive('fresh', die)}")
    lines += [f">{side} {play if side == situation.side else reply}" for side in SIDES]
    with simulator.table() as table:
        return (await simulator.write(table, lines)).winner


@pytest.mark.stack
async def test_the_verdicts_hold_in_real_battles_on_other_dice(simulator):
    wins, losses = [], []
    for situation in ONE_OF_EACH:
        observations = await observe(simulator, situation, "hidden")
        foe = "p2" if situation.side == "p1" else "p1"
        quick = [(play, v) for play, v in situation.proof.items() if v.turns == 1]
        for play, _ in [(play, v) for play, v in quick if not v.beaten_by][:1]:
            for die, reply in enumerate(observations[foe].actions[:4]):
                wins.append(
                    await winner(simulator, situation, play, reply.id, die) == situation.side
                )
        for play, verdict in [(play, v) for play, v in quick if v.beaten_by and v.times == v.of][
            :2
        ]:
            losses.append(await winner(simulator, situation, play, verdict.beaten_by, play) == foe)
    assert len(wins) > 100 and fmean(wins) > 0.95
    assert len(losses) > 50 and fmean(losses) > 0.95


async def test_pikachu_on_1_hp_beats_mewtwo_with_quick_attack(simulator):
    situation = find("pikachu-mewtwo-1")
    seen = {s: (await observe(simulator, situation, s))["p1"] for s in ("shown", "hidden")}
    (pikachu,), (mewtwo,) = seen["hidden"].state.own.active, seen["hidden"].state.foe.active
    assert (pikachu.hp, mewtwo.hp_percent, mewtwo.boosts) == (1, 1, {"spe": 6})
    right = {a.parts[0].move for a in seen["shown"].actions if a.id in situation.accepted}
    assert right == {"quickattack"} and situation.proof["move 1"].beaten_by
    sent = {sheets: json.dumps(decide_message(seen[sheets], ())) for sheets in seen}
    assert "Aura Sphere" in sent["shown"] and "aurasphere" not in sent["hidden"].lower().replace(
        " ", ""
    )
    assert situation.template not in sent["shown"]


@pytest.mark.parametrize(
    ("bot", "least", "most"),
    [("max-damage", 0, 0.55), ("lookahead", 0.95, 1.01)],
)
@pytest.mark.stack
async def test_the_suite_tells_damage_from_foresight(simulator, bot, least, most):
    run = Run(1, edition(), "shown")
    await answer_all(simulator, bot, run, select(), 2, 60, lambda: None)
    assert least <= score(run.answers).share < most


@pytest.mark.stack
def test_two_runs_are_scored_by_category_and_compared(command, serve, tmp_path):
    server = serve(decide=lambda message: {"action": message["actions"][-1]["id"]})
    old = command("run", "max-damage", "--sample", 24, "--json", "--out", tmp_path / "old")
    options = ["--sample", 24, "--json", "--out", tmp_path / "new", "--against", tmp_path / "old"]
    new = command("run", server.url, *options)
    right = {id for id, answer in new["answers"].items() if answer["action"] in find(id).accepted}
    assert (new["correct"], new["total"]) == (len(right), 24)
    assert [count["total"] for count in new["by_category"].values()] == [3] * 8
    assert new["spoiled"] and set(new["fixed"]) <= right and not set(new["spoiled"]) & right
    assert new["correct"] - old["correct"] == len(new["fixed"]) - len(new["spoiled"])
    assert len(server.received("end")) == len(server.received("decide")) == 24

    (tmp_path / "old").write_text((tmp_path / "old").read_text(), encoding="utf-16")
    assert f"Spoiled {len(new['spoiled'])}: " in command(
        "compare", tmp_path / "old", tmp_path / "new"
    )
    assert "already holds a finished run" in command("run", "random", "--out", tmp_path / "new")
    (tmp_path / "old").write_text("[]")
    assert "is not a run" in command("compare", tmp_path / "old", tmp_path / "new")


def test_an_interrupted_run_is_resumed_and_an_autopilot_is_never_right(command, serve, tmp_path):
    server = serve(
        decide=in_turn(first_action, first_action, HANG_UP), hello=in_turn({}, then=HANG_UP)
    )
    arguments = [
        "run",
        server.url,
        "--sample",
        6,
        "--at-once",
        1,
        "--out",
        tmp_path / "run",
        "--json",
    ]
    assert "The same command resumes it" in command(*arguments)
    assert "another agent" in command("run", "random", *arguments[2:])
    server.decide, server.hello, server.messages = Raw(b"?"), {}, []
    result = command(*arguments)
    assert (result["total"], result["unanswered"], len(server.received("decide"))) == (6, 4, 8)
    assert result["correct"] <= 2


def test_a_recorded_turn_is_asked_again_as_it_was_seen(command, serve, real_games, tmp_path):
    log, server, path = real_games["p1"], serve(), tmp_path / "game.json"
    path.write_bytes(dump_log(log))
    result = command("ask", server.url, path, "--turn", 3, "--side", "p2", "--json")
    then = [decision.action for decision in asked(log, "p2") if decision.turn == 3]
    assert [each["then"]["action"] for each in result["decisions"]] == then
    sent = server.received("decide")[0]
    assert (sent["side"], sent["log"][-1]) == ("p2", "|turn|3")
    assert result["decisions"][0]["now"]["action"] == sent["actions"][0]["id"]
    assert "no choice to make in turn 999" in command("ask", "random", path, "--turn", 999)


def test_show_explains_a_situation(command):
    assert "right  Use Quick Attack. Wins this turn" in command("show", "pikachu-mewtwo-1")
    assert "Try pikachu-mewtwo-1" in command("show", "pikachu-mewto")
