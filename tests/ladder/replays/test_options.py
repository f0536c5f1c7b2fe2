"""The choices that a person is offered."""

import json

from django.template.loader import render_to_string
from django.utils.html import strip_tags

from pokeladder.ladder.replays.options import options_of
from pokeladder.worker.jobs.exhibition import _question
from tests.support.games import Script, play, pokemon, team


async def test_each_move_has_its_figures_and_a_standing_target(simulator):
    ours = team(pokemon("Garchomp", "dragonclaw"), pokemon("Blissey", "splash,stoneedge"))
    foe = team(pokemon("Abra", "splash", level=1), pokemon("Shuckle", "splash"))
    script = Script("move 1 1, move 1")
    await play(
        simulator, script, Script(), (ours, foe), format="gen9randomdoublesbattle", turn_cap=3
    )

    def offered(seen, number):
        options = options_of(json.loads(_question(seen)), number, seen.state)
        return [
            (o.move.name, o.move.accuracy, o.move.pp, o.target and o.target.species)
            for o in options
            if not o.power
        ]

    before, after = script.seen
    assert [target for *_, target in offered(before, 0)] == ["Abra", "Shuckle", "Blissey"]
    assert offered(after, 0) == [("Dragon Claw", 100, 23, name) for name in ("Shuckle", "Blissey")]
    assert offered(after, 1)[1:] == [
        ("Stone Edge", 80, 8, name) for name in ("Shuckle", "Garchomp")
    ]


async def test_a_max_move_shows_its_own_type_and_power(simulator):
    script = Script("move 1 dynamax")
    teams = [pokemon("Charizard", "flamethrower,roost"), pokemon("Shuckle", "splash")]
    await play(simulator, script, Script(), teams, format="gen8randombattle", turn_cap=3)

    def shown(seen):
        options = options_of(json.loads(_question(seen)), 0, seen.state)
        pieces = (render_to_string("ladder/_option.html", {"option": one}) for one in options)
        return [" ".join(strip_tags(piece).split()) for piece in pieces]

    before, during = map(shown, script.seen)
    assert "Use Flamethrower Fire, special 90 Acc. 100%, PP&nbsp;24/24" in before
    assert "Dynamax and use Max Flare (from Flamethrower) Fire 130, PP&nbsp;24/24" in before
    assert during == [
        "Use Max Flare (from Flamethrower) Fire 130, PP&nbsp;23/24",
        "Use Max Guard (from Roost) Normal, PP&nbsp;16/16",
    ]
