"""`pokeladder up` as a user runs it: on SQLite alone, and on PostgreSQL with Celery."""

import json
import os
import signal
import threading
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from pokeladder.bots.reference import COSTLY_BOTS, QUICK_BOTS
from tests.support.browser import in_a_browser
from tests.support.cast import first_action
from tests.support.processes import (
    alive,
    example_agent,
    pokeladder,
    postgres_server,
    redis_server,
    site,
    until,
)

pytestmark = pytest.mark.stack


@pytest.fixture(
    scope="module",
    params=["sqlite", "postgresql and celery"],
)
def up(request, tmp_path_factory):
    with ExitStack() as stack:
        env = {"POKELADDER_LEASE_SECONDS": 4}
        home = tmp_path_factory.mktemp("home")
        if request.param != "sqlite":
            env["DATABASE_URL"] = stack.enter_context(postgres_server())
            env["REDIS_URL"] = stack.enter_context(redis_server())
            # The other run plays its games to the end. Here it is the servers that are on trial.
            shorten = "from pokeladder.server.startup import open_site; open_site(); "
            shorten += "Ladder.objects.update(turn_cap=7)"
            done = pokeladder("shell", "-c", shorten, env=env | {"POKELADDER_HOME": home})
            assert done.returncode == 0
        with site(home, **env) as running:
            yield running
            started = running.descendants()
        assert running.process.returncode == 0
        until(lambda: not any(map(alive, started)), seconds=20)


def test_the_bots_are_rated_from_games_just_played(up):
    until(lambda: all(up.board()[bot]["rating"] for bot in QUICK_BOTS))
    assert up.board()["max-damage"]["rating"] == 1500
    on_celery = "REDIS_URL" in up.env
    assert any("celery" in command for command in up.descendants().values()) == on_celery
    assert (up.env["POKELADDER_HOME"] / "ladder.db").exists() != on_celery
    # The rest of their games would only slow the tests below.
    drop = "Match.objects.filter(lane='computing', state='queued', attempt=0).delete()"
    drop = f"Entrant.objects.filter(agent__bot__in={COSTLY_BOTS}).update(retired=True); {drop}"
    drop += "; Ladder.objects.update(game_cap=44)"
    assert pokeladder("shell", "-c", drop, env=up.env).returncode == 0


def test_sign_up_register_get_rated_replay_download_and_verify(up, tmp_path):
    def visit(page):
        page.goto(up.url)
        page.get_by_role("link", name="Sign up").first.click()
        page.get_by_label("Username").fill("misty")
        page.get_by_label("Password", exact=True).fill("cerulean gym")
        page.get_by_label("Password confirmation").fill("cerulean gym")
        page.get_by_role("button", name="Create account").click()
        page.get_by_label("Name").fill("example")
        page.get_by_label("URL").fill(agent_url)
        page.get_by_role("button", name="Register").click()
        expect(page.get_by_text("Checked", exact=True)).to_be_visible()
        expect(page.get_by_role("link", name="minimax")).to_be_visible()
        expect(page.get_by_text("stopped at the ladder's cap of 44")).to_be_visible()
        expect(page.get_by_text("self-reported")).to_be_visible()
        page.get_by_role("link", name="Leaderboard").click()
        page.wait_for_function("() => Object.keys(window.Chart?.instances ?? {}).length === 2")
        page.get_by_role("link", name="example").first.click()
        page.get_by_role("link", name="Replay").first.click()
        page.get_by_role("link", name="End", exact=True).click()
        expect(page.locator(".now")).to_have_text("The end")
        with page.expect_download() as download:
            page.get_by_role("link", name="the log").click()
        download.value.save_as(tmp_path / "game.json")
        page.get_by_role("link", name="Play", exact=True).click()
        page.get_by_role("button", name="random").click()
        page.get_by_text("Resign…").click()
        page.get_by_role("button", name="Resign this game").click()
        expect(page.get_by_role("heading", name="random won: You resigned.")).to_be_visible()

    with example_agent() as agent_url:
        in_a_browser(visit)
    assert pokeladder("verify", tmp_path / "game.json").stdout == "1 game replayed exactly.\n"
    rows = up.board()
    row = rows["example"]
    assert (row["games"], row["stopped"]) == (44, "game_cap")
    assert row["low"] < row["rating"] < row["high"]
    assert (row["cost_per_game_usd"], row["autopilot_rate"]) == (0, 0)
    assert 0 < row["latency_p50_ms"] <= row["latency_p95_ms"]


def test_a_worker_killed_in_mid_game_resumes_it(up, serve, tmp_path):
    at_turn_5, killed = threading.Event(), threading.Event()

    def decide(message):
        if message["turn"] == 5 and not message["game_id"].startswith("check"):
            at_turn_5.set()
            killed.wait()
        # Text that PostgreSQL would refuse, were it stored as it came.
        count = (message["memory"] or {"count": 0})["count"] + 1
        return first_action(message, memory={"count": count, "nul": "\0\ud800"}, thought="\0\ud800")

    server = serve(decide=decide)
    done = pokeladder("register", "survivor", server.url, "--games-at-once", 1, env=up.env)
    assert done.returncode == 0
    until(at_turn_5.is_set)
    interrupted = server.received("decide")[-1]
    workers = [pid for pid, command in up.descendants().items() if "host.js" not in command]
    simulators = {pid for worker in workers for pid in up.descendants(worker)} - set(workers)
    for pid in workers:
        os.kill(pid, signal.SIGKILL)
    killed.set()
    game_id = interrupted["game_id"]
    until(lambda: game_id in [game["id"] for game in up.games("survivor")])

    questions = [m for m in server.received("decide") if m["game_id"] == game_id]
    asked = [message["decision_id"] for message in questions]
    assert [q for q in set(asked) if asked.count(q) > 1] == [interrupted["decision_id"]]
    assert questions[-1]["memory"] == {"count": len(set(asked)) - 1, "nul": "\0\ud800"}
    (tmp_path / "game.json").write_bytes(up.read(f"api/v1/games/{game_id}/log"))
    decisions = json.loads((tmp_path / "game.json").read_text())["decisions"]
    assert not [decision for decision in decisions if decision["source"] == "autopilot"]
    assert pokeladder("verify", tmp_path / "game.json").returncode == 0
    assert simulators and not any(map(alive, simulators))
