"""Every way in which Showdown lets a choice be written."""

import pytest

from pokeladder.battle.showdown.actions import legal_actions
from pokeladder.bots.showdown.orders import action_id
from tests.support.games import Script, play, pokemon, team

DOUBLES = "gen9randomdoublesbattle"
OWN = team(
    pokemon("Porygon2", "conversion2,conversion,thunderwave,uturn", tera="Ghost"),
    pokemon("Mew", "pound,helpinghand"),
    pokemon("Rotom-Wash", "pound"),
)


@pytest.fixture(scope="module")
async def asked(simulator):
    found = {}
    for format_id in ("gen9ou", DOUBLES):
        script = Script()
        await play(simulator, script, Script(), [OWN, OWN], format=format_id, turn_cap=2)
        found |= {(format_id, seen.phase): seen for seen in script.seen[:2]}
    return found


@pytest.mark.parametrize(
    ("format_id", "phase", "choice", "action"),
    [
        ("gen9ou", "preview", "/team", "team 123"),
        ("gen9ou", "preview", "/choose default", "team 123"),
        ("gen9ou", "preview", "team 3, 1", "team 312"),
        ("gen9ou", "preview", "move 2", "move 2"),
        ("gen9ou", "move", "move Thunder Wave", "move 3"),
        ("gen9ou", "move", "move U-turn terastal", "move 4 terastallize"),
        ("gen9ou", "move", "move Conversion 2", "move 1"),
        ("gen9ou", "move", "move Conversion", "move 2"),
        ("gen9ou", "move", "switch Rotom-Wash", "switch 3"),
        ("gen9ou", "move", "auto", "move 1"),
        ("gen9ou", "move", "move Surf", "move Surf"),
        (
            DOUBLES,
            "move",
            "move Thunder Wave +2, move Helping Hand -1",
            "move 3 2, move 2 -1",
        ),
        (
            DOUBLES,
            "move",
            "move 4 terastallize 1, switch 3",
            "move 4 1 terastallize, switch 3",
        ),
    ],
)
def test_a_choice_becomes_its_action_or_stays_as_it_was(asked, format_id, phase, choice, action):
    seen = asked[format_id, phase]
    assert action_id(choice, seen.actions, seen.request) == action


def test_a_lone_choice_is_for_the_slot_that_has_one(asked):
    request = {"forceSwitch": [False, True], "side": asked[DOUBLES, "move"].request["side"]}
    for choice in ("switch 3", "switch 3, default", "skip, switch Rotom-Wash"):
        assert action_id(choice, legal_actions(request), request) == "pass, switch 3"
