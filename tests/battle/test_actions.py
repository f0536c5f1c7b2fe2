"""Legal actions, held against the simulator's own verdict."""

import pytest

from pokeladder.battle.rules.formats import MAIN_FORMATS
from tests.support.games import Script, ids, play, pokemon, team
from tests.support.truth import wrong_actions

IDLE = pokemon("Blissey", "splash"), pokemon("Chansey", "splash")


SLOW = ("gen9randomdoublesbattle", "gen9vgc2025regi", "gen1ou", "gen2ou", "gen3ou", "gen4ou")
FORMATS = [*MAIN_FORMATS, "gen8randombattle"]


@pytest.mark.parametrize(
    "format_id", [pytest.param(f, marks=[pytest.mark.stack] * (f in SLOW)) for f in FORMATS]
)
async def test_the_list_is_exactly_what_the_simulator_accepts(simulator, format_id):
    wrong, checked = await wrong_actions(simulator, range(2), format=format_id, turn_cap=15)
    assert wrong == []
    assert checked > 20


@pytest.fixture
def stage(simulator):
    """Plays our script. Gives the questions that it was asked, and all of our decisions."""

    async def stage(ours, foes, *actions, doubles=False, foe_actions=(), **rules):
        script = Script(*actions)
        rules = {"format": "gen9randomdoublesbattle" if doubles else "gen9randombattle"} | rules
        rules.setdefault("turn_cap", 5)
        teams = [team(*ours), team(*foes)]
        log = await play(simulator, script, Script(*foe_actions), teams, **rules)
        assert not [d for d in log.decisions if "Invalid" in (d.refused or "")]
        return script.seen, [d for d in log.decisions if d.side == "p1"]

    return stage


async def test_switches_work_when_ditto_has_copied_a_teammates_species(stage):
    ours = pokemon("Ditto", "transform", "imposter"), pokemon("Blissey", "pound")
    seen, _ = await stage(ours, IDLE, "switch 2")
    assert seen[0].state.own.active[0].species == "Blissey"
    assert [move.id for move in seen[1].state.own.active[0].moves] == ["pound"]


async def test_switches_work_when_a_nicknamed_pokemon_has_changed_forme(stage):
    flipper = "Flipper|Palafin" + pokemon("", "splash", "zerotohero")[1:]
    seen, _ = await stage([flipper, IDLE[0]], IDLE, "switch 2", "switch 2")
    assert seen[1].actions[-1].label == "Switch to Palafin-Hero"
    assert seen[2].state.own.active[0].species == "Palafin-Hero"


async def test_revival_blessing_offers_the_fainted_and_only_those(stage):
    ours = [pokemon(name, "memento") for name in ("Muk", "Mew")]
    ours += [pokemon("Pawmot", "revivalblessing"), *IDLE]
    seen, _ = await stage(ours, IDLE, "move 1", "switch 2", "move 1", "switch 3", "move 1")
    assert [action.label for action in seen[5].actions] == ["Revive Muk", "Revive Mew"]
    assert seen[6].state.own.remaining == 4


@pytest.mark.parametrize(
    ("foe", "tried"),
    [
        (pokemon("Magnezone", "splash", "magnetpull"), "switch 2"),
        (pokemon("Dugtrio", "splash", "arenatrap"), "switch 2"),
        (pokemon("Mew", "imprison,splash"), "move 1"),
    ],
)
async def test_a_hidden_reason_refuses_once_and_then_the_action_is_gone(stage, foe, tried):
    ours = pokemon("Registeel", "splash,curse"), IDLE[0]
    seen, decisions = await stage(ours, [foe], "move 2", tried)
    assert decisions[1].refused.startswith("[Unavailable choice]")
    assert seen[1].turn == seen[2].turn and tried not in ids(seen[2])


