"""BattleEnv against any agent or policy."""

import sys
import threading
from contextlib import closing

import pytest
from gymnasium.error import ResetNeeded

from pokeladder import BattleEnv, policy_agent
from tests.support.policies import Recorder, play_out
from tests.support.processes import ROOT

pytestmark = pytest.mark.stack
MINE = """
from pokeladder import policy_agent

agent = policy_agent(lambda seen: seen["action_mask"].argmax())
"""


def first_legal(seen):
    assert threading.current_thread() is threading.main_thread()
    return seen["action_mask"].argmax()


def test_a_policy_plays_alike_by_itself_as_an_agent_and_from_a_file(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    games = []
    for opponent in (first_legal, policy_agent(first_legal), f"{tmp_path}/mine.py:agent"):
        with closing(BattleEnv("gen9vgc2025regi", opponent, turn_cap=4)) as env:
            env.reset(seed=9)
            for seed in (1, 2):
                play_out(env, Recorder(), seed)
                games.append(env.game_log()["input_log"])
    assert games == games[:2] * 3


def test_an_opponent_policys_mistakes_reach_the_caller():
    answers = [0]
    with closing(BattleEnv(opponent=lambda seen: answers[0], turn_cap=3)) as env:
        with pytest.warns(RuntimeWarning, match="masked action"):
            play_out(env, first_legal)
        answers.clear()
        with pytest.raises(IndexError):
            play_out(env, first_legal)
        with pytest.raises(ResetNeeded):
            env.step(7)


def test_an_endpoint_hears_of_every_end_and_its_troubles_are_told(serve):
    server = serve()
    with closing(BattleEnv(opponent=server.url, turn_cap=6)) as env:
        env.reset(seed=1)
        play_out(env, first_legal)
        assert [end["end"] for end in server.received("end")] == ["forfeit", "turn_cap"]
        server.stop()
        with pytest.raises(ConnectionError, match="is unreachable"):
            env.reset()
        server.start()
        server.decide = {"action": "run"}
        with pytest.warns(RuntimeWarning, match="'run' is not the id of a legal action"):
            assert play_out(env, first_legal) == 1


@pytest.mark.parametrize(
    "opponent",
    ["poke_env:RandomPlayer", f"showdown:{sys.executable} {ROOT}/tests/support/clients.py {{url}}"],
    ids=["player", "client"],
)
def test_programs_play_on_after_a_game_is_broken_off(opponent):
    with closing(BattleEnv(opponent=opponent, turn_cap=4)) as env:
        env.step(first_legal(env.reset(seed=1)[0]))
        env.reset(seed=2)
        play_out(env, first_legal, seed=3)
        log = env.game_log()
    assert log["end"] == "turn_cap"
    assert "autopilot" not in {decision["source"] for decision in log["decisions"]}
