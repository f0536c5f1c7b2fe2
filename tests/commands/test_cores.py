"""A series is the same on however many referees it is played."""

import asyncio
import json
from types import SimpleNamespace

import pytest

from pokeladder.battle.play.agent import Player
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.setup import prepare
from pokeladder.bots.remote.protocol import Hello
from pokeladder.cli import main
from pokeladder.series import games, referees
from pokeladder.series.study import Study, Terms
from pokeladder.terminal.agent_arguments import Contender


@pytest.mark.stack
@pytest.mark.parametrize(
    ("command", "count"), [(["play"], 7), (["crossplay", "named=minimax"], 24)]
)
def test_a_second_referee_plays_the_games_that_the_first_would_have(
    tmp_path, monkeypatch, command, count
):
    def logs(folder, *options):
        agents = ["max-damage", "random", "--games", "7", "--seed", "1", "--turn-cap", "5"]
        assert main([*command, *agents, "--out", str(tmp_path / folder), *options]) == 0
        paths = sorted((tmp_path / folder).rglob("0*.json"))
        return [(path.name, json.loads(path.read_text())["log"]) for path in paths]

    async def has_a_core():
        return True

    async def leave_them_to_the_other(*arguments, **options):
        await asyncio.sleep(0)

    alone = logs("alone", "--games-at-once", "2")
    monkeypatch.setattr(referees, "_cores", lambda: [0, 1])
    monkeypatch.setattr(referees, "_has_a_core_to_spare", has_a_core)
    monkeypatch.setattr(referees, "LEAST_SECONDS_LEFT", 0)
    monkeypatch.setattr(Study, "play", leave_them_to_the_other)
    assert logs("apart") == alone and len(alone) == count


async def test_agents_choose_their_teams_in_one_process_and_in_order(simulator, monkeypatch):
    delays, asked = [0.03, 0], []

    async def slow_at_first():
        await asyncio.sleep(delays.pop(0))
        return Hello()

    async def in_turn():
        asked.append(asyncio.current_task())
        return Hello()

    async def has_a_core():
        pytest.fail("Another referee's Player would start its teams again.")

    matches = []

    async def choose_only(study, *arguments, **options):
        series = study.series[""]
        matches.extend(asyncio.create_task(series.teams_brought(simulator, n)) for n in range(2))
        await asyncio.gather(*matches)

    monkeypatch.setattr(referees, "_cores", lambda: [0, 1])
    monkeypatch.setattr(referees, "_has_a_core_to_spare", has_a_core)
    monkeypatch.setattr(Study, "play", choose_only)
    contenders = tuple(
        Contender(Player("mine", None, None), (SimpleNamespace(hello=hello),))
        for hello in (slow_at_first, in_turn)
    )
    setup = await prepare(simulator, Rules("gen9ou", own_teams=True), [])
    study = Study(Terms(setup, "1", 2), None)
    study.series[""] = games.Series(contenders, setup, "1")
    await referees.play_study(simulator, study, [""], 4, print)
    assert asked == matches
