"""Nothing hidden reaches an agent. These read the very bytes that an endpoint is sent."""

import json
import re

from pokeladder.battle.play.game import play_game
from pokeladder.battle.showdown.dex import to_id
from tests.support.cast import first_action
from tests.support.games import Script, fixture, play, pokemon, team

OURS = team(pokemon("Snorlax", "rest,tackle"), pokemon("Eevee", "tackle"))


def bodies(server):
    return [body for _, body in server.requests]


async def test_games_that_differ_only_in_secrets_look_the_same(simulator, serve, connect):
    """The foe's moves, item, ability, stats, Tera type and reserve differ, and so do the dice."""
    foes = [
        team(
            pokemon("Mew", "splash,surf", "synchronize", "choiceband", tera="Fire"),
            pokemon("Garchomp", "earthquake"),
        ),
        team(
            pokemon(
                "Mew", "splash,toxic,fly", "overgrow", "charcoal", tera="Bug", evs="252,,,,,252"
            ),
            pokemon("Blissey", "softboiled"),
        ),
    ]
    seen = []
    for seed, foe in enumerate(foes):
        server = serve()
        ours = OURS.replace("Snorlax", "Magnemite").replace("Eevee", "Ditto")
        player = connect(server).player("agent", None)
        await play(simulator, player, Script(), [ours, foe], seed=seed, turn_cap=4)
        seen.append(bodies(server))
    assert len(seen[0]) == 4
    assert seen[0] == seen[1]


async def test_the_foes_pending_choice_changes_nothing_that_is_sent(simulator, serve, connect):
    foe = team(pokemon("Mew", "splash,surf"), pokemon("Garchomp", "earthquake"))
    first_questions = set()
    for choice in ("move 1", "move 2 terastallize", "switch 2"):
        server = serve()
        await play(simulator, Script(choice), connect(server).player("a", None), [foe, OURS])
        first_questions.add(bodies(server)[0])
    assert len(first_questions) == 1


async def test_whole_games_leak_no_seed_name_set_or_exact_hp(simulator, serve, connect):
    for seed in range(4):
        server = serve(decide=first_action)
        game = await fixture(simulator, connect(server).player("a", None), "minimax", seed=seed)
        log = await play_game(simulator, game)
        foe_sets = [packed.split("|") for packed in game.deal.teams[1].split("]")]
        for body, message in zip(bodies(server), server.messages, strict=True):
            text, shown = body.decode(), to_id(" ".join(message["log"]))
            for secret in (game.deal.seed[7:23], game.secret[:16], "sodium", "minimax", "|split|"):
                assert secret not in text
            assert set(re.findall(r"\|p2a?: [^\"]*\|\d+/(\d+)", text)) <= {"100"}
            if message["type"] == "end":
                continue
            foe = message["state"]["seats"][1]
            for mon in foe["active"] + foe["bench"]:
                assert (mon["hp"], mon["max_hp"], mon["stats"]) == (None, None, None)
                facts = [mon["item"], mon["tera_type"], *(move["id"] for move in mon["moves"])]
                assert all(to_id(fact) in shown for fact in facts if fact)
            own = to_id(json.dumps(message["request"]))
            unseen = [s[0] for s in foe_sets if to_id(s[0]) not in shown + own]
            assert not [species for species in unseen if species in text]
        assert any(re.match(r"\|switch\|p2a.*/(?!100)\d+", line) for line in log.log)
