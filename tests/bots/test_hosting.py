"""Users' own Python as agents: functions and poke-env Players, unchanged."""

import asyncio
import json
import subprocess
import textwrap
from contextlib import aclosing

import psutil
import pytest

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.journal import Journal
from pokeladder.bots.hosting.baselines import Baselines
from pokeladder.bots.hosting.host import hosted_player, hosting
from pokeladder.bots.hosting.messages import from_line, to_line
from tests.support.games import asked, play
from tests.support.processes import COMMAND, alive, environment, pokeladder, running, until

VGC = "gen9championsvgc2026regmb"
BSS = "gen9championsbssregmb"
PLAYERS = """
    import asyncio, os, time
    from poke_env.player import Player, SimpleHeuristicsPlayer
    from battle import MINE
    from bots.helpers import strongest

    class Custom(Player):
        def __init__(self):
            super().__init__(max_concurrent_battles=1)
            print("loading", MINE)

        async def choose_move(self, battle):
            await asyncio.sleep(0)
            return self.choose_random_move(battle)

        def teampreview(self, battle):
            assert len(battle.teampreview_opponent_team) == 6
            return "/team 654321"

    class Witness(SimpleHeuristicsPlayer):
        def choose_move(self, battle):
            if battle.turn == 4 and not os.path.exists("crashed"):
                open("crashed", "w").close()
                os._exit(1)
            assert battle.opponent_active_pokemon and battle.active_pokemon.max_hp > 100
            return super().choose_move(battle)

    class Planner(SimpleHeuristicsPlayer):
        def __init__(self, account_configuration, **options):
            super().__init__(account_configuration, battle_format="gen9ou", **options)
            self.lines, self.plans = 0, {}

        async def _handle_battle_message(self, split_messages):
            self.lines += len(split_messages)
            await super()._handle_battle_message(split_messages)

        def teampreview(self, battle):
            self.plans[battle.battle_tag] = len(battle.teampreview_team)
            return "/team 123"

        def choose_move(self, battle):
            assert self.lines and self.plans[battle.battle_tag] == 6
            assert len(battle.last_request["side"]["pokemon"]) == 3
            assert (battle.player_username, battle.format) == (self.username, self.format)
            time.sleep(0.02)
            return super().choose_move(battle)

        def _battle_finished_callback(self, battle):
            with open("results", "a") as results:
                print(battle.won, self.n_finished_battles > 0, file=results)

    def first(request):
        return {"action": strongest(request)["id"], "thought": request["text"][:4]}

    def stuck_as_p1(request):
        time.sleep(60 * (request["side"] == "p1"))
        return request["actions"][0]["id"]

    def broken(request):
        return 1 / 0
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A user's folder, with modules that are named as ours are."""
    (tmp_path / "bots").mkdir()
    (tmp_path / "bots/helpers.py").write_text(
        "def strongest(request): return request['actions'][0]"
    )
    (tmp_path / "battle.py").write_text("MINE = True")
    (tmp_path / "mybot.py").write_text(textwrap.dedent(PLAYERS))
    (tmp_path / "script.py").write_text(
        "import asyncio, poke_env\nplayer = poke_env.RandomPlayer()\nasyncio.run(player.ladder(1))"
    )
    monkeypatch.chdir(tmp_path)
    return tmp_path


def faults(log):
    return [decision.cause for decision in log.decisions if decision.cause]


async def test_poke_envs_own_players_play_singles_and_doubles(simulator):
    formats = ["gen9randombattle", "gen9nationaldex", "gen9randomdoublesbattle", VGC]
    async with hosting("poke_env:RandomPlayer", VGC, copies=1) as host:
        journals = [Journal() for _ in formats]
        games = (
            play(
                simulator,
                hosted_player(host),
                "random",
                journal=journal,
                format=f,
                match=f,
                turn_cap=15,
            )
            for f, journal in zip(formats, journals, strict=True)
        )
        logs = await asyncio.gather(*games)
    assert [faults(log) for log in logs] == [[]] * 4, [j.last_faults() for j in journals]
    assert all(len(asked(log)) > 3 for log in logs)


@pytest.mark.stack
def test_play_hosts_a_subclass_beside_the_users_own_packages_and_repeats_by_seed(project):
    for out in "ab":
        options = ["--format", VGC, "--games", 4, "--seed", 1, "--open-sheets", "--out", out]
        done = pokeladder("play", "mybot.py:Custom", "random", "--json", *options, cwd=project)
        assert json.loads(done.stdout)["players"][0]["autopilots"] == 0
    one, again = (
        [json.loads(p.read_text()) for p in sorted((project / d).iterdir())] for d in "ab"
    )
    assert ">p1 team 6543" in one[0]["input_log"]
    assert [log["log"] for log in one] == [log["log"] for log in again]


