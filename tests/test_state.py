import json

import jsonschema

from bots.protocol import STATE, decide_message
from tests.games import Script, play, pokemon, team
from tests.processes import ROOT
from tests.truth import wrong_claims


async def test_state_agrees_with_the_simulators_insides(simulator):
    wrong, checked = await wrong_claims(simulator, range(20))
    assert wrong == []
    assert checked > 1500


async def test_state_fits_its_schema(simulator):
    script = Script()
    await play(simulator, script, "minimax")
    published = json.loads((ROOT / "docs/state.schema.json").read_bytes())
    assert published == STATE.json_schema()
    jsonschema.validate(decide_message(script.seen[-1])["state"], published)


async def test_what_an_illusion_showed_moves_to_the_real_pokemon(simulator):
    script = Script("move 1", "move 2")
    foe = team(pokemon("Zoroark", "nastyplot", "illusion"), pokemon("Blissey", "softboiled"))
    await play(simulator, script, Script(), [pokemon("Eevee", "splash,tackle"), foe], turn_cap=4)
    disguised, revealed = (observation.state.foe for observation in script.seen[1:3])
    assert disguised.active[0].species == "Blissey"
    assert revealed.active[0].species == "Zoroark"
    assert [move.id for move in revealed.active[0].moves] == ["nastyplot"]
    assert revealed.active[0].boosts == {"spa": 4}
    assert revealed.bench == ()


async def test_cosmetic_formes_have_their_types(simulator):
    script = Script()
    teams = [pokemon("Sawsbuck-Winter", "splash"), pokemon("Florges-Blue", "splash")]
    await play(simulator, script, Script(), teams, turn_cap=2)
    types = [seat.active[0].types for seat in script.seen[0].state.seats]
    assert types == [("Normal", "Grass"), ("Fairy",)]


async def test_text_tells_the_field_both_sides_and_the_last_turn(simulator):
    script = Script("move 2")
    ours = team(pokemon("Pelipper", "surf,toxic", "drizzle", "damprock"), pokemon("Mew", "pound"))
    foe = team(pokemon("Snorlax", "curse", "thickfat", "leftovers"), pokemon("Ditto", "pound"))
    await play(simulator, script, Script(), [ours, foe], turn_cap=3)
    text = script.seen[1].text
    for expected in (
        "Field: rain (since turn 1).",
        "Surf: Water, special, power 90, 24/24 PP. Hits adjacent Pokemon.",
        "The foe's side: 2 of 2 Pokémon left, 1 not yet seen.",
        "badly poisoned, -1 Spe, +1 Atk, +1 Def. Ability: unknown. Item: unknown.",
        "Your Pelipper used Toxic on the foe's Snorlax. The foe's Snorlax is now badly poisoned.",
    ):
        assert expected in text
