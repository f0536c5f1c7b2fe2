import json
import os
import signal
from contextlib import aclosing
from dataclasses import asdict, replace

import pytest

from pokeladder.battle.base.errors import SimulatorError
from pokeladder.battle.play.game import match_fixtures, play_game
from pokeladder.battle.play.log import dump_log
from pokeladder.battle.records.verify import verify_log
from pokeladder.battle.rules.deal import make_deal
from pokeladder.battle.rules.rules import CLOCKS, Rules
from pokeladder.battle.rules.setup import Setup
from pokeladder.battle.showdown.install import ENGINE_VERSION
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.battle.view.tracker import Tracker
from pokeladder.bots.reference import reference_player
from tests.support.games import Script, asked, ids, play, pokemon, team


async def test_the_same_secrets_give_the_same_game_and_others_do_not(simulator):
    one, again, other = [await play(simulator, "random", "minimax", seed=s) for s in "aab"]
    assert (one.input_log, one.log) == (again.input_log, again.log)
    assert one.input_log[1:3] != other.input_log[1:3]


async def test_a_match_is_one_deal_played_from_both_seats(simulator):
    deal = await make_deal(simulator, Setup(Rules(), []), "teams", "dice")
    players = reference_player("random"), reference_player("minimax")
    fixtures = match_fixtures("m", "dice", Rules(), deal, *players)
    one, other = [await play_game(simulator, fixture) for fixture in fixtures]
    assert one.input_log[:3] == other.input_log[:3]
    assert [p.name for p in one.players] == ["random", "minimax"]
    assert [p.name for p in other.players] == ["minimax", "random"]


async def test_the_dice_change_with_the_match_and_the_teams_do_not(simulator):
    one, other = [await make_deal(simulator, Setup(Rules(), []), "teams", match) for match in "ab"]
    assert one.teams == other.teams
    assert one.seed != other.seed
    assert len(one.seed.removeprefix("sodium,")) == 64


async def test_the_log_has_the_documented_shape(simulator):
    log = json.loads(dump_log(await play(simulator, "max-damage", "random")))
    assert (log["schema"], log["engine"], log["winner"], log["end"]) == (
        1,
        ENGINE_VERSION,
        "p1",
        "win",
    )
    assert log["players"][0] == {"side": "p1", "name": "max-damage", "version": None}
    assert log["decisions"][0].keys() == {"side", "turn", "action", "source", "latency_ms"}
    assert not [line for line in log["log"] if line.startswith(("|t:|", "|split|"))]


def test_the_default_fingerprint_never_changes_and_covers_every_rule():
    assert Rules().fingerprint == Rules(deadline_seconds=60).fingerprint == "785cad25cbdb2fec"
    changes = {
        "format": "x",
        "engine": "1",
        "deadline_seconds": 1,
        "bank_seconds": 1,
        "turn_cap": 9,
    }
    changes |= {"preview_seconds": 1, "open_sheets": True, "pool": "x"}
    others = {replace(Rules(), **{name: value}).fingerprint for name, value in changes.items()}
    assert len(others | {Rules().fingerprint}) == len(changes) + 1


async def test_the_turn_cap_is_a_draw(simulator):
    idle = pokemon("Magikarp", "splash")
    log = await play(simulator, Script(), Script(), teams=[idle, idle], turn_cap=5)
    assert (log.winner, log.end, log.turns) == (None, "turn_cap", 5)
    assert await verify_log(simulator, log) is None


async def test_a_lone_legal_action_is_played_without_asking(simulator):
    script = Script()
    teams = [pokemon("Mewtwo", "hyperbeam", "noguard"), pokemon("Blissey", "splash")]
    log = await play(simulator, script, Script(), teams=teams, turn_cap=3)
    assert [(d.turn, d.source) for d in log.decisions if d.side == "p1"] == [
        (1, "agent"),
        (2, "forced"),
    ]
    assert len(script.seen) == 1


async def test_a_hidden_trap_is_asked_again_and_is_no_fault(simulator):
    script = Script("switch 2", "move 1")
    ours = team(pokemon("Skarmory", "roost,peck"), pokemon("Eevee", "tackle"))
    teams = [ours, pokemon("Magnezone", "splash", "magnetpull")]
    log = await play(simulator, script, Script(), teams=teams, turn_cap=2)
    first, second = script.seen
    assert "switch 2" in ids(first) and "switch 2" not in ids(second)
    assert first.decision_id != second.decision_id and second.error is None
    assert [(d.source, bool(d.refused)) for d in asked(log)] == [("agent", True), ("agent", False)]
    assert ">p1 switch 2" not in log.input_log
    assert await verify_log(simulator, log) is None


async def test_team_preview_has_its_own_deadline(simulator, serve, connect):
    server, clock = serve(), asdict(CLOCKS["tournament"])
    player = connect(server).player("agent", None)
    await play(simulator, player, "random", format="gen9ou", turn_cap=2, **clock)
    asked_with = [(m["phase"], m["deadline_ms"]) for m in server.received("decide")]
    assert asked_with[:2] == [("preview", 90_000), ("move", 45_000)]


async def test_a_tracker_that_throws_does_not_end_the_game(
    simulator, monkeypatch, tracker_may_fail
):
    monkeypatch.setattr(Tracker, "_on_damage", lambda self, event: 1 / 0)
    assert (await play(simulator, "minimax", "max-damage")).end == "win"


async def test_a_simulator_that_hangs_is_ended(monkeypatch):
    monkeypatch.setattr("pokeladder.battle.showdown.simulator.HUNG_SECONDS", 0.1)
    async with aclosing(await Simulator.start()) as simulator:
        os.kill(simulator.pid, signal.SIGSTOP)
        with pytest.raises(SimulatorError, match="has stopped"):
            await simulator.call("formats")