@pytest.mark.parametrize(
    ("move", "foe_move"), [("hyperbeam", "splash"), ("fly", "splash"), ("tackle", "disable")]
)
async def test_recharge_fly_and_struggle_are_move_1_with_no_target(stage, move, foe_move):
    ours = pokemon("Electrode", move, "noguard"), IDLE[0]
    foes = pokemon("Steelix", foe_move), IDLE[1]
    seen, _ = await stage(ours, foes, "move 1 1, move 1", doubles=True)
    assert {action.id.partition(",")[0] for action in seen[1].actions} == {"move 1"}


async def test_tera_starstorm_needs_a_target_on_the_tera_turn_and_none_after(stage):
    terapagos = pokemon("Terapagos", "terastarstorm", "terashift", level=30, tera="Stellar")
    partner = pokemon("Mew", "splash,curse")
    seen, _ = await stage([terapagos, partner], IDLE, "move 1 2 terastallize, move 1", doubles=True)
    assert "move 1 terastallize, move 1" not in ids(seen[0])
    assert ids(seen[1]) == ["move 1, move 1", "move 1, move 2"]


async def test_the_two_slots_cannot_share_a_switch_a_tera_or_a_mega(stage):
    megas = [pokemon(n, "splash", item=f"{n}ite") for n in ("Gengar", "Pinsir")]
    for leads, gimmick in ((IDLE, "terastallize"), (megas, "mega")):
        seen, _ = await stage(
            [*leads, *(pokemon(n, "splash") for n in ("Mew", "Muk"))], IDLE, doubles=True
        )
        listed = set(ids(seen[0]))
        assert {
            f"move 1 {gimmick}, move 1",
            f"move 1, move 1 {gimmick}",
            "switch 4, switch 3",
        } <= listed
        assert not {f"move 1 {gimmick}, move 1 {gimmick}", "switch 3, switch 3"} & listed


async def test_two_fainted_and_one_in_reserve(stage):
    ours = pokemon("Muk", "memento"), pokemon("Mew", "memento"), pokemon("Eevee", "splash")
    seen, _ = await stage(ours, IDLE, "move 1 1, move 1 2", "pass, switch 3", doubles=True)
    assert ids(seen[1]) == ["switch 3, pass", "pass, switch 3"]
    assert ids(seen[2]) == ["pass, move 1", "pass, move 1 terastallize"]


async def test_a_commanding_tatsugiri_passes(stage):
    ours = pokemon("Tatsugiri", "surf", "commander"), pokemon("Dondozo", "splash,rest")
    seen, _ = await stage(ours, IDLE, doubles=True)
    assert seen[0].request["active"][0]["moves"]
    assert {action.parts[0].kind for action in seen[0].actions} == {"pass"}


async def test_an_illusion_may_show_more_than_four_moves(stage):
    foes = pokemon("Zoroark", "nastyplot,agility", "illusion"), pokemon("Mew", "roost,splash,curse")
    script = ["move 1", "move 2", "switch 2", "move 1", "move 2", "move 3"]
    seen, _ = await stage([pokemon("Eevee", "splash,curse")], foes, foe_actions=script, turn_cap=8)
    assert (seen[-1].state.foe.active[0].species, len(seen[-1].state.foe.active[0].moves)) == (
        "Mew",
        5,
    )


@pytest.mark.parametrize(
    ("format_id", "order", "count", "leads"),
    [
        ("gen9vgc2025regi", "team 6543", 360, ["Lapras", "Ditto"]),
        ("gen9championsbssregmb", "team 654", 120, ["Lapras"]),
        ("gen9ou", "team 654321", 720, ["Lapras"]),
    ],
)
async def test_team_preview_is_one_decision_and_its_order_leads(
    stage, format_id, order, count, leads
):
    six = [pokemon(n, "splash,curse") for n in ("Mew", "Muk", "Eevee", "Zapdos", "Ditto", "Lapras")]
    seen, _ = await stage(six, six, order, format=format_id)
    assert [observation.phase for observation in seen[:2]] == ["preview", "move"]
    assert len(seen[0].actions) == count
    assert [lead.species for lead in seen[1].state.own.active] == leads
