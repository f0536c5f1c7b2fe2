"""The turns that effects on the field are said to have left, against when they really end."""

import pytest

from pokeladder.battle.rules.rules import Rules
from pokeladder.ladder.replays.durations import with_turns_left
from tests.support.games import Script, play, pokemon

IDLE = pokemon("Blissey", "splash", "naturalcure")


async def turns_left(simulator, ours, first_moves=(), foe=IDLE, format="gen9randombattle"):
    """By turn, for each effect in force. Past its first moves it uses its first, Splash."""
    script = Script(*first_moves)
    await play(simulator, script, Script("move 1"), (ours, foe), format=format, turn_cap=11)
    found = {}
    for seen in script.seen:
        state = with_turns_left(seen.state, Rules(format), seen.log)
        sides = state.own.conditions + state.foe.conditions
        for effect in filter(None, (state.weather, state.terrain, *state.field, *sides)):
            found.setdefault(effect.name, []).append(effect.turns_left)
    return found


async def test_each_effect_counts_down_to_the_turn_on_which_it_ends(simulator):
    ours = pokemon("Pelipper", "splash,reflect,tailwind,trickroom,spikes", "drizzle", "lightclay")
    assert await turns_left(simulator, ours, ["move 2", "move 3", "move 4", "move 5"]) == {
        "RainDance": [(5, 8), (4, 7), (3, 6), (2, 5), (1, 4)],
        "Reflect": [(4, 7), (3, 6), (2, 5), (1, 4), (3,), (2,), (1,)],
        "Tailwind": [(3,), (2,), (1,)],
        "Trick Room": [(4,), (3,), (2,), (1,)],
        "Spikes": [()] * 6,
    }


async def test_court_change_does_not_start_the_count_again(simulator):
    ours = pokemon("Cinderace", "splash,tailwind,courtchange", "blaze")
    found = await turns_left(simulator, ours, ["move 2", "move 3"])
    assert found == {"Tailwind": [(3,), (2,), (1,)]}


@pytest.mark.stack
async def test_in_gen_3_an_abilitys_weather_is_endless_and_no_item_lengthens_a_screen(simulator):
    ours = pokemon("Kyogre", "splash,reflect", "drizzle")
    found = await turns_left(simulator, ours, ["move 2"], format="gen3randombattle")
    assert found == {"RainDance": [()] * 10, "Reflect": [(4,), (3,), (2,), (1,)]}
