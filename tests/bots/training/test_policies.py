"""From training to play: a policy is shown the same steps wherever it runs."""

import json
import os
import runpy
from contextlib import aclosing, closing
from dataclasses import replace

import numpy as np
import pytest

from pokeladder import BattleEnv, policy_agent
from pokeladder.battle.play.agent import Player
from pokeladder.battle.play.game import play_game
from pokeladder.battle.rules.deal import Deal
from pokeladder.battle.showdown.simulators import Simulators
from pokeladder.bots.inbound import calls
from pokeladder.bots.kinds import EndpointKind
from pokeladder.bots.remote.endpoint import new_signing_secret
from pokeladder.bots.remote.protocol import decide_message, parse_answer
from pokeladder.bots.training.features import Encoder
from pokeladder.bots.training.steps import Choosing, Question
from pokeladder.series.relay import LocalAgent
from tests.support.games import Script, fixture, play, pokemon, team
from tests.support.policies import Recorder, play_out
from tests.support.processes import ROOT, pokeladder

VGC = "gen9vgc2025regi"


def answering(policy):
    agent = policy_agent(policy)
    return lambda request: {"action": agent(request)}


async def again(simulator, log, player):
    """An environment's game, with this player in the learner's seat."""
    start, *seats = (json.loads(line[line.index("{") :]) for line in log["input_log"][:3])
    players = [player if p["name"] == "learner" else p["name"] for p in log["players"]]
    staged = await fixture(simulator, *players, format=log["format"])
    deal = Deal(tuple(seat["team"] for seat in seats), start["seed"])
    return await play_game(simulator, replace(staged, deal=deal))


@pytest.mark.parametrize(
    "format_id",
    [
        "gen9randombattle",
        *(
            pytest.param(other, marks=pytest.mark.stack)
            for other in (VGC, "gen9championsvgc2026regmb", "gen9ou", "gen1randombattle")
        ),
    ],
)
async def test_an_agent_is_shown_what_the_environment_showed(simulator, serve, connect, format_id):
    with closing(BattleEnv(format_id)) as env:
        play_out(env, trained := Recorder(), seed=3)
        log = env.game_log()
    endpoint = connect(serve(decide=answering(playing := Recorder())))
    replayed = await again(simulator, log, endpoint.player("agent", None))
    assert replayed.input_log == log["input_log"]
    assert len(trained.steps) > 8
    assert playing.steps == trained.steps


async def test_connect_shows_a_policy_the_corrected_state(simulator, serve, session):
    # The frozen tracker takes the move that Mimic copied for a fifth one.
    teams = [
        team(pokemon("Snorlax", "splash,tackle")),
        team(pokemon("Blissey", "mimic,softboiled")),
    ]
    server = serve(decide=lambda request: {"action": "move 1"})
    kind = EndpointKind(server.url, [new_signing_secret()])
    direct = []

    async def relayed(observation):
        direct.append(json.loads(json.dumps(decide_message(observation))))
        call = {"type": "decide", "game_id": observation.game_id, "side": observation.side}
        call |= {"number": observation.number, "feed": calls.dump_feed(observation.feed)}
        return parse_answer(await local.answer(call | {"message": direct[-1]}, "booking"), [])

    async def get_ready(feed, seconds):
        pass

    async def lend(engine):
        return simulator

    async with aclosing(LocalAgent(kind, None, session, Simulators(lend), print)) as local:
        player = Player("relayed", None, relayed, get_ready=get_ready)
        await play(simulator, player, Script("move 2", "move 1"), teams, turn_cap=4)
    assert server.received("decide") == direct
    moves = direct[-1]["state"]["seats"][1]["active"][0]["moves"]
    assert [move["id"] for move in moves] == ["softboiled", "splash"]


