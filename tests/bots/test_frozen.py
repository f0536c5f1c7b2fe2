"""Reference bots never change: every rating is measured against them. A better bot gets a new name.

Each engine's record holds each bot's choices in some games of each format. Never record one again;
for a new bot, format or pin, add to it with `python -m tests.bots.test_frozen`.
"""

import asyncio
import json
from contextlib import aclosing
from pathlib import Path

import pytest

from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.battle.rules.formats import MAIN_FORMATS
from pokeladder.battle.showdown import engines
from pokeladder.battle.showdown.install import ENGINE_VERSION
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.bots.reference import REFERENCE_BOTS, can_play
from tests.support.games import EVERY_MAIN_FORMAT, play

HERE = Path(__file__).parent
RECORDS = {"0.11.11": HERE / "frozen.json"}
RECORDS |= {path.stem.removeprefix("frozen-"): path for path in HERE.glob("frozen-*.json")}
RECORD = RECORDS.get(ENGINE_VERSION, HERE / f"frozen-{ENGINE_VERSION}.json")
PAIRINGS = [("minimax", "heuristic"), ("heuristic", "max-damage"), ("random", "minimax")]
RUNG_PAIRINGS = [
    ("blunder-90", "blunder-25", 20),
    ("blunder-80", "blunder-50", 20),
    ("blunder-65", "half-minimax", 20),
    ("glance", "half-minimax", 10),
]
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


async def rungs_choices(simulator, format_id):
    made = {}
    for p1, p2, turn_cap in RUNG_PAIRINGS:
        if can_play(p1, format_id):
            log = await play(simulator, p1, p2, format=format_id, seed=p1, turn_cap=turn_cap)
            made[f"{p1} against {p2}"] = "".join(log.input_log[1 + len(log.players) :])
    return made


@pytest.mark.stack
@pytest.mark.parametrize("format_id", FROZEN_FORMATS)
async def test_the_rungs_make_their_recorded_choices(simulator, format_id):
    recorded = json.loads(RECORD.read_text())["rungs"][format_id]
    assert await rungs_choices(simulator, format_id) == recorded


def test_every_bot_is_in_the_record():
    pinned = {bot for pair in (*PAIRINGS, *RUNG_PAIRINGS) for bot in pair[:2]}
    assert {"lookahead", *pinned} == set(REFERENCE_BOTS)


@pytest.mark.stack
@pytest.mark.parametrize("engine", sorted(RECORDS.keys() - {ENGINE_VERSION}))
async def test_the_bots_are_frozen_on_the_other_engines_too(engine):
    engines.install(engine)
    recorded = json.loads(RECORDS[engine].read_text())
    async with aclosing(await Simulator.start(engine)) as simulator:
        for format_id, made in recorded.pop("lookahead").items():
            assert await lookaheads_choices(simulator, format_id) == made
        for format_id, made in recorded.pop("rungs", {}).items():
            assert await rungs_choices(simulator, format_id) == made
        for format_id, made in recorded.items():
            assert await choices(simulator, format_id) == made


async def record_what_is_new():
    recorded = json.loads(RECORD.read_text()) if RECORD.exists() else {}
    async with aclosing(await Simulator.start()) as simulator:
        for format_id in FROZEN_FORMATS:
            recorded[format_id] = await choices(simulator, format_id) | recorded.get(format_id, {})
        rungs = recorded.setdefault("rungs", {})
        for format_id in FROZEN_FORMATS:
            rungs[format_id] = await rungs_choices(simulator, format_id) | rungs.get(format_id, {})
        costly = recorded.setdefault("lookahead", {})
        for format_id in (name for name in MAIN_FORMATS if name not in costly):
            costly[format_id] = await lookaheads_choices(simulator, format_id)
    RECORD.write_text(json.dumps(recorded, indent=1) + "\n")


if __name__ == "__main__":
    asyncio.run(record_what_is_new())
