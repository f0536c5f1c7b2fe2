import json
import shutil
from contextlib import aclosing
from dataclasses import replace

import pytest

from pokeladder.battle.base.errors import MissingEngine, SimulatorError, UserError
from pokeladder.battle.play.log import dump_log
from pokeladder.battle.rollouts.api import Rollouts
from pokeladder.battle.rules.own_teams import judge_one
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.setup import prepare
from pokeladder.battle.showdown import engines
from pokeladder.battle.showdown.install import ENGINE_VERSION, install_engine
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.battle.showdown.simulators import MOST_INSTALLS, installing_simulators
from pokeladder.bots.remote.protocol import decide_message
from tests.support.engines import A_CHECKOUT, noting_npm, other_release, own_cache
from tests.support.games import Script, play
from tests.support.processes import pokeladder

NOT_RELEASES = {
    "is not the name of an engine": [
        *("", "latest", "^0.11.10", "0.11", "0.11.x", "v0.11.10", "0.11.010", "0.11.10-beta"),
        *("0.11.10\n", "0.11.10 || 1", "0.11.1\u0660", "npm:other@1.0.0", "file:..", "../0.11.10"),
        *("http://127.0.0.1/a.tgz", "someone/fork", "--global", "0.11.10+build"),
    ],
    "is too old": ["0.11.9"],
    "It is a checkout": [A_CHECKOUT],
}


@pytest.fixture
def npm_asked(tmp_path, monkeypatch):
    own_cache(tmp_path, monkeypatch)
    return noting_npm(tmp_path, monkeypatch)


def json_of(*arguments):
    done = pokeladder(*arguments, "--json")
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


async def test_only_an_exact_release_is_ever_asked_of_npm(npm_asked):
    simulators = installing_simulators()
    for reason, names in NOT_RELEASES.items():
        for name in names:
            with pytest.raises(MissingEngine, match=reason):
                await simulators.get(name)
    assert npm_asked() == []
    for patch in (0, 0, *range(MOST_INSTALLS + 3)):
        with pytest.raises(MissingEngine, match=f"0.12.{patch}"):
            await simulators.get(f"0.12.{patch}")
    assert len(npm_asked()) == MOST_INSTALLS
    assert npm_asked()[0].startswith('{"dependencies": {"pokemon-showdown": "0.12.0"}} install ')
    assert all("--ignore-scripts" in asked for asked in npm_asked())


async def test_a_simulator_and_the_rollouts_install_nothing(npm_asked):
    with pytest.raises(MissingEngine, match=r"engines add 0\.12\.0"):
        await Simulator.start("0.12.0")
    decide = {"format": "gen9ou", "engine": "0.12.0", "log": ["|gen|9"], "request": {"side": {}}}
    with pytest.raises(UserError, match=r"engines add 0\.12\.0"):
        Rollouts(decide)
    assert npm_asked() == []


def test_the_install_of_an_earlier_pin_is_used_as_it_is(tmp_path, monkeypatch):
    cache, asked = own_cache(tmp_path, monkeypatch), noting_npm(tmp_path, monkeypatch)
    (cache / "showdown-0.11.10-0123456789ab").symlink_to(install_engine())
    (cache / "showdown-0.12.0.lock").touch()
    engines.install("0.11.10")
    assert (engines.installed(), asked()) == ([ENGINE_VERSION, "0.11.10"], [])


async def test_no_game_is_played_on_another_engine_than_its_log_would_state(simulator):
    with pytest.raises(SimulatorError, match=r"a game for 0\.12\.0"):
        await play(simulator, "random", "random", engine="0.12.0")


@pytest.mark.stack
def test_a_missing_engine_holds_up_only_its_own_logs(tmp_path, real_games, npm_asked):
    (logs := tmp_path / "logs").mkdir()
    (logs / "a.json").write_bytes(dump_log(replace(real_games["p1"], engine=A_CHECKOUT)))
    (logs / "b.json").write_bytes(dump_log(real_games["p2"]))
    verified = json_of("verify", logs)
    assert verified["verified"] == 1
    assert f"Showdown {A_CHECKOUT} is needed" in verified["problems"][0]["problem"]
    exported = json_of("export", logs, "--out", tmp_path / "decisions.jsonl")
    assert (exported["games"], exported["problems"], npm_asked()) == (1, 1, [])


