import asyncio
import os
import shutil
import signal
from contextlib import aclosing
from dataclasses import replace

import pytest

from pokeladder.battle.base.errors import BrokenInstall, SimulatorError
from pokeladder.battle.play.log import dump_log
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.setup import prepare
from pokeladder.battle.rules.teams import BUILT_IN_POOLS
from pokeladder.battle.showdown.install import find_node, install_engine
from pokeladder.battle.showdown.inventory import INVENTORY
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.ladder.web.scripts import ASSETS, LIBRARIES
from tests.support.processes import pokeladder


def tools(folder, **scripts):
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return {"PATH": str(folder), "XDG_CACHE_HOME": str(folder / "cache"), "HOME": str(folder)}


@pytest.mark.parametrize(
    ("scripts", "advice"),
    [
        ({}, "`node` is not on PATH. Install Node.js 20"),
        ({"node": "echo v18.19.0"}, "is Node.js v18.19.0. Install Node.js 20"),
        ({"node": "echo v22.1.0"}, "needs `npm`"),
        ({"node": "echo v22.1.0", "npm": "echo no route >&2; exit 1"}, "npm said:\nno route"),
    ],
)
def test_a_missing_part_is_named_with_what_to_do(tmp_path, scripts, advice):
    done = pokeladder("play", "random", "random", env=tools(tmp_path, **scripts))
    assert done.returncode == 1
    assert advice in done.stderr
    assert not list(tmp_path.rglob("node_modules"))


def copy_of(install, folder, monkeypatch, npm="echo no route >&2; exit 1"):
    """In a cache of its own. `{sound}` in the script for npm is the real node_modules."""
    sound = install()
    copy = shutil.copytree(sound, folder / "cache/pokeladder" / sound.name, symlinks=True)
    env = tools(folder, npm=npm.format(sound=sound / "node_modules"))
    (folder / "node").symlink_to(find_node())
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    return copy / "node_modules"


@pytest.mark.parametrize("has_an_inventory", [True, False])
@pytest.mark.parametrize("harm", [os.remove, lambda path: os.truncate(path, 100)])
def test_a_damaged_install_is_repaired(tmp_path, monkeypatch, capsys, harm, has_an_inventory):
    modules = copy_of(ASSETS.install, tmp_path, monkeypatch, "/bin/cp -R '{sound}' .")
    script = modules / LIBRARIES["htmx.js"]
    sound = script.read_bytes()
    harm(script)
    if not has_an_inventory:
        (modules.parent / INVENTORY).unlink()
    ASSETS.install()
    assert script.read_bytes() == sound
    assert "is damaged" in capsys.readouterr().err


def test_a_whole_install_of_an_earlier_release_needs_no_npm(tmp_path, monkeypatch):
    folder = copy_of(ASSETS.install, tmp_path, monkeypatch).parent
    (folder / INVENTORY).unlink()
    assert ASSETS.install() == folder
    (folder / INVENTORY).unlink()
    with pytest.raises(BrokenInstall, match="no route"):
        replace(ASSETS, whole="another").install()


@pytest.mark.stack
async def test_damage_that_cannot_be_repaired_is_named(tmp_path, monkeypatch, real_games):
    dist = copy_of(install_engine, tmp_path, monkeypatch) / "pokemon-showdown/dist"
    started = [await Simulator.start(), await Simulator.start()]
    for simulator in started:
        await simulator.call("fast")
    for name in ("learnsets.js", "random-battles/gen9/teams.js"):
        (dist / "data" / name).unlink()
    for simulator, format_id in zip(started, ("gen9ou", "gen9randombattle"), strict=True):
        async with aclosing(simulator):
            with pytest.raises(BrokenInstall, match=r"learnsets\.js is missing"):
                await prepare(simulator, Rules(format_id), [])
            assert not simulator.alive
    (log := tmp_path / "log.json").write_bytes(dump_log(real_games["p1"]))
    for command in (
        ["teams", "check", "--format", "gen9ou", BUILT_IN_POOLS / "gen9ou.txt"],
        ["verify", log],
        ["play", "random", "random"],
        ["up", "--port", 0],
    ):
        done = pokeladder(*command, env={"POKELADDER_HOME": tmp_path / "home"})
        assert (done.returncode, done.stdout) == (1, "")
        assert "is damaged" in done.stderr and "learnsets.js is missing" in done.stderr


async def test_calls_fail_at_once_when_the_simulator_dies():
    async with aclosing(await Simulator.start()) as simulator:
        pending = asyncio.create_task(simulator.dex("gen9randombattle"))
        await asyncio.sleep(0)
        os.kill(simulator.pid, signal.SIGKILL)
        with pytest.raises(SimulatorError, match="has stopped"):
            await pending
        assert not simulator.alive


async def test_an_error_in_one_battle_leaves_the_simulator_working(simulator):
    with simulator.table() as table, pytest.raises(SimulatorError, match="Unrecognized command"):
        await simulator.write(table, [">nonsense"])
    assert (await simulator.call("format", format="gen9randombattle"))["generated"]
