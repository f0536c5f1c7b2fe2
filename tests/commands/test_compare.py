"""`pokeladder compare` and `pokeladder export`, on the real simulator."""

import json
import time
from contextlib import AsyncExitStack

import pytest

from pokeladder.battle.play.log import dump_log, parse_log
from pokeladder.battle.rules.rules import Rules
from pokeladder.bots.remote.protocol import decide_message
from pokeladder.series.budget import Budget
from pokeladder.series.comparison import Trials
from pokeladder.series.scores import Tally
from pokeladder.series.study import Side, Study, Terms
from tests.support.cast import Raw, first_action, in_turn
from tests.support.games import Script, asked, play, set_up
from tests.support.processes import pokeladder


@pytest.mark.stack
def test_a_stronger_agent_passes_early_and_a_limit_leaves_it_undecided(tmp_path):
    options = ["--seed", 1, "--games-at-once", 1, "--json"]
    done = pokeladder("compare", "random", "max-damage", *options, "--out", tmp_path)
    result = json.loads(done.stdout)
    assert (done.returncode, result["verdict"], result["cost_usd"]) == (0, "stronger", 0)
    assert 0 < result["low"] < result["difference"]
    assert result["games"] == result["games_tested"] == len(list(tmp_path.iterdir())) <= 24
    assert "already holds" in pokeladder("compare", "random", "random", "--out", tmp_path).stderr


def test_a_panel_is_played_on_identical_deals_and_an_unknown_cost_is_not_zero(tmp_path, serve):
    options = ["--against", "random", "max-damage", "--turn-cap", 3, "--max-games", 15]
    done = pokeladder("compare", "random", serve().url, *options, "--out", tmp_path)
    assert done.returncode == 4
    assert "12 games" in done.stdout and "Cost: unknown" in done.stdout
    olds, news = (
        [parse_log(path.read_bytes()) for path in sorted(tmp_path.glob(f"*-{role}-*"))]
        for role in ("old", "new")
    )
    assert [log.input_log[:3] for log in olds] == [log.input_log[:3] for log in news]
    assert [log.players[1] for log in olds[::2]] == [log.players[1] for log in news[::2]]


@pytest.fixture
def trials(simulator):
    async def trials(old, new, at_once=4, most_usd=None, most_games=200, panel=()):
        async with AsyncExitStack() as stack:
            terms = Terms(await set_up(simulator, Rules(turn_cap=5)), "seed", at_once)
            study = Study(terms, stack, None if most_usd is None else Budget(most_usd))
            sides = [Side(getattr(a, "url", a), str(n)) for n, a in enumerate([old, new, *panel])]
            tally = Tally("", "", [await study.contender(side) for side in sides])
            run = Trials(study, sides, tally, lambda *_: None)
            return run, await run.decide(simulator, (0, 50), most_games)

    return trials


async def test_short_games_do_not_have_the_first_word(trials, serve):
    """NEW's forfeits take no time; the first match is slow, and is read first all the same."""

    def slowly(message):
        time.sleep(1.5)
        return first_action(message)

    old, new = serve(), serve(decide=Raw(b"?"))
    steady, verdict = await trials(old, new, at_once=1)
    old.decide = in_turn(slowly)
    hurried, same_verdict = await trials(old, new)
    assert verdict == same_verdict == "below"
    assert hurried.test.difference() == steady.test.difference()
    assert hurried.tally.games >= steady.tally.games
    # Every game that was begun was played out.
    begun = {message["game_id"] for message in new.received("decide")}
    assert hurried.tally.games == len(begun) and not hurried.tally.games % 2


async def test_it_stays_within_its_dollars(trials, serve):
    new = serve(decide=lambda message: first_action(message, usage={"cost_usd": 0.01}))
    run, verdict = await trials(serve(), new, most_usd=0.5)
    assert verdict is None
    assert 0.35 < run.tally.usage.cost_usd == pytest.approx(0.01 * len(new.received("decide")))
    assert run.tally.usage.cost_usd <= 0.5


@pytest.mark.parametrize(("most_usd", "games"), [(0, 4), (0.3, 4)])
async def test_a_panel_that_is_yet_to_be_met_is_not_taken_for_free(trials, serve, most_usd, games):
    """A trial costs about 20 cents, and the first is always allowed."""
    url = serve(decide=lambda message: first_action(message, usage={"cost_usd": 0.0125})).url
    panel = [f"{url}{n}" for n in range(6)]
    run, _ = await trials("random", "max-damage", most_usd=most_usd, panel=panel)
    assert run.tally.games == games


async def test_exported_decisions_are_what_the_player_was_asked(
    simulator, serve, connect, tmp_path
):
    doubles = Script()
    broken = serve(decide=in_turn(first_action, then=Raw(b"?")))
    logs = [
        await play(simulator, "random", doubles, format="gen9vgc2025regi", turn_cap=6),
        await play(simulator, connect(broken).player("Script", "2"), "random"),
        await play(simulator, "random", "random", turn_cap=2),
    ]
    for number, log in enumerate(logs):
        (tmp_path / f"{number}.json").write_bytes(dump_log(log))
    done = pokeladder("export", tmp_path, "--player", "script")
    records = [json.loads(line) for line in done.stdout.splitlines()]

    sent = [json.loads(json.dumps(decide_message(seen))) for seen in doubles.seen]
    sent += [message for message in broken.received("decide") if not message["error"]]
    decisions = asked(logs[0], "p2") + asked(logs[1], "p1")
    assert len(records) == len(sent) > 6
    for record, message, decision in zip(records, sent, decisions, strict=True):
        assert record["observation"].items() <= message.items()
        assert {"state", "text", "log", "request"} <= record["observation"].keys()
        assert record["actions"] == message["actions"]
        assert record["answer"]["action"] == decision.action
    assert (records[-1]["answer"]["source"], records[-1]["result"]) == ("autopilot", "loss")


@pytest.mark.parametrize("command", [("play", "--games", 2), ("compare", "--max-games", 4)])
def test_a_cost_that_only_some_answers_report_is_a_lower_bound(serve, command):
    def decide(message):
        usage = {"cost_usd": 0.25, "input_tokens": 10} if message["turn"] == 1 else None
        return first_action(message, usage=usage)

    arguments = (command[0], serve(decide=decide).url, "random", *command[1:], "--turn-cap", 4)
    assert "at least $" in pokeladder(*arguments).stdout
    found = json.loads(pokeladder(*arguments, "--json").stdout)
    agent, bot = found["players"]
    assert 0 < agent["cost_coverage"] == agent["tokens_coverage"] < 1
    assert agent["cost_usd"] == agent["tokens"] / 40 > 0
    assert bot["cost_coverage"] is found.get("cost_usd") is None
