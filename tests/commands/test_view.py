"""`view`, as a real server."""

import json
import re
import socket
import subprocess
import zipfile
from dataclasses import replace

import pytest

from pokeladder.battle.play.log import LoggedPlayer, dump_log
from tests.support.processes import COMMAND, ask, environment, pokeladder, running, until
from tests.support.releases import FIXTURES

pytestmark = pytest.mark.stack


def test_it_shows_good_logs_of_any_format_beside_bad_ones(tmp_path, real_games):
    game, logs = real_games["p1"], tmp_path / "logs"
    with zipfile.ZipFile(FIXTURES / "second-release.zip") as archive:
        archive.extractall(logs, ["pairs.zip", "vgc.zip"])
    named = [LoggedPlayer("p1", "<script>x</script>", None), game.players[1]]
    for name, log in {
        "a": replace(game, players=named),
        "b-same-id": game,
        "c-runs-code": replace(game, game_id="../x", input_log=[*game.input_log[:3], ">eval 1"]),
        "d-one-player": replace(game, players=named[:1]),
    }.items():
        (logs / f"{name}.json").write_bytes(dump_log(log))
    (logs / "e-cut.json").write_bytes(dump_log(game)[:100])
    (logs / "f-not-text.json").write_bytes(dump_log(game).replace(b'"random"', b'"\\ud800"'))
    env = environment({"POKELADDER_HOME": tmp_path / "home"})
    with running([*COMMAND, "view", logs, "--json"], env=env, stdout=subprocess.PIPE) as process:
        url = json.loads("".join(process.stdout.readline() for _ in range(3)))["url"]
        port = int(re.fullmatch(r"http://127\.0\.0\.1:(\d+)/", url)[1])

        def get(path):
            # As from a browser that is logged in to a ladder on another port.
            status, _, body = ask(port, path, Cookie=f"sessionid={'a' * 32}")
            return status, body.decode()

        until(lambda: "being read" not in get("/")[1])
        listing = get("/")[1]
        assert "3 could not be read" in listing and "e-cut.json" in listing
        links = re.findall(r'href="(/games/[^"]+)"', listing)
        pages = [get(f"{link}?step=1") for link in links]
        assert [status for status, _ in pages] == [200, 200, 422, 200, 200, 200, 200]
        assert "c-runs-code.json cannot be replayed" in pages[2][1]
        assert "&lt;script&gt;x" in pages[0][1] and "<script>x" not in listing + pages[0][1]
        assert "Chance to win" in pages[0][1] and "Turning points" in pages[0][1]
        assert 'id="view-p4"' in pages[3][1] and "Log in" not in pages[3][1]
        assert get(f"{links[0]}log.json")[1] == (logs / "a.json").read_text()
        assert "2 games" in get("/?q=VGC")[1]
        assert [get(path)[0] for path in ("/games/none/", "/admin/")] == [404, 404]
    assert process.returncode == 0 and not (tmp_path / "home").exists()


def test_a_port_in_use_and_a_folder_with_no_log_are_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = pokeladder("view", tmp_path, "--port", taken.getsockname()[1])
    assert done.returncode == 1 and "Choose another with --port" in done.stderr
    done = pokeladder("view", tmp_path)
    assert done.returncode == 1 and "There are no game logs" in done.stderr
