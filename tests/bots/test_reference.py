from collections import Counter
from dataclasses import replace

import pytest

from pokeladder.battle.rules.deal import derive
from pokeladder.bots.reference import REFERENCE_BOTS
from tests.support.games import Script, ids, play, pokemon, team

RESERVE = pokemon("Eevee", "tackle")


@pytest.fixture
def position(simulator):
    """Our side's question after some turns, with any further lines added to what it has seen."""

    async def position(ours, foe, turns=(), lines=()):
        script = Script(*turns)
        await play(simulator, script, Script(), [ours, foe], turn_cap=len(turns) + 2)
        observation = script.seen[len(turns)]
        return replace(observation, log=[*observation.log, *lines])

    return position


def choice(bot, observation):
    return REFERENCE_BOTS[bot](observation).id


async def test_random_is_uniform_over_the_legal_actions(position):
    observation = await position(team(pokemon("Mew", "surf,pound"), RESERVE), RESERVE)
    counts = Counter(
        choice("random", replace(observation, secret=derive("test", n))) for n in range(5000)
    )
    assert set(counts) == set(ids(observation)) and len(counts) == 5
    assert all(900 < count < 1100 for count in counts.values())


@pytest.mark.parametrize(
    ("ours", "foe", "turns", "expected"),
    [
        (pokemon("Mew", "surf,thunderbolt"), "Gyarados", [], "move 2"),
        (pokemon("Mew", "earthquake,pound"), "Pidgeot", [], "move 2"),
        (pokemon("Vaporeon", "thunderbolt,scald"), "Snorlax", [], "move 2"),
        (pokemon("Mew", "thunder,thunderbolt"), "Snorlax", [], "move 2"),
        (pokemon("Mew", "surf,waterfall"), "Blissey", [], "move 2"),
        (pokemon("Mew", "surf,waterfall,swordsdance"), "Mew", [], "move 1"),
        (pokemon("Mew", "surf,waterfall,swordsdance"), "Mew", ["move 3"], "move 2"),
        (pokemon("Mew", "recover,thunderbolt,flamethrower"), "Mew", [], "move 2"),
        (pokemon("Mew", "recover,toxic"), "Mew", [], "move 1"),
        (pokemon("Mew", "pound,earthquake"), "Bronzong", [], "move 2"),
    ],
    ids=[
        *("types", "immunity", "STAB", "accuracy", "stats", "power", "boosts"),
        *("lowest slot on a tie", "nothing hurts", "abilities are not considered"),
    ],
)
async def test_max_damage_takes_the_highest_expected_damage(position, ours, foe, turns, expected):
    observation = await position(team(ours, RESERVE), pokemon(foe, "splash", "levitate"), turns)
    assert choice("max-damage", observation) == expected


async def test_max_damage_never_terastallizes_and_switches_only_when_forced(simulator):
    for seed in range(3):
        log = await play(simulator, "max-damage", "minimax", seed=seed)
        ours = [d.action for d in log.decisions if d.side == "p1"]
        assert not [action for action in ours if "terastallize" in action]
    script = Script()
    await play(simulator, script, "minimax")
    for observation in script.seen:
        chosen = choice("max-damage", observation)
        if observation.phase == "switch":
            assert chosen == min(ids(observation))
        else:
            assert chosen.startswith("move")


@pytest.mark.parametrize("bot", ["max-damage", "minimax", "heuristic"])
async def test_bots_mega_evolve_at_once(position, bot):
    charizard = pokemon("Charizard", "flamethrower", item="charizarditey")
    assert choice(bot, await position(charizard, RESERVE)) == "move 1 mega"


@pytest.mark.parametrize("reserves", [[], [RESERVE]])
@pytest.mark.parametrize("revealed", [[], ["|move|p2a: Mewtwo|Psychic|p1a: Pikachu"]])
async def test_minimax_takes_quick_attack_against_a_faster_foe_on_1(position, reserves, revealed):
    ours = team(pokemon("Pikachu", "thunderbolt,quickattack"), *reserves)
    foe = team(pokemon("Mewtwo", "psychic"), *reserves)
    observation = await position(ours, foe, lines=[*revealed, "|-damage|p2a: Mewtwo|1/100"])
    observation.request["side"]["pokemon"][0]["condition"] = "1/211"
    assert choice("minimax", observation) == "move 2"
    assert choice("max-damage", observation) == "move 1"


