"""The reference bots, the rollouts and the prompts, under the rules of generations 1 to 4."""

import re
from dataclasses import replace

import pytest

from pokeladder.battle.rollouts.api import Rollouts
from pokeladder.bots.harnesses.library import recall
from pokeladder.bots.reference import REFERENCE_BOTS
from pokeladder.bots.reference.damage import fighter
from pokeladder.bots.reference.replies import known_or_guessed_moves
from tests.support.games import Script, play, pokemon, team

# Each generation loads a dex of its own.
pytestmark = pytest.mark.stack

# Two, because a player with one option is not asked.
IDLE = "splash,harden"


def trained(species, moves):
    return pokemon(species, moves, "noability", evs="252,252,252,252,252,252")


@pytest.fixture
def position(simulator):
    """Our side's question after these turns. The foe always uses its first move."""

    async def position(generation, ours, foe, *turns, seed="test"):
        script = Script(*turns)
        rules = {"format": f"gen{generation}randombattle", "turn_cap": len(turns) + 3}
        await play(simulator, script, Script(), [ours, foe], seed=seed, **rules)
        return script.seen[len(turns)]

    return position


def choice(bot, observation):
    return REFERENCE_BOTS[bot](observation).id


@pytest.mark.parametrize(
    ("generation", "ours", "moves", "foe", "expected"),
    [
        (3, "Alakazam", "shadowball,thunderpunch", "Machamp", "move 2"),
        (4, "Alakazam", "shadowball,thunderpunch", "Machamp", "move 1"),
        (1, "Gengar", "lick,constrict", "Alakazam", "move 2"),
        (2, "Gengar", "lick,constrict", "Alakazam", "move 1"),
        (1, "Gengar", "pound,nightshade", "Snorlax", "move 2"),
        (2, "Gengar", "pound,nightshade", "Snorlax", "move 1"),
        (1, "Persian", "bodyslam,slash", "Snorlax", "move 2"),
        (2, "Persian", "bodyslam,slash", "Snorlax", "move 1"),
        (3, "Snorlax", "bodyslam,return", "Snorlax", "move 2"),
        (3, "Zapdos", "thunderbolt,hiddenpowerice", "Gligar", "move 2"),
        (4, "Golem", "earthquake,selfdestruct", "Arcanine", "move 2"),
    ],
)
async def test_max_damage_knows_the_generations_damage(
    position, generation, ours, moves, foe, expected
):
    seen = await position(generation, trained(ours, moves), trained(foe, IDLE))
    assert choice("max-damage", seen) == expected


async def test_amnesia_raises_the_one_special_stat(position):
    ours, foe = trained("Snorlax", "amnesia,earthquake,blizzard"), trained("Mew", IDLE)
    assert choice("max-damage", await position(1, ours, foe)) == "move 2"
    assert choice("max-damage", await position(1, ours, foe, "move 1")) == "move 3"
    assert choice("max-damage", await position(2, ours, foe, "move 1")) == "move 2"


async def test_a_foe_is_taken_to_be_fully_trained_until_generation_3(position):
    tauros = trained("Tauros", IDLE)
    seen = await position(1, tauros, tauros)
    ours, theirs = (fighter(seen.dex, seat.active[0]).stats for seat in seen.state.seats)
    assert ours == theirs and theirs["spe"] == 318


async def test_a_guessed_attack_takes_its_category_from_its_type(position):
    seen = await position(3, trained("Mew", IDLE), trained("Gyarados", IDLE))
    guessed = known_or_guessed_moves(seen.dex, seen.state.foe.active[0])
    assert {m.type: m.category for m in guessed} == {"Water": "Special", "Flying": "Physical"}


@pytest.mark.parametrize(("generation", "expected"), [(2, "move 2"), (3, "move 1")])
async def test_spikes_have_one_layer_in_generation_2(position, generation, expected):
    foes = team(*(trained(name, IDLE) for name in ("Blissey", "Mew", "Eevee", "Ditto")))
    seen = await position(generation, trained("Cloyster", "spikes,bubble"), foes, "move 1")
    assert choice("heuristic", seen) == choice("minimax", seen) == expected