@pytest.mark.stack
async def test_another_release_plays_its_own_formats_and_its_own_rollouts(tmp_path, real_games):
    engine = json_of("engines", "add", other_release())["engine"]
    flags = "--engine", engine, "--format", "gen8randomdoublesbattle", "--out", tmp_path
    assert pokeladder("play", "random", "max-damage", "--games", 2, *flags).returncode == 0
    assert {json.loads(log.read_text())["engine"] for log in tmp_path.glob("*.json")} == {engine}
    (tmp_path / "pin.json").write_bytes(dump_log(real_games["p1"]))
    assert json_of("verify", tmp_path) == {"verified": 3, "ratings": 0, "problems": []}

    async with aclosing(await Simulator.start(engine)) as simulator:
        assert not await simulator.call("fast")
        stone = (await simulator.dex("gen9nationaldex")).items["venusaurite"]
        assert stone.mega_formes == {"Venusaur": "Venusaur-Mega"}
        script = Script()
        await play(simulator, script, "random", format="gen8randomdoublesbattle", turn_cap=2)
    decide = decide_message(script.seen[0])
    assert Rollouts(decide).play(decide["actions"][0]["id"], 2).rollouts[0].log


@pytest.mark.stack
async def test_a_gender_that_a_team_leaves_open_is_left_to_the_games_seed():
    """0.11.10's validator would toss a coin for it, and so change the fingerprint."""
    sets = [f"{name}\nAbility: Run Away\nEVs: 1 HP\n- Tackle" for name in ("Eevee", "Eevee (F)")]
    async with aclosing(await Simulator.start(other_release())) as simulator:
        verdicts = [await judge_one(simulator, "gen9ou", paste) for paste in sets]
        assert [verdict.packed.split("|")[7] for verdict in verdicts] == ["", "F"]
        for verdict in verdicts:
            assert (await judge_one(simulator, "gen9ou", verdict.packed)).packed == verdict.packed
        wanted = Rules("gen3ou", simulator.engine)
        first, second = [await prepare(simulator, wanted, []) for _ in range(2)]
    assert first.rules.fingerprint == second.rules.fingerprint


@pytest.mark.stack
def test_a_checkout_is_named_by_its_content_and_outlives_its_folder(tmp_path, monkeypatch):
    release, checkout = install_engine() / engines.PACKAGE, tmp_path / "my fork"
    cache = own_cache(tmp_path, monkeypatch)
    shutil.copytree(release / "dist/config", checkout / "dist/config")
    for part in ("data", "lib", "sim"):
        (checkout / "dist" / part).symlink_to(release / "dist" / part)
    manifest = {"version": "0.11.11", "dependencies": {"ts-chacha20": "1.2.0"}}
    (checkout / "package.json").write_text(json.dumps(manifest))
    formats = checkout / "dist/config/formats.js"
    sound = formats.read_text()

    formats.write_text("throw new Error('It is half written.')")
    assert "It is half written." in pokeladder("engines", "add", checkout).stderr
    formats.write_text(sound.replace('"[Gen 9] Unrated Random Battle"', '"[Gen 9] Next Season"'))
    name = json_of("engines", "add", checkout)["engine"]
    moved = checkout.rename(tmp_path / "moved")
    assert json_of("engines", "add", moved)["engine"] == name
    shutil.rmtree(moved)

    listed = {each["engine"]: each["formats"] for each in json_of("engines", "list")["engines"]}
    assert list(listed) == [ENGINE_VERSION, name]
    assert ["gen9nextseason" in ids for ids in listed.values()] == [False, True]
    flags = "--engine", name, "--format", "gen9nextseason", "--out", tmp_path / "logs"
    assert pokeladder("play", "random", "random", "--games", 2, *flags).returncode == 0
    assert json_of("verify", tmp_path / "logs")["verified"] == 2

    (cache / f"showdown-{name}" / engines.PACKAGE / "dist/data/moves.js").unlink()
    assert "moves.js is missing" in json_of("verify", tmp_path / "logs")["problems"][0]["problem"]


@pytest.mark.parametrize(
    ("source", "reason"),
    [("latest", "neither an exact version"), (".", "is not a checkout of Showdown")],
)
def test_what_is_no_engine_is_refused(source, reason):
    done = pokeladder("engines", "add", source)
    assert (done.returncode, reason in done.stderr) == (1, True)
