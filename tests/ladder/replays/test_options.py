"""The choices that a person is offered."""

import json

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
