"""Sets from the command line, for each kind of program."""

import json
import sys

import pytest

from tests.support.processes import ROOT, pokeladder
from tests.support.releases import succeed
from tests.support.sets import BO3
from tests.support.snapshots import assert_self_contained

pytestmark = pytest.mark.stack

SCOUT = """
from poke_env.player import RandomPlayer

class Scout(RandomPlayer):
    def teampreview(self, battle):
        self.previews = getattr(self, "previews", 0) + 1
        with open("previews", "a") as file:
            print(self.previews, len(self._bestof_games), file=file)
        return super().teampreview(battle)
"""
STREAM = """
import sys
for line in sys.stdin:
    if line.startswith("|-message|This is game"):
        print(line, file=sys.stderr)
    if line.startswith("|inactive|"):
        print("default", flush=True)
"""


def play(*arguments, **options):
    done = pokeladder("play", *arguments, "--format", BO3, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr


def test_games_counts_sets_and_every_game_is_saved(tmp_path):
    tally, _ = play("max-damage", "random", "--games", 3, "--seed", 1, "--out", tmp_path)
    logs = [json.loads(path.read_bytes()) for path in tmp_path.iterdir()]
    assert (tally["games"], tally["best_of"], tally["players"][0]["wins"]) == (3, 3, 3)
    assert (len(logs), sum(log["set"]["over"] for log in logs)) == (6, 3)
    done = pokeladder("verify", tmp_path, "--json")
    assert (json.loads(done.stdout)["verified"], done.stderr) == (6, "")
    (first := min(tmp_path.iterdir())).unlink()
    assert f"missing: 1, such as {first.stem[6:]}." in pokeladder("verify", tmp_path).stderr


def test_a_cross_play_counts_sets_and_its_snapshot_has_each_game_once(tmp_path):
    study, out = tmp_path / "study", tmp_path / "out"
    rules = "--format", BO3, "--turn-cap", 2, "--games", 2
    succeed("crossplay", "max-damage", "random", *rules, "--out", study)
    assert json.loads(succeed("rate", study, "--json"))["games"] == 2
    assert json.loads(succeed("snapshot", study, "--out", out, "--json"))["games"] == 2
    ids = sorted(json.loads(path.read_bytes())["game_id"] for path in study.glob("games/*"))
    for suffix in ("html", "js", "json"):
        assert sorted(path.stem for path in out.glob(f"games/*.{suffix}")) == ids
    assert f'href="{ids[3]}.html">the same deal' in (out / f"games/{ids[2]}.html").read_text()
    assert_self_contained(out)


@pytest.mark.parametrize("how", ["ladder", "accept"])
def test_a_stock_poke_env_client_plays_a_set_for_each_search(how):
    client = f"showdown:{sys.executable} -m tests.support.sets {{url}} {how} 2"
    tally, said = play(client, "random", "--games", 2, "--turn-cap", 3, cwd=ROOT)
    assert (tally["draws"], tally["players"][0]["autopilots"]) == (2, 0)
    assert "finished 6, sheets True" in said


def test_a_player_keeps_its_notes_through_a_set_and_a_stream_is_told_the_score(tmp_path):
    (tmp_path / "scout.py").write_text(SCOUT)
    (tmp_path / "stream.py").write_text(STREAM)
    agents = "scout.py:Scout", f"stream:{sys.executable} stream.py"
    tally, said = play(*agents, "--games", 3, "--turn-cap", 2, cwd=tmp_path)
    assert [player["autopilots"] for player in tally["players"]] == [0, 0]
    assert said.count("You have won 0 and lost 0, with 2 drawn.") == 3
    # Each copy has had whole sets, and one set's room at a time.
    lines = [line.split() for line in (tmp_path / "previews").read_text().splitlines()]
    by_place = [sum(int(count) % 3 == place for count, _ in lines) for place in range(3)]
    assert (by_place, {rooms for _, rooms in lines}) == ([3, 3, 3], {"1"})
