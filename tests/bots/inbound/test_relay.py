"""What `pokeladder connect` shows to the agent behind it."""

import json

from pokeladder.battle.view.feed import Feed, Step
from pokeladder.bots.inbound.calls import dump_feed
from pokeladder.bots.kinds import Kind, _AtHand
from pokeladder.bots.remote.protocol import decide_message
from pokeladder.series.relay import LocalAgent
from tests.support.games import Script, play, pokemon, team


async def test_a_connected_agent_is_shown_the_state_and_text_that_any_other_is(simulator):
    direct, relayed = Script(), Script()
    teams = [
        team(pokemon(s, m), pokemon("Muk", "splash"))
        for s, m in (("Mew", "meanlook"), ("Eevee", "splash"))
    ]
    await play(simulator, direct, Script(), teams, turn_cap=3)
    seen = direct.seen[1]

    class Scripted(Kind):
        async def connect(self, session, format_id):
            return _AtHand(relayed.player)

    step = Step(seen.log, json.dumps(seen.request), True, None)
    call = {
        "type": "decide",
        "game_id": seen.game_id,
        "side": seen.side,
        "number": seen.number,
        "feed": dump_feed(Feed(seen.game_id, seen.format, seen.side, teams[0], [step])),
        "message": decide_message(seen),
    }
    await LocalAgent(Scripted(), None, None, simulator, print).answer(call, "booking")
    (shown,) = relayed.seen
    assert shown.state.foe.active[0].volatiles == ("trapped",)
    assert (shown.state, shown.text) == (seen.state, seen.text)
