"""The faster event dispatch changes nothing, and can be left out."""

from contextlib import aclosing

import pytest

from battle.log import dump_log
from battle.simulator import FAST_FORMATS, STOCK_ENGINE, Simulator
from benchmarks.identical_logs import differences
from pokeladder.cli import main


async def test_a_sample_of_every_format_is_identical_to_the_stock_simulators():
    assert await differences(list(FAST_FORMATS), games=3) == []


@pytest.mark.stack
async def test_so_is_a_larger_one():
    assert await differences(list(FAST_FORMATS), games=25) == []


async def test_the_switch_turns_it_off(simulator, monkeypatch):
    monkeypatch.setenv(STOCK_ENGINE, "1")
    async with aclosing(await Simulator.start()) as stock:
        assert [await one.call("fast") for one in (simulator, stock)] == [True, False]


def test_verify_never_uses_it(real_games, tmp_path, monkeypatch):
    was_fast, close = [], Simulator.aclose

    async def noting(simulator):
        was_fast.append(await simulator.call("fast"))
        await close(simulator)

    monkeypatch.setattr(Simulator, "aclose", noting)
    (tmp_path / "game.json").write_bytes(dump_log(real_games["p1"]))
    assert (main(["verify", str(tmp_path)]), was_fast) == (0, [False])
