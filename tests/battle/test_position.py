"""The parts of a position that are kept from turn to turn."""

import pytest

from pokeladder.battle.play.agent import Answer, Player
from tests.support.games import play


@pytest.mark.stack
@pytest.mark.parametrize("format_id", ["gen9ou", "gen9vgc2025regi", "gen9multirandombattle"])
async def test_a_position_is_the_same_as_one_built_afresh(simulator, format_id):
    async def comparing(observation):
        assert observation.state == observation.detached().state
        return Answer(observation.random_action().id)

    player = Player("comparing", None, comparing, builtin=True, talk="silent")
    log = await play(simulator, player, player, format=format_id, turn_cap=25)
    assert sum("switch" in decision.action for decision in log.decisions) > 3
