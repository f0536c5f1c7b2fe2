"""A series is the same on however many referees it is played."""

import asyncio
import json

import pytest

from pokeladder.cli import main
from pokeladder.series import games, referees


@pytest.mark.stack
def test_a_second_referee_plays_the_games_that_the_first_would_have(tmp_path, monkeypatch):
    def logs(folder, *options):
        agents = ["max-damage", "random", "--games", "7", "--seed", "1", "--turn-cap", "5"]
        assert main(["play", *agents, "--out", str(tmp_path / folder), *options]) == 0
        paths = sorted((tmp_path / folder).iterdir())
        return [(path.name, json.loads(path.read_text())["log"]) for path in paths]

    async def has_a_core():
        return True

    async def leave_them_to_the_other(*arguments, **options):
        await asyncio.sleep(0)

    alone = logs("alone", "--games-at-once", "2")
    monkeypatch.setattr(referees, "_cores", lambda: [0, 1])
    monkeypatch.setattr(referees, "_has_a_core_to_spare", has_a_core)
    monkeypatch.setattr(referees, "LEAST_SECONDS_LEFT", 0)
    monkeypatch.setattr(games.Series, "play", leave_them_to_the_other)
    assert logs("apart") == alone and len(alone) == 7