async def test_no_bot_tries_for_a_second_sleeper(position):
    seen = await position(1, trained("Parasect", "spore,absorb"), trained("Chansey", IDLE))
    sleeper = ["|switch|p2a: Mew|Mew|100/100 slp", "|switch|p2a: Chansey|Chansey|100/100"]
    later = replace(seen, log=[*seen.log, *sleeper]).detached()
    for bot in ("minimax", "heuristic"):
        assert (choice(bot, seen), choice(bot, later)) == ("move 1", "move 2")


def logs(seen, foe, action, count=1, turns=1):
    played = Rollouts._of(seen, guesses=1, foe_teams=[foe]).play(action, count, turns=turns)
    return ["\n".join(rollout.log) for rollout in played.rollouts]


async def test_in_generation_1_a_rollout_knows_that_agility_undoes_paralysis(position):
    ours, foe = trained("Zapdos", "splash,agility"), trained("Slowbro", "thunderwave")
    for turns, first in ((["move 1"], "p2a"), (["move 1", "move 2"], "p1a")):
        (log,) = logs(await position(1, ours, foe, *turns), foe, "move 1")
        assert re.search(r"p\da", log)[0] == first


async def test_in_generation_1_a_rollouts_wrap_goes_on_for_a_hidden_time(position):
    foe = trained("Snorlax", IDLE)
    seen = await position(1, trained("Dragonite", "wrap,splash"), foe, "move 1", seed="a")
    # The second hit was forced. Five Wraps in eight go on from there.
    assert seen.turn == 3
    went_on = sum("[from] Wrap" in log for log in logs(seen, foe, "move 1", 80))
    assert 38 <= went_on <= 62


async def test_in_generation_2_a_rollouts_bad_poison_goes_on_growing(position):
    foe = trained("Mew", "toxic")
    seen = await position(2, trained("Snorlax", IDLE), foe, "move 1", "move 1")
    before = seen.state.own.active[0].hp
    assert (before, seen.state.own.active[0].max_hp) == (523 - 32 - 64, 523)
    assert f"|{before - 96}/523 tox" in logs(seen, foe, "move 1")[0]


async def test_a_foe_that_is_pasted_with_no_ability_has_none_in_generation_1(position):
    seen = await position(1, trained("Rhydon", "earthquake,splash"), trained("Gengar", IDLE))
    assert "-supereffective" in logs(seen, "Gengar\n- Splash", "move 1")[0]
    assert not any("@" in guess.paste for guess in Rollouts._of(seen).guesses)


async def test_a_guess_gives_a_hidden_power_one_type(position):
    seen = await position(
        3, trained("Snorlax", IDLE), trained("Zapdos", "hiddenpowerice"), "move 1"
    )
    for guess in Rollouts._of(seen).guesses:
        assert re.findall(r"- Hidden Power.*", guess.paste)[0].strip().endswith("]")
        assert guess.paste.count("- Hidden Power") == 1


@pytest.mark.parametrize(
    ("generation", "stated", "unsaid"),
    [
        (1, ["one Special stat", "no team preview", "never thaws"], ["Steel resists", "1/8"]),
        (2, ["Dark attacks are special", "no abilities.", "1 to 6 turns"], ["one Special"]),
        (3, ["Dark attacks are special", "Weather that an ability"], ["no abilities"]),
        (4, ["Steel resists Ghost", "Speed to a quarter"], ["attacks are special"]),
        (9, [], ["generation"]),
    ],
)
async def test_the_position_states_its_generations_rules(position, generation, stated, unsaid):
    text = (await position(generation, trained("Mew", IDLE), trained("Mew", IDLE))).text
    assert [words for words in stated + unsaid if words in text] == stated


async def test_the_trainer_recalls_its_generations_pages_and_matchups(position):
    ours, foe = trained("Gengar", "hyperbeam,nightshade,thunderwave"), trained("Snorlax", IDLE)
    first, second = ["\n".join(recall(await position(number, ours, foe))) for number in (1, 2)]
    assert "unless it knocked out" in first and "Night Shade does nothing" not in first
    assert "unless it knocked out" not in second and "Night Shade does nothing" in second
    assert "halves Speed" not in first + second
