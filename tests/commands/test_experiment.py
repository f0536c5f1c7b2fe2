"""`pokeladder experiment`, and the intervals that it prints."""

import json
import signal
import subprocess
import threading

import numpy as np
import pytest

from pokeladder.rating.means import bounded_mean
from tests.support.cast import first_action
from tests.support.processes import COMMAND, ROOT, environment, pokeladder, running


@pytest.mark.stack
def test_it_resumes_where_it_was_killed_and_buys_no_answer_twice(serve, tmp_path):
    reached, killed = threading.Event(), threading.Event()

    def decide(message):
        if len(server.received("decide")) == 16:
            reached.set()
            killed.wait()
        usage = {"input_tokens": 10}
        speaks = message["talk"]["can_say"] and not message["talk"]["messages"]
        return {"say": "hi", "usage": usage} if speaks else first_action(message, usage=usage)

    server = serve(decide=decide)
    options = [server.url, "--deals", 1, "--turn-cap", 3, "--games-at-once", 1, "--out", tmp_path]
    with running([*COMMAND, "experiment", *options], signal.SIGKILL, env=environment()):
        assert reached.wait(120)
        assert "Another experiment is running" in pokeladder("experiment", *options).stderr
    killed.set()
    found = json.loads(pokeladder("experiment", *options, "--json").stdout)
    asked = [message["decision_id"] for message in server.received("decide")]
    assert len(asked) == len(set(asked)) + 1
    assert [(row["mode"], row["games"], row["messages_per_game"]) for row in found["modes"]] == [
        *(("free", 2, 1), ("one-message", 2, 1), ("silent", 2, 0), ("solo", 2, 0))
    ]
    assert sum(2 * row["tokens_per_game"] for row in found["modes"]) == 10 * len(set(asked))
    assert len(found["differences"]) == 6
    logs = [json.loads(path.read_text()) for path in (tmp_path / "games").iterdir()]
    assert len({tuple(log["input_log"][:5]) for log in logs}) == 1
    assert (tmp_path / "findings.png").read_bytes().startswith(b"\x89PNG")
    assert pokeladder("verify", tmp_path).stdout == "8 games replayed exactly.\n"
    assert (
        "with hidden_choices False" in pokeladder("experiment", *options, "--hide-choices").stderr
    )


@pytest.mark.stack
def test_a_pair_that_needs_messages_wins_more_with_them(tmp_path):
    options = ["--modes", "free", "silent", "--deals", "80", "--seed", "1", "--hide-choices"]
    command = [*COMMAND, "experiment", "examples/callers.py:pair", *options, "--out", tmp_path]
    found = json.loads(subprocess.check_output([*command, "--json"], cwd=ROOT))
    assert found["differences"][0]["low"] > 0


@pytest.mark.parametrize("deals", [3, 10, 50])
@pytest.mark.parametrize("chance", [0.03, 0.2, 0.5])
def test_an_interval_covers_the_true_rate(deals, chance):
    scores = np.random.default_rng(deals).binomial(2, chance, (300, deals)) / 2
    covered = [m.low <= chance <= m.high for m in (bounded_mean(row, 0, 1) for row in scores)]
    assert np.mean(covered) > 0.92