@pytest.mark.stack
async def test_a_player_keeps_its_notes_when_games_outnumber_its_first_copies(simulator, project):
    async with hosting("mybot.py:Planner", BSS, copies=1) as host:
        games = (
            play(simulator, hosted_player(host), "random", format=BSS, seed=s, match=s)
            for s in "abcd"
        )
        logs = await asyncio.gather(*games)
    assert [faults(log) for log in logs] == [[]] * 4
    told = (project / "results").read_text().splitlines()
    assert sorted(told) == sorted(f"{log.winner == 'p1'} True" for log in logs)


async def test_a_player_restarted_in_mid_game_picks_the_game_up(simulator, project):
    async with hosting("mybot.py:Witness", "gen9randombattle", copies=1) as host:
        log = await play(simulator, hosted_player(host), "random", turn_cap=8)
    assert (project / "crashed").exists()
    assert (faults(log), log.turns) == ([], 8)


async def test_an_agent_that_blocks_holds_up_no_other_clock(simulator, project):
    async with hosting("mybot.py:stuck_as_p1", "gen9randombattle", copies=1) as host:
        player = hosted_player(host)
        log = await play(simulator, player, player, turn_cap=2, deadline_seconds=1.5)
    assert [(d.side, d.source) for d in log.decisions[:2]] == [("p1", "autopilot"), ("p2", "agent")]


async def test_an_exception_is_the_agents_fault_and_is_located(simulator, project):
    journal = Journal()
    async with hosting("mybot.py:broken", "gen9randombattle", copies=1) as host:
        log = await play(simulator, hosted_player(host), "random", journal=journal)
    assert log.end == "forfeit"
    assert "ZeroDivisionError: division by zero (mybot.py, line" in journal.last_faults()["p1"]


@pytest.mark.parametrize(
    ("agent", "told"),
    [
        ("nowhere.py:Bot", "there is no file nowhere.py"),
        ("mybot.py:Nobody", "has no attribute 'Nobody'"),
        ("mybot.py:MINE", "neither a function nor a poke-env Player"),
        ("script.py:player", "__main__"),
        ("no_such_module:Bot", "No module named 'no_such_module'"),
    ],
)
async def test_what_cannot_be_loaded_is_named(project, agent, told):
    with pytest.raises(UserError, match=told):
        async with hosting(agent, "gen9randombattle", copies=1):
            pass


@pytest.mark.parametrize("name", ["first", "Custom"])
@pytest.mark.stack
def test_serve_makes_an_endpoint_that_passes_its_check(project, name):
    secret = {"POKELADDER_SIGNING_SECRET": "whsec_" + "c2VjcmV0" * 4}
    command = [*COMMAND, "serve", f"mybot.py:{name}", "--port", 0, "--games-at-once", 1]
    proof = ["--proof", "proof_1"]
    with running([*command, *proof], env=environment(secret), stdout=subprocess.PIPE) as server:
        url = server.stdout.readline().split()[3]
        assert pokeladder("check", url, "--format", VGC, *proof, env=secret).returncode == 0
        assert "HTTP 401" in pokeladder("check", url).stderr
    assert server.returncode == 0


async def test_a_lanes_baseline_repeats_its_games_in_singles_and_doubles(simulator):
    async with aclosing(Baselines()) as baselines:
        for format_id in ("gen9randombattle", VGC):
            player = await baselines.player("poke_env:RandomPlayer", format_id)
            options = {"format": format_id, "turn_cap": 6, "open_sheets": format_id == VGC}
            log, again = await asyncio.gather(
                *(play(simulator, player, "random", match=match, **options) for match in "ab")
            )
            assert (log.input_log, faults(log)) == (again.input_log, [])


def test_any_memory_reaches_a_copy_as_it_was():
    for memory in ("é", "\ud800", 2**80, 0.1):
        assert from_line(to_line({"memory": memory})) == {"memory": memory}


@pytest.mark.stack
def test_stuck_copies_end_with_a_host_that_is_killed(project):
    command = [*COMMAND, "play", "mybot.py:stuck_as_p1", "random", "--games", 4]
    with running(command, env=environment()) as host:
        started = until(lambda: len(found := psutil.Process(host.pid).children(True)) > 3 and found)
        host.kill()
    until(lambda: not any(alive(process.pid) for process in started), seconds=20)
