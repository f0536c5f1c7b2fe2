"""What `state` knows beyond the frozen tracker. Random games seldom reach these."""

import pytest

from pokeladder.bots.reference import seen_by
from tests.support.games import Script, play, pokemon, team

IDLE = pokemon("Blissey", "splash")
HURT_LAPRAS = pokemon("Lapras", "substitute", "waterabsorb")
RESERVE = pokemon("Muk", "splash")


@pytest.fixture
def turns(simulator):
    """What p1 is shown on each turn. Each side has a reserve, and plays its list, then move 1."""

    async def turns(ours, foe, our_plays=(), foes_plays=(), generation=9, count=3):
        script, teams = Script(*our_plays), [team(ours, RESERVE), team(foe, RESERVE)]
        rules = {"format": f"gen{generation}randombattle", "turn_cap": count + 1}
        await play(simulator, script, Script(*foes_plays), teams, **rules)
        return script.seen

    return turns


def foe(observation):
    return observation.state.foe.active[0]


def moves(shown):
    return [move.id for move in shown.moves]


async def test_wrap_in_generation_1_traps_from_its_hit_until_its_user_leaves(turns):
    ours = pokemon("Tentacruel", "wrap")
    plays = ["move 1", "move 1", "switch 2"]
    seen = await turns(ours, pokemon("Snorlax", "splash"), plays, generation=1, count=4)
    assert "|-miss|p1a: Tentacruel" in seen[1].log
    assert [foe(each).volatiles for each in seen] == [(), (), ("partially trapped",), ()]


async def test_mean_look_traps_until_its_user_leaves(turns):
    seen = await turns(pokemon("Mew", "meanlook"), IDLE, ["move 1", "switch 2"])
    assert [foe(each).volatiles for each in seen] == [(), ("trapped",), ()]


@pytest.mark.parametrize(
    ("ours", "theirs", "ability"),
    [
        (pokemon("Mew", "growl"), pokemon("Metagross", "splash", "clearbody"), "Clear Body"),
        (pokemon("Gardevoir", "splash", "trace"), pokemon("Grimer", "splash", "stench"), "Stench"),
        (pokemon("Quagsire", "watergun"), HURT_LAPRAS, "Water Absorb"),
        (pokemon("Mew", "worryseed"), pokemon("Eevee", "splash", "runaway"), "Run Away"),
        (pokemon("Mew", "skillswap", "trace"), pokemon("Eevee", "splash", "runaway"), "Run Away"),
    ],
)
async def test_an_ability_that_a_line_gives_away_is_kept(turns, ours, theirs, ability):
    seen = await turns(ours, theirs, foes_plays=["move 1", "switch 2"])
    assert seen[2].state.foe.bench[0].ability == ability


async def test_a_foe_that_transforms_has_our_moves_and_ability(turns):
    seen = await turns(pokemon("Mew", "splash,surf", "synchronize"), pokemon("Ditto", "transform"))
    assert (moves(foe(seen[1])), foe(seen[1]).ability) == (["splash", "surf"], "Synchronize")


async def test_a_mimicked_move_lasts_until_its_user_leaves(turns):
    plays = ["move 1", "move 1", "switch 2"]
    seen = await turns(pokemon("Mew", "harden"), pokemon("Eevee", "mimic"), (), plays, count=4)
    assert (moves(foe(seen[2])), foe(seen[2]).volatiles) == (["harden"], ())
    assert moves(seen[3].state.foe.bench[0]) == ["mimic"]


async def test_a_move_that_is_stopped_or_catches_a_switch_is_revealed(turns):
    theirs = pokemon("Snorlax", "curse,pursuit")
    seen = await turns(pokemon("Mew", "taunt"), theirs, ["move 1", "switch 2"], ["move 1"])
    assert (moves(foe(seen[2])), foe(seen[2]).last_move) == (["curse", "pursuit"], "pursuit")


async def test_regenerator_heals_on_the_bench_once_it_is_known(turns):
    ours, theirs = pokemon("Mew", "superfang", "trace"), pokemon("Slowbro", "splash", "regenerator")
    seen = await turns(ours, theirs, foes_plays=["move 1", "switch 2"])
    assert (foe(seen[1]).hp_percent, seen[2].state.foe.bench[0].hp_percent) == (51, 84.3)


async def test_regenerator_does_not_heal_under_neutralizing_gas(simulator):
    gas = pokemon("Weezing", "splash", "neutralizinggas")
    ours = team(pokemon("Mew", "superfang", "trace"), gas)
    theirs = team(pokemon("Slowbro", "splash", "regenerator"), RESERVE)
    script, foes = Script("move 1", "switch 2"), Script("move 1", "move 1", "switch 2")
    await play(simulator, script, foes, [ours, theirs], turn_cap=5)
    shown, true = script.seen[3].state.foe.bench[0], foes.seen[3].state.own.bench[0]
    assert (shown.ability, shown.whole_percent, true.whole_percent) == ("Regenerator", 51, 51)


async def test_a_max_move_that_binds_is_told_and_kept(turns):
    ours = pokemon("Centiskorch", "ember").replace("|,,,,,", "|,,,G,,")
    seen = (await turns(ours, IDLE, ["move 1 dynamax"], generation=8))[1]
    assert foe(seen).volatiles == ("partially trapped",)
    assert "G-Max Centiferno took effect against the foe's Blissey." in seen.text


async def test_stats_are_unknown_after_guard_split(turns):
    seen = await turns(pokemon("Mew", "guardsplit"), IDLE)
    assert [bool(each.state.own.active[0].stats) for each in seen[:2]] == [True, False]


async def test_a_traced_ability_is_ours_in_early_generations_but_not_for_the_frozen_bots(turns):
    ours, theirs = pokemon("Gardevoir", "splash", "trace"), pokemon("Machamp", "splash", "guts")
    seen = (await turns(ours, theirs, generation=3))[0]
    assert seen.state.own.active[0].ability == "Guts"
    assert seen_by("minimax", seen).state.own.active[0].ability == "Trace"
