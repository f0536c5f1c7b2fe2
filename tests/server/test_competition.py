"""A whole competition on PostgreSQL and Celery, with every process killed in the middle."""

import json
import os
import re
import signal
import subprocess
import threading
import time
import urllib.error
from contextlib import ExitStack, suppress
from datetime import datetime

import pytest

from tests.support.cast import first_action
from tests.support.clients import kept_running
from tests.support.own_teams import FURRET, PIKACHU
from tests.support.processes import (
    COMMAND,
    ask,
    environment,
    example_agent,
    free_port,
    pokeladder,
    postgres_server,
    redis_server,
    running,
    site,
    until,
)

pytestmark = pytest.mark.stack

CUP = "api/v1/competitions/cup"
TERMS = ["--qualifier", "round-robin", "--matches-a-pair", 1, "--top", 6, "--best-of", 3]
RULES = ["--format", "gen9ou", "--clock", "relaxed", "--hold-back"]
# Teams of one, so that a game is a few turns and still has a winner.
POOL = f"=== a ===\n\n{FURRET}\n=== b ===\n\n{PIKACHU}"
# As the organiser would in the admin, since nothing here may depend on how fast the games go.
MOVE = """
from pokeladder.ladder.competitions.organising import move_dates
move_dates(Competition.objects.get().pk, {}=timezone.now() + timedelta(seconds=1))
"""
IMPORTS = "from datetime import timedelta; from django.utils import timezone"
TOKEN = """
from pokeladder.ladder.accounts.tokens import issue_token
print(issue_token(User.objects.create_user("misty")))
"""


def test_eight_entrants_of_mixed_kinds_go_from_opening_to_a_verified_champion(
    serve, provider, tmp_path
):
    in_mid_game, killed, port = threading.Event(), threading.Event(), free_port()

    def decide(message):
        if message["turn"] == 1 and re.fullmatch(r"m\w+-2", message["game_id"]):
            in_mid_game.set()
            killed.wait()
        return first_action(message)

    def command(*arguments):
        done = pokeladder(*arguments, env=env)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def register(name, agent, *more):
        where = ["--ladder", "cup", "--game-cap", 200]
        return json.loads(command("register", name, agent, *where, "--json", *more))

    def cup():
        # Or asking would take more of the machine than the games do.
        time.sleep(1)
        return json.loads(up.read(CUP))

    def watch(is_done):
        """It may take as long as a slow machine needs, while the results keep coming."""
        seen = {}

        def has_moved():
            now = cup()
            return (
                now
                if any(now[k] != seen.get(k) for k in ("stage", "standings", "series"))
                else None
            )

        while not is_done(seen := until(has_moved, 240)):
            pass

    endpoint, model = serve(decide=decide, hello={"version": "1"}), provider()
    settings = f'base_url = "{model.url}v1"\nmodel = "mini"\ninput_price = 1\noutput_price = 1\n'
    (tmp_path / "model.toml").write_text(settings)
    (tmp_path / "mine.py").write_text(
        "def first(request):\n    return request['actions'][0]['id']\n"
    )
    with ExitStack() as stack:
        env = {
            "POKELADDER_HOME": tmp_path / "home",
            "POKELADDER_LEASE_SECONDS": 8,
            "DATABASE_URL": stack.enter_context(postgres_server()),
            "REDIS_URL": stack.enter_context(redis_server()),
        }
        (pool := tmp_path / "pool.txt").write_text(POOL)
        dates = ["--locks", "1d", "--closes", "2d"]
        command("competitions", "create", "cup", *dates, *TERMS, *RULES, "--teams", pool)
        # The default ladder's bots would only slow this down.
        command("shell", "-c", "Match.objects.all().delete()")
        token = command("shell", "-v0", "-c", TOKEN).strip()

        with site(env["POKELADDER_HOME"], port=port, **env) as up:
            body = json.dumps(
                {"name": "endpoint", "url": endpoint.url, "ladders": ["cup"], "game_cap": 200}
            )
            assert ask(port, "/api/v1/agents", body, Authorization=f"Bearer {token}")[0] == 201
            register("example", stack.enter_context(example_agent()))
            register("model", tmp_path / "model.toml", "--dollar-cap", 50)
            url = register("client", "inbound")["connect_url"]
            stack.enter_context(kept_running(url, format="gen9ou"))
            url = register("function", "inbound", "--games-at-once", 2)["connect_url"]
            relay = [*COMMAND, "connect", f"{tmp_path}/mine.py:first", url]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            stack.enter_context(running(relay, signal.SIGINT, env=environment(env), **quiet))
            for bot in ("random", "max-damage", "heuristic"):
                register(f"our {bot}", bot)
            until(lambda: len(cup()["entrants"]) == 8, 240)
            command("shell", "-c", IMPORTS + MOVE.format("locks_at"))

            watch(lambda now: any(row["games"] for row in now["standings"]))
            until(in_mid_game.is_set, 240)
            before = json.loads(up.read("api/v1/ladders/cup/games"))["items"]
            for pid in [*up.descendants(), up.process.pid]:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            killed.set()
        assert (
            "closed at" in pokeladder("register", "late", "random", "--ladder=cup", env=env).stderr
        )

        with site(env["POKELADDER_HOME"], port=port, **env) as up:
            watch(lambda now: all(row["games"] == 14 for row in now["standings"]))
            games = json.loads(up.read("api/v1/ladders/cup/games"))["items"]
            assert all(game in games for game in before) and 0 < len(before) < len(games) == 56
            with pytest.raises(urllib.error.HTTPError, match="403"):
                up.read(f"api/v1/games/{games[0]['id']}/log")
            command("shell", "-c", IMPORTS + MOVE.format("closes_at"))
            watch(lambda now: now["stage"] == "ended")
            ended = cup()
            board = json.loads(up.read("api/v1/ladders/cup/leaderboard"))
            (tmp_path / "cup.zip").write_bytes(up.read(f"{CUP}/bundle"))

    assert [row["seed"] for row in ended["standings"]] == [1, 2, 3, 4, 5, 6, None, None]
    assert sorted(series["decided_by"] for series in ended["series"]) == ["bye"] * 2 + ["games"] * 5
    assert (ended["walkovers"], board["games"]) == ([], 56)
    assert datetime.fromisoformat(games[0]["ended_at"]) < datetime.fromisoformat(ended["closes_at"])
    # Only what was being asked at the kill is asked again.
    asked = [m["decision_id"] for m in endpoint.received("decide")]
    assert 1 <= len(asked) - len(set(asked)) <= 7
    verdict = json.loads(pokeladder("verify", tmp_path / "cup.zip", "--json").stdout)
    champion = next(e["name"] for e in ended["entrants"] if e["id"] == ended["champion"])
    assert verdict["problems"] == []
    assert verdict["competitions"] == [{"slug": "cup", "champion": champion}]
    assert verdict["verified"] == 56 + 2 * sum(len(series["matches"]) for series in ended["series"])
