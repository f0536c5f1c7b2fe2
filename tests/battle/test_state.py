import json

import jsonschema
import pytest

from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.bots.remote.protocol import STATE, decide_message
from tests.support.games import EVERY_MAIN_FORMAT, Script, play, pokemon, team
from tests.support.processes import ROOT
from tests.support.truth import CUPS, EARLIER_GENERATIONS, wrong_claims


@pytest.mark.parametrize("format_id", EVERY_MAIN_FORMAT)
async def test_state_agrees_with_the_simulators_insides(simulator, format_id):
    wrong, checked = await wrong_claims(simulator, range(5), format=format_id, turn_cap=40)
    assert wrong == []
    assert checked > 60


@pytest.mark.stack
@pytest.mark.parametrize("format_id", [*EARLIER_GENERATIONS, *CUPS, TWO_AGAINST_TWO])
async def test_state_agrees_in_every_generation_and_with_odd_moves(simulator, format_id):
    wrong, checked = await wrong_claims(simulator, range(4), format=format_id, turn_cap=40)
    assert wrong == []
    assert checked > 40


@pytest.mark.stack
async def test_state_agrees_with_open_sheets(simulator):
    rules = {"format": "gen9vgc2025regi", "open_sheets": True}
    wrong, checked = await wrong_claims(simulator, range(5), **rules)
    assert wrong == []
    assert checked > 60


async def preview(simulator, format_id="gen9vgc2025regi", **rules):
    """What p1 is shown at team preview, and on the first turn."""
    script = Script()
    ours = team(*(pokemon(name, "protect,tackle") for name in ("Mew", "Eevee", "Ditto", "Muk")))
    urshifu = pokemon("Urshifu-Rapid-Strike", "protect", "unseenfist", "choiceband", tera="Water")
    others = (pokemon(name, "protect") for name in ("Zapdos", "Lapras", "Snorlax", "Raikou"))
    teams = [ours, team(*others, urshifu)]
    await play(simulator, script, Script(), teams, format=format_id, turn_cap=2, **rules)
    return script.seen


async def test_closed_sheets_show_species_alone_and_hide_some_formes(simulator):
    picking, playing = await preview(simulator)
    urshifu = picking.state.foe.bench[-1]
    assert (urshifu.species, urshifu.types, urshifu.base_stats) == ("Urshifu-*", (), {})
    assert (urshifu.moves, urshifu.item, urshifu.tera_type) == ((), None, None)
    assert "Rapid" not in json.dumps(decide_message(playing))
    assert (playing.state.foe.team_size, len(playing.state.foe.bench)) == (4, 3)
    assert "Previewed, perhaps not brought: Urshifu-* (level 100, forme not shown)" in playing.text
    assert "Active (foe 2): Lapras" in playing.text


async def test_open_sheets_show_sets_and_not_stats(simulator):
    urshifu = (await preview(simulator, open_sheets=True))[0].state.foe.bench[-1]
    assert (urshifu.species, urshifu.item) == ("Urshifu-Rapid-Strike", "Choice Band")
    assert (urshifu.ability, urshifu.tera_type) == ("Unseen Fist", "Water")
    assert ([move.id for move in urshifu.moves], urshifu.stats) == (["protect"], None)


async def test_champions_numbers_are_its_own(simulator):
    script = Script()
    ours = pokemon("Garchomp", "protect,firstimpression", level=50, evs="2,32,,,,32")
    teams = [team(ours, pokemon("Mew", "splash"), pokemon("Muk", "splash"))] * 2
    await play(simulator, script, Script(), teams, format="gen9championsbssregmb", turn_cap=2)
    garchomp = script.seen[1].state.own.active[0]
    assert (garchomp.max_hp, garchomp.stats["atk"], garchomp.tera_type) == (185, 182, None)
    assert [(move.power, move.max_pp) for move in garchomp.moves] == [(0, 8), (100, 12)]


@pytest.mark.parametrize(
    ("species", "move", "expected"),
    [
        ("Ogerpon-Wellspring", "ivycudgel", "Water"),
        ("Oricorio-Sensu", "revelationdance", "Ghost"),
        ("Tauros-Paldea-Blaze", "ragingbull", "Fire"),
        ("Arceus-Steel", "judgment", "Steel"),
        ("Mew", "hiddenpowerice", "Ice"),
    ],
)
async def test_a_moves_type_follows_its_user(simulator, species, move, expected):
    script = Script()
    ours = pokemon(species, f"{move},splash").replace(",,,,,", ",Ice,,,,")
    await play(simulator, script, Script(), [ours, pokemon("Blissey", "splash")], turn_cap=2)
    assert script.seen[0].state.own.active[0].moves[0].type == expected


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


@pytest.mark.parametrize("zoroark_first", [True, False])
async def test_an_illusion_beside_its_model_keeps_its_own_hp(simulator, zoroark_first):
    pair = [pokemon("Zoroark", "splash", "illusion"), pokemon("Snorlax", "splash")]
    # An Illusion copies the last of the team, so one that enters second needs a Snorlax behind it.
    foes = team(*pair) if zoroark_first else team(pair[1], *pair)
    real, fake = (2, 1) if zoroark_first else (1, 2)
    script = Script(f"move 1 {real}, move 1", f"move 1 {fake}, move 1")
    ours = team(pokemon("Mew", "tackle"), pokemon("Muk", "splash"))
    await play(
        simulator, script, Script(), [ours, foes], format="gen9randomdoublesbattle", turn_cap=4
    )
    hidden, revealed = (observation.state.foe for observation in script.seen[1:3])
    assert [foe.species for foe in hidden.active] == ["Snorlax", "Snorlax"]
    assert hidden.active[real - 1].hp_percent < hidden.active[fake - 1].hp_percent == 100
    assert revealed.active[real - 1] == hidden.active[real - 1]
    assert (revealed.active[fake - 1].species, revealed.bench) == ("Zoroark", ())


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