async def test_the_numbers_stand_where_the_docs_say(simulator):
    teams = [
        team(pokemon("Pikachu", "thunderbolt,quickattack", level=50), pokemon("Onix", "dig")),
        team(pokemon("Gyarados", "splash")),
    ]
    await play(simulator, script := Script(), "random", teams, turn_cap=2)
    seen = Encoder().seen(Choosing(Question.of(script.seen[0])))
    numbers, near = seen["observation"], pytest.approx
    assert (numbers.shape, numbers.dtype) == ((1269,), np.float32)
    assert list(np.flatnonzero(seen["action_mask"])) == [2, 7, 12, 27, 32]
    assert list(numbers[:10]) == [1, 1, 1, 0, 0.5, 0, 0, 0, 0, 1]
    assert numbers[24:30] * 255 == near([35, 55, 40, 50, 50, 90])
    assert numbers[43:51] == near([1, 90 / 250, 1, 0, 0, 1, 1, 0])
    assert numbers[51:59] == near([1, 40 / 250, 1, 1 / 7, 1, 0, 0.25, 0])
    assert numbers[75 + 43 : 75 + 51] == near([1, 80 / 250, 1, 0, 1, 0, 0, 0])
    assert numbers[458:462] == near([2 / 6, 0, 1, 1])
    assert numbers[929:935] == near([0, 1, 0, 0.01, 0, 0])


async def test_a_policys_mistake_is_named(simulator):
    await play(simulator, script := Script(), "random", turn_cap=2)
    request = decide_message(script.seen[0])
    with pytest.raises(ValueError, match=r"chose 0, but its mask allows \[2, 3"):
        policy_agent(lambda seen: 0)(request)
    for wrong in (None, 7.5, "move 1", (np.array(7), None), np.array([7, 7]), 167):
        with pytest.raises(ValueError, match="whole number below 167"):
            policy_agent(lambda seen, wrong=wrong: wrong)(request)
    with pytest.raises(ValueError, match="that has state, type_chart"):
        policy_agent(Recorder())(decide_message(script.seen[0], ["state"]))
    with pytest.raises(ValueError, match="not 2v2"):
        policy_agent(Recorder())(request | {"talk": {"mode": "free"}})
    with pytest.raises(TypeError, match="A policy is a function"):
        policy_agent("weights.npy")


@pytest.mark.stack
def test_export_writes_the_environments_own_steps(tmp_path):
    policies, results = [Recorder(), Recorder()], []
    for number, format_id in enumerate(("gen9randombattle", VGC)):
        with closing(BattleEnv(format_id)) as env:
            results.append(play_out(env, policies[number], seed=number))
            (tmp_path / f"{number}.json").write_text(json.dumps(env.game_log()))
    logs, out = sorted(tmp_path.iterdir()), tmp_path / "steps.npz"
    done = pokeladder("export", *logs, "--player", "learner", "--arrays", "--out", out, "--json")
    lengths = [len(policy.steps) for policy in policies]
    assert json.loads(done.stdout)["steps"] == sum(lengths)
    with np.load(out) as arrays:
        rows = zip(arrays["observation"], arrays["action_mask"], arrays["action"], strict=True)
        found = [(numbers.tobytes(), mask.tobytes(), action) for numbers, mask, action in rows]
        assert found == policies[0].steps + policies[1].steps
        assert list(arrays["episode"]) == list(np.repeat([0, 1], lengths))
        assert list(arrays["result"]) == list(np.repeat(results, lengths))
        assert not arrays["autopilot"].any()
    assert sorted(os.listdir(tmp_path)) == ["0.json", "1.json", "steps.npz"]
    assert "needs --out" in pokeladder("export", *logs, "--arrays").stderr


@pytest.mark.stack
def test_the_example_learns_to_hit_hard_and_then_plays(tmp_path):
    train = runpy.run_path(str(ROOT / "examples/train.py"))["train"]
    np.save(tmp_path / "policy.npy", weights := train(rounds=2))
    # The sixth fact is a move's force, and the first that it is a switch.
    assert weights[5] > 0 > weights[0]
    agent = f"{ROOT}/examples/train.py:agent"
    pokeladder("play", agent, "random", "--games", 2, "--out", "logs", cwd=tmp_path)
    logs = [json.loads(path.read_text()) for path in (tmp_path / "logs").iterdir()]
    assert len(logs) == 2
    assert "autopilot" not in {d["source"] for log in logs for d in log["decisions"]}
