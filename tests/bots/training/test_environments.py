"""The Gymnasium and PettingZoo environments."""

import json
import signal
import subprocess
import sys
from contextlib import closing

import gymnasium
import numpy as np
import psutil
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test

from pokeladder import BattleEnv, TeamBattleEnv
from pokeladder.battle.base.errors import SimulatorError
from pokeladder.battle.play.log import parse_log
from pokeladder.battle.records.verify import verify_log
from pokeladder.bots.training.steps import PARTS, Choosing, Question
from tests.support.games import Script, play
from tests.support.policies import Recorder, play_out

# They advise against what is usual in masked environments, such as a Dict of observations.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ID = "pokeladder/Battle-v0"
VGC = "gen9vgc2025regi"


@pytest.mark.stack
def test_pettingzoos_own_tests_pass():
    with closing(TeamBattleEnv()) as env:
        api_test(env, num_cycles=200)
    seed_test(TeamBattleEnv, num_cycles=100)


def test_a_word_reaches_the_partner_alone_and_a_team_shares_its_result():
    with closing(TeamBattleEnv("one-message", words=3)) as env:
        views = []
        for word in (0, 2):
            env.reset(seed=5)
            env.step(PARTS + word)
            assert env.request()["talk"]["messages"][0]["text"] == str(word)
            seen = {}
            while len(seen) < 4:
                view = env.observe(env.agent_selection)
                seen.setdefault(env.agent_selection, view["observation"])
                env.step(np.flatnonzero(view["action_mask"])[0])
            views.append(seen)
        assert [(views[0][a] == views[1][a]).all() for a in ("p3", "p2", "p4")] == [
            False,
            True,
            True,
        ]
        rewards, space = {}, env.action_space("p1")
        space.seed(0)
        for agent in env.agent_iter():
            view, rewards[agent], over, _, info = env.last()
            assert not info.get("autopilot")
            env.step(None if over else space.sample(view["action_mask"]))
        won = 1 if env.game_log()["winner"] == "p1" else -1
        assert rewards == {"p1": won, "p3": won, "p2": -won, "p4": -won}


def test_gymnasiums_own_check_passes():
    with closing(BattleEnv()) as env:
        check_env(env, skip_render_check=True)


@pytest.mark.stack
def test_it_passes_gymnasiums_check_by_its_id_too():
    with closing(gymnasium.make(ID)) as env:
        check_env(env.unwrapped)


@pytest.mark.stack
@pytest.mark.parametrize(
    "imports",
    [
        "import gymnasium, pokeladder",
        "import sys, pokeladder; assert 'numpy' not in sys.modules; import gymnasium",
        "from pokeladder import BattleEnv; import gymnasium",
    ],
)
def test_it_is_registered_whichever_is_imported_first(imports):
    subprocess.run([sys.executable, "-c", f"{imports}; gymnasium.spec({ID!r})"], check=True)


@pytest.mark.stack
@pytest.mark.parametrize(("mode", "options"), [("sync", {}), ("async", {"context": "spawn"})])
def test_vector_environments_go_from_game_to_game(mode, options):
    with closing(gymnasium.make_vec(ID, 2, mode, options, turn_cap=3)) as envs:
        seen, truncations = envs.reset(seed=1)[0], 0
        for _ in range(12):
            seen, _, _, truncated, info = envs.step(seen["action_mask"].argmax(axis=1))
            assert seen in envs.observation_space and not any(info.get("autopilot", []))
            truncations += truncated
    assert min(truncations) >= 2


async def test_doubles_go_a_part_at_a_time_into_a_log_that_verifies(simulator):
    with closing(BattleEnv(VGC, "random", turn_cap=4)) as env:
        seen, _ = env.reset(seed=1)
        assert list(np.flatnonzero(env.action_masks())) == [1, 2, 3, 4, 5, 6]
        assert env.step(np.array([0]))[-1] == {"autopilot": True}
        with pytest.raises(ValueError, match="below 167"):
            env.step(PARTS)
        while env.action_masks().any():
            seen, reward, *ends, _ = env.step(np.flatnonzero(env.action_masks())[-1])
            assert seen in env.observation_space
        assert (reward, ends) == (0, [False, True])
        assert await verify_log(simulator, parse_log(json.dumps(env.game_log()))) is None


async def test_the_masks_reach_every_legal_action_and_no_other(simulator):
    def reached(observation, steps=()):
        choosing = Choosing(Question.of(observation))
        answer = [choosing.take(step) for step in steps][-1:]
        if any(answer):
            return [answer[0].action]
        return [a for step in choosing.legal for a in reached(observation, (*steps, step))]

    await play(simulator, script := Script(), "random", format=VGC, turn_cap=4)
    for seen in script.seen:
        assert sorted(reached(seen)) == sorted(action.id for action in seen.actions)


@pytest.mark.stack
@pytest.mark.parametrize(
    ("harm", "told"), [(signal.SIGKILL, "has stopped"), (signal.SIGSTOP, "hung")]
)
def test_a_lost_simulator_is_told_and_the_next_reset_starts_another(monkeypatch, harm, told):
    before = set(psutil.Process().children())
    with closing(BattleEnv(turn_cap=3)) as env:
        seen, _ = env.reset(seed=1)
        (node,) = set(psutil.Process().children()) - before
        node.send_signal(harm)
        with monkeypatch.context() as patch, pytest.raises(SimulatorError, match=told):
            patch.setattr("pokeladder.bots.training.direct.HUNG_SECONDS", 1)
            env.step(seen["action_mask"].argmax())
        assert play_out(env, Recorder()) == 0
    assert set(psutil.Process().children()) <= before


def test_a_wrong_setting_is_named():
    with pytest.raises(ValueError, match="max-damage"):
        BattleEnv(opponent="nobody")
    with pytest.raises(ValueError, match="or a policy"):
        BattleEnv(opponent=None)
    with pytest.raises(ValueError, match="ansi"):
        TeamBattleEnv(render_mode="human")
    # Stable-Baselines3's make_vec_env tries this, and goes on only after a TypeError.
    with pytest.raises(TypeError, match="ansi"):
        BattleEnv(render_mode="rgb_array")
    with pytest.raises(ValueError, match="no format called"):
        BattleEnv("gen9nothing").reset()
