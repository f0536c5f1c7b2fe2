"""Reference bots never change: every rating is measured against them. A better bot gets a new name.

frozen.json holds each bot's choices in some games of each format. Never record it again; for a new
bot or format, add to it with `python -m tests.bots.test_frozen`.
"""

import asyncio
import json
from contextlib import aclosing
from pathlib import Path

import pytest

from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.battle.rules.formats import MAIN_FORMATS
from pokeladder.battle.showdown.simulator import Simulator
from tests.support.games import EVERY_MAIN_FORMAT, play

RECORD = Path(__file__).with_name("frozen.json")
PAIRINGS = [("minimax", "heuristic"), ("heuristic", "max-damage"), ("random", "minimax")]
SEEDS = range(2)
FROZEN_FORMATS = (*MAIN_FORMATS, TWO_AGAINST_TWO)


async def choices(simulator, format_id):
    async def game(p1, p2, seed):
        log = await play(simulator, p1, p2, format=format_id, seed=f"{p1} {seed}", turn_cap=40)
        return f"{p1} against {p2}, {seed}", "".join(log.input_log[1 + len(log.players) :])

    return dict(await asyncio.gather(*(game(*pair, seed) for pair in PAIRINGS for seed in SEEDS)))


@pytest.mark.parametrize("format_id", [*EVERY_MAIN_FORMAT, TWO_AGAINST_TWO])
async def test_the_bots_make_their_recorded_choices(simulator, format_id):
    assert await choices(simulator, format_id) == json.loads(RECORD.read_text())[format_id]


async def lookaheads_choices(simulator, format_id):
    log = await play(simulator, "lookahead", "heuristic", format=format_id, turn_cap=25)
    return "".join(log.input_log[1 + len(log.players) :])


@pytest.mark.stack
@pytest.mark.parametrize("format_id", MAIN_FORMATS)
async def test_lookahead_makes_its_recorded_choices(simulator, format_id):
    recorded = json.loads(RECORD.read_text())["lookahead"][format_id]
    assert await lookaheads_choices(simulator, format_id) == recorded


async def record_what_is_new():
    recorded = json.loads(RECORD.read_text()) if RECORD.exists() else {}
    async with aclosing(await Simulator.start()) as simulator:
        for format_id in FROZEN_FORMATS:
            recorded[format_id] = await choices(simulator, format_id) | recorded.get(format_id, {})
        costly = recorded.setdefault("lookahead", {})
        for format_id in (name for name in MAIN_FORMATS if name not in costly):
            costly[format_id] = await lookaheads_choices(simulator, format_id)
    RECORD.write_text(json.dumps(recorded, indent=1) + "\n")


if __name__ == "__main__":
    asyncio.run(record_what_is_new())