async def test_minimax_switches_out_of_a_knockout_into_an_immunity(position):
    ours = team(pokemon("Magcargo", "ember"), RESERVE, pokemon("Corviknight", "bravebird"))
    assert choice("minimax", await position(ours, pokemon("Dugtrio", "splash"))) == "switch 3"


async def test_minimax_terastallizes_to_survive(position):
    ours = pokemon("Heatran", "flamethrower", tera="Flying")
    chosen = choice("minimax", await position(ours, pokemon("Dugtrio", "splash")))
    assert chosen == "move 1 terastallize"


@pytest.mark.parametrize(("ability", "expected"), [("guts", "move 2"), ("noguard", "move 1")])
async def test_minimax_knows_of_burns_and_guts(position, ability, expected):
    observation = await position(
        pokemon("Mew", "surf,waterfall", ability), pokemon("Mew", "splash")
    )
    observation.request["side"]["pokemon"][0]["condition"] += " brn"
    assert choice("minimax", observation) == expected


@pytest.fixture
def doubles(simulator):
    async def doubles(ours, foes):
        script = Script()
        teams = [team(*ours), team(*(pokemon(foe, "splash") for foe in foes))]
        await play(simulator, script, Script(), teams, format="gen9randomdoublesbattle", turn_cap=2)
        return script.seen[0]

    return doubles


@pytest.mark.parametrize("bot", ["max-damage", "minimax", "heuristic"])
@pytest.mark.parametrize(
    ("moves", "partner", "foes", "expected"),
    [
        ("thunderbolt", "Gyarados", ["Swampert", "Lapras"], "move 1 2"),
        ("flamethrower,heatwave", "Snorlax", ["Steelix", "Abomasnow"], "move 2"),
        ("highhorsepower,earthquake", "Zapdos", ["Arcanine", "Muk"], "move 2"),
        ("highhorsepower,earthquake", "Magcargo", ["Arcanine", "Pidgeot"], "move 1 1"),
        ("shadowball", "Gengar", ["Snorlax", "Chansey"], "move 1 1"),
    ],
    ids=["target", "spread", "spread past a flier", "spares the partner", "never aims at it"],
)
async def test_bots_play_doubles(doubles, bot, moves, partner, foes, expected):
    observation = await doubles([pokemon("Mew", moves, level=80), pokemon(partner, "splash")], foes)
    assert choice(bot, observation).partition(",")[0].removesuffix(" terastallize") == expected


async def test_team_preview(simulator):
    script = Script()
    ours = [pokemon(name, "tackle") for name in ("Magikarp", "Feebas")]
    ours += [pokemon("Venusaur", "tackle"), pokemon("Venusaur", "tackle", item="venusaurite")]
    ours += [pokemon("Skarmory", "spikes,peck"), pokemon("Zapdos", "thunderbolt")]
    foes = team(*(pokemon(name, "splash") for name in ("Lapras", "Pelipper", "Gyarados")))
    await play(simulator, script, Script(), [team(*ours), foes], format="gen9championsbssregmb")
    assert choice("max-damage", script.seen[0]) == "team 123"
    assert choice("minimax", script.seen[0]).startswith("team 64")
    assert choice("heuristic", script.seen[0]) == "team 512"


async def test_max_damage_uses_no_z_move(position):
    observation = await position(pokemon("Mew", "surf,pound", item="wateriumz"), RESERVE)
    assert "move 1 zmove" in ids(observation)
    assert choice("max-damage", observation) == "move 1"


@pytest.mark.parametrize(
    ("ours", "foe", "turns", "expected"),
    [
        (pokemon("Skarmory", "peck,spikes"), "Tangela", [], "move 2"),
        (pokemon("Scizor", "xscissor,swordsdance"), "Weezing", [], "move 2"),
        (pokemon("Scizor", "xscissor,swordsdance"), "Weezing", ["move 2"], "move 1"),
        (pokemon("Scizor", "xscissor,swordsdance"), "Abra", [], "move 1"),
        (pokemon("Magcargo", "ember,splash"), "Dugtrio", ["move 2"], "switch 2"),
    ],
    ids=["hazards", "boosts", "boosts once", "takes a knockout", "switches"],
)
async def test_heuristic_follows_its_rules(position, ours, foe, turns, expected):
    foes = team(*(pokemon(name, "splash") for name in (foe, "Mew", "Muk", "Ditto")))
    observation = await position(team(ours, pokemon("Gyarados", "waterfall")), foes, turns)
    assert choice("heuristic", observation).removesuffix(" terastallize") == expected
