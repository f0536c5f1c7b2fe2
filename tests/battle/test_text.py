"""What `text` and the actions' labels say, in staged games."""

import re

import pytest

from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.battle.view.narration import narrate
from pokeladder.battle.view.state import whole_percent
from tests.support.games import Script, play, pokemon, team

IDLE = pokemon("Blissey", "splash")


async def after(simulator, ours, foes, *actions, **rules):
    """What each side is shown once p1 has played these actions, or else one turn."""
    scripts = Script(*actions), Script()
    # With a reserve there is always a choice, and so a question.
    teams = [team(sets, pokemon("Muk", "splash")) for sets in (ours, foes)]
    await play(simulator, *scripts, teams, turn_cap=max(1, len(actions)) + 2, **rules)
    return [script.seen[max(1, len(actions))] for script in scripts]


@pytest.mark.parametrize(
    ("move", "ability"),
    [
        ("Extreme Speed", "Armor Tail"),
        ("Extreme Speed", "Dazzling"),
        ("Extreme Speed", "Queenly Majesty"),
        ("Explosion", "Damp"),
    ],
)
async def test_the_one_that_an_ability_stops_is_named(simulator, move, ability):
    ours, theirs = await after(simulator, pokemon("Mew", move), pokemon("Eevee", "splash", ability))
    assert f"Your Mew could not use {move}, because the foe's Eevee has {ability}." in ours.text
    assert f"The foe's Mew could not use {move}, because your Eevee has {ability}." in theirs.text
    assert "Eevee could not" not in ours.text


async def test_a_spread_move_singles_out_no_target(simulator):
    foes = team(IDLE, pokemon("Snorlax", "splash"))
    ours = team(pokemon("Mew", "swift"), IDLE)
    seen, _ = await after(simulator, ours, foes, format="gen9randomdoublesbattle")
    told = r"used Swift, a spread move\. .*Blissey fell to \d+%\. .*Snorlax fell to \d+%\."
    assert re.search(told, seen.text)


@pytest.mark.parametrize(
    ("ours", "foe", "expected"),
    [
        (
            pokemon("Flutter Mane", "splash", "protosynthesis", "boosterenergy"),
            IDLE,
            "100% HP (251/251), Protosynthesis (SpA raised).",
        ),
        (pokemon("Mew", "perishsong"), IDLE, "The foe's Blissey is at perish count 3."),
        (pokemon("Mew", "barbbarrage"), IDLE, "50% poison."),
        (pokemon("Mew", "stockpile"), IDLE, "Stockpile 1 began on your Mew."),
        (pokemon("Mew", "trickortreat"), IDLE, "The foe's Blissey gained the Ghost type"),
        (pokemon("Mew", "highjumpkick"), pokemon("Gengar", "splash"), "51% (from crashing)."),
        (pokemon("Mew", "futuresight"), IDLE, "Blissey. It will strike in two turns."),
        (pokemon("Mew", "meanlook"), IDLE, "The foe's Blissey can no longer switch out."),
        (pokemon("Mew", "splash"), pokemon("Deoxys", "taunt"), "could not use Splash (Taunt)."),
        (pokemon("Mew", "rest"), pokemon("Deoxys", "seismictoss"), "Your Mew is at 100%."),
        (
            pokemon("Mew", "growl"),
            pokemon("Metagross", "splash", "clearbody"),
            "The foe's Metagross did not have its stats lowered (from Clear Body).",
        ),
        (
            pokemon("Mew", "tickle"),
            pokemon("Pinsir", "splash", "hypercutter"),
            "did not have its Attack lowered (from Hyper Cutter). The foe's Pinsir lost 1 Def.",
        ),
        (pokemon("Mew", "powder"), pokemon("Eevee", "ember"), "Powder took effect against the foe"),
        (
            pokemon("Mew", "splash", "angerpoint"),
            pokemon("Eevee", "frostbreath", "noguard"),
            "Your Mew now has +6 Atk (from Anger Point).",
        ),
    ],
)
async def test_events_are_told_in_true_and_plain_words(simulator, ours, foe, expected):
    seen, _ = await after(simulator, ours, foe)
    assert expected in seen.text


def test_one_in_love_is_not_said_to_be_stopped():
    line = "|-activate|p1a: Eevee|move: Attract|[of] p2a: Mew"
    assert narrate([line], "p1") == ["Your Eevee is in love."]


async def test_one_hp_is_one_percentage_for_both_players(simulator):
    arcanine = pokemon("Arcanine", "splash", evs="72,,,,,")
    ours, theirs = await after(simulator, arcanine, pokemon("Chansey", "seismictoss"))
    assert "71% HP (239/339)" in ours.text
    assert [re.findall(r"7\d%", seen.text) for seen in (ours, theirs)] == [["71%", "71%"]] * 2


async def test_a_partners_exact_hp_agrees_with_the_rounded_line(simulator):
    script = Script()
    await play(simulator, script, Script(), format=TWO_AGAINST_TWO, turn_cap=6)
    hurt = 0
    for seen in script.seen:
        for ally in (p for p in seen.state.seats[1].active if p.hp and p.hp < p.max_hp):
            lines = "\n".join(seen.log)
            shown = re.findall(rf"\|{seen.state.seats[1].side}\w: .*\|(\d+)/100", lines)[-1]
            assert ally.whole_percent == int(shown)
            hurt += 1
    assert hurt


def test_one_that_stands_is_never_at_0_nor_one_that_is_hurt_at_100():
    assert [whole_percent(hp, 700) for hp in (0, 1, 699, 700)] == [0, 1, 99, 100]


async def test_max_moves_are_named_and_given_their_power(simulator):
    script = Script("move 3 dynamax")
    teams = [pokemon("Charizard", "flamethrower,roost,airslash"), IDLE]
    await play(simulator, script, Script(), teams, format="gen8randombattle", turn_cap=3)
    before, during = ({a.id: a.label for a in seen.actions} for seen in script.seen)
    assert before["move 1"] == "Use Flamethrower"
    assert before["move 1 dynamax"] == "Dynamax and use Max Flare (from Flamethrower)"
    assert during["move 2"] == "Use Max Guard (from Roost)"
    moves = script.seen[1].state.own.active[0].moves
    assert [(m.becomes.id, m.becomes.power) for m in moves] == [
        *(("maxflare", 130), ("maxguard", 0), ("maxairstream", 130))
    ]
    assert "While Dynamaxed it is Max Flare instead: Fire, power 130." in script.seen[1].text
    assert "Already used: Dynamax." in script.seen[1].text


async def test_z_moves_are_named_and_given_their_power(simulator):
    script = Script()
    teams = [pokemon("Charizard", "flamethrower,sunnyday,tackle", item="firiumz"), IDLE]
    await play(simulator, script, Script(), teams, format="gen7randombattle", turn_cap=2)
    (seen,) = script.seen
    assert [a.label for a in seen.actions if a.id.endswith("zmove")] == [
        "Use the Z-Move Inferno Overdrive (from Flamethrower)",
        "Use the Z-Move Z-Sunny Day (from Sunny Day)",
    ]
    assert "As a Z-Move it is Inferno Overdrive instead: Fire, power 175.\n" in seen.text


async def test_generation_1_has_no_abilities_or_items(simulator):
    seen, _ = await after(simulator, IDLE, IDLE, format="gen1randombattle")
    assert "Ability" not in seen.text and "Item" not in seen.text
