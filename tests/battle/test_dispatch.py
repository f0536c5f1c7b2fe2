"""The faster event dispatch changes nothing, and can be left out."""

import asyncio
from contextlib import aclosing

import pytest

from benchmarks.identical_logs import differences
from pokeladder.battle.play.log import dump_log
from pokeladder.battle.showdown.simulator import FAST_FORMATS, STOCK_ENGINE, Simulator
from pokeladder.cli import main


class Twin(Simulator):
    """Gives each input to a stock simulator too, so that requests are compared as well as logs."""

    async def write(self, table, lines):
        ours, theirs = await asyncio.gather(
            super().write(table, lines), self.stock.write(-1 - table, lines)
        )
        for update in (ours, theirs):
            update.log[:] = [line for line in update.log if not line.startswith("|t:|")]
        assert ours == theirs
        return ours


@pytest.mark.stack
async def test_a_sample_of_every_format_is_identical_to_the_stock_simulators():
    async with (
        aclosing(await Twin.start()) as twin,
        aclosing(await Simulator.start(stock=True)) as twin.stock,
    ):
        for format_id in FAST_FORMATS:
            assert await differences(twin, twin.stock, format_id, 20) == []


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
