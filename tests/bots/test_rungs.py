import json
from collections import Counter
from dataclasses import replace

import pytest

from pokeladder.bots.reference import BLUNDERERS, REFERENCE_BOTS
from tests.support.games import Script, play
from tests.support.processes import pokeladder


@pytest.mark.parametrize("rung", BLUNDERERS)
async def test_a_blunderer_plays_that_share_at_random_and_favours_no_action(simulator, rung):
    await play(simulator, script := Script(), "random", turn_cap=2)
    observation, chosen = script.seen[0], Counter()
    for number in range(1000):
        again = replace(observation, number=number)
        vars(again)["state"] = observation.state
        chosen[REFERENCE_BOTS[rung](again)] += 1
    share, actions = int(rung.removeprefix("blunder-")) / 100, len(observation.actions)
    favourite = chosen[REFERENCE_BOTS["max-damage"](observation)]
    assert favourite / 1000 == pytest.approx(1 - share + share / actions, abs=0.045)
    assert len(chosen) == actions


@pytest.mark.stack
def test_rungs_play_by_name_and_their_games_replay(tmp_path):
    done = pokeladder("play", "glance", "blunder-50", "--games", 2, "--out", tmp_path, "--json")
    players = json.loads(done.stdout)["players"]
    assert [(p["name"], p["autopilots"]) for p in players] == [("glance", 0), ("blunder-50", 0)]
    assert pokeladder("verify", tmp_path).stdout == "2 games replayed exactly.\n"
