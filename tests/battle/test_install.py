import asyncio
import os
import signal
from contextlib import aclosing

import pytest

from pokeladder.battle.base.errors import SimulatorError
from pokeladder.battle.showdown.simulator import Simulator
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
