"""`pokeladder.Rollouts`, on the `decide` requests of real games."""

import copy
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.rebuilds import findings
from pokeladder import Rollouts
from pokeladder.battle.base.errors import UserError
from pokeladder.battle.rollouts import engines
from pokeladder.battle.rules.formats import MAIN_FORMATS
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.showdown.dex import to_id
from pokeladder.bots.remote.protocol import decide_message
from tests.support.games import Script, play, pokemon, set_up, team

VGC = "gen9championsvgc2026regmb"
MEWTWO = pokemon("Mewtwo", "psychic", "pressure", "focussash", 1)
SNORLAX = pokemon("Snorlax", "splash,rest,bodyslam", "thickfat", "leftovers")


def sent(observation):
    return json.loads(json.dumps(decide_message(observation)))


async def requests(simulator, teams, ours, theirs):
    script = Script(*ours)
    await play(simulator, script, Script(*theirs), teams, turn_cap=4)
    return [sent(observation) for observation in script.seen]


async def dealt_requests(simulator, format_id, turns, **rules):
    script = Script()
    await play(simulator, script, "heuristic", format=format_id, turn_cap=turns, **rules)
    return [sent(observation) for observation in script.seen]


@pytest.fixture(scope="module")
async def opening(simulator):
    return (await dealt_requests(simulator, "gen9randombattle", 4))[-1]


async def test_priority_wins_a_race_that_power_loses(simulator):
    fast = pokemon("Mewtwo", "psychic", "pressure", "focussash", 100)
    ours = pokemon("Pikachu", "quickattack,thunderbolt,endeavor", "static", "focussash", 50)
    asked = await requests(simulator, (ours, fast), ["move 3"], [])
    rollouts = Rollouts(asked[1], foe_teams=[fast])
    quick, strong = rollouts.play("move 1"), rollouts.play("move 2")
    assert (quick.wins, quick.losses, strong.wins, strong.losses) == (32, 0, 0, 32)
    assert quick.value > 2 > -2 > strong.value
    first = quick.rollouts[0]
    assert (first.result, first.foe_hp) == ("win", {"Mewtwo": 0})
    assert first.log[0] == "|move|p1a: Pikachu|Quick Attack|p2a: Mewtwo"


async def test_a_sleep_of_unknown_length_is_drawn_for_each_rollout(simulator):
    spore = pokemon("Smeargle", "spore,splash", "owntempo", level=100, evs=",,,,,252")
    asked = await requests(simulator, (spore, SNORLAX), ["move 1"], [])
    played = Rollouts(asked[1], guesses=1, foe_teams=[SNORLAX]).play("move 2", 60).rollouts
    woke = sum(any("-curestatus" in line for line in each.log) for each in played)
    assert 10 <= woke <= 30


async def test_a_sleeping_foe_mostly_uses_sleep_talk(simulator):
    spore = pokemon("Smeargle", "spore,splash", "owntempo", evs=",,,,,252")
    talker = pokemon("Snorlax", "splash,sleeptalk,tackle", "thickfat")
    asked = await requests(simulator, (spore, talker), ["move 1"], [])
    played = Rollouts(asked[1], foe_teams=[talker]).play("move 2", 20).rollouts
    assert sum("Sleep Talk" in "".join(each.log) for each in played) >= 15


async def test_a_change_of_stats_in_one_rollout_reaches_no_other(simulator):
    trickster = pokemon("Aerodactyl", "powertrick,splash,stoneedge", "rockhead")
    request = (await requests(simulator, (trickster, SNORLAX), ["move 2"] * 3, []))[0]
    # To the simulator's cache this is another position.
    again = request | {"request": request["request"] | {"rqid": 1}}
    used, fresh = (Rollouts(each, guesses=1, foe_teams=[SNORLAX]) for each in (request, again))
    used.play("move 1", 4)
    assert used.play("move 2", 4) == fresh.play("move 2", 4)


async def test_a_rollout_can_last_a_hundred_turns(simulator):
    idler = pokemon("Blissey", "splash,harden,growl", "naturalcure")
    request = (await requests(simulator, (idler, idler), [], []))[0]
    (rollout,) = Rollouts(request, foe_teams=[idler]).play("move 1", 1, turns=100).rollouts
    assert rollout.result is None and rollout.log[-1] == "|turn|101"


async def test_a_guess_keeps_what_was_shown_and_what_was_ruled_out(simulator):
    foe = pokemon("Gyarados", "splash,tackle", "moxie", "sitrusberry")
    asked = await requests(simulator, (SNORLAX, foe), [], ["move 1", "move 2"])
    for guess in Rollouts(asked[2], guesses=16).guesses:
        assert "- Splash" in guess.paste and "- Tackle" in guess.paste
        assert not any(name in guess.paste for name in ("Intimidate", "Choice", "Assault Vest"))


def test_it_repeats_itself_whatever_came_before_and_changes_nothing(opening):
    before, actions = copy.deepcopy(opening), [action["id"] for action in opening["actions"]][:6]
    forwards = [Rollouts(opening, seed=1).play(action, 8, turns=3) for action in actions]
    engines._close_engines()
    backwards = [Rollouts(opening, seed=1).play(action, 8, turns=3) for action in actions[::-1]]
    assert forwards == backwards[::-1]
    assert Rollouts(opening, seed=2).play(actions[0], 8, turns=3) != forwards[0]
    assert opening == before


def test_a_rollout_shows_only_our_own_side_of_its_log(opening):
    (rollout,) = Rollouts(opening).play(opening["actions"][0]["id"], 1, turns=100).rollouts
    foes = [line for line in rollout.log if line.startswith("|-damage|p2")]
    assert foes and all("/100" in line or "0 fnt" in line for line in foes)
    assert rollout.result == ("win" if any(rollout.own_hp.values()) else "loss")


@pytest.mark.stack
def test_threads_get_the_same_answers_though_a_simulator_dies(opening):
    def played(_):
        return Rollouts(opening).play(opening["actions"][0]["id"], 8)

    alone = played(0)
    for pool in engines._POOLS.values():
        for engine in pool._idle:
            engine._process.kill()
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(played, range(8))) == [alone] * 8


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda r: Rollouts(json.dumps(r)), "as a dict"),
        (lambda r: Rollouts({k: v for k, v in r.items() if k != "log"}), "lacks log"),
        (lambda r: Rollouts(r | {"format": "gen9multirandombattle"}), "not 2v2"),
        (lambda r: Rollouts(r | {"format": "chess"}).guesses, 'no format "chess"'),
        (lambda r: Rollouts(r | {"log": []}), "whole list of lines"),
        (lambda r: Rollouts(r, foe_teams=[3]), "list of pastes"),
        (lambda r: Rollouts(r, guesses=0), "from 1 to 64"),
        (lambda r: Rollouts(r).play("move 9"), "not the id of a legal action"),
        (lambda r: Rollouts(r).play(r["actions"][0]["id"], 2.5), "whole number"),
        (lambda r: Rollouts(r, foe_teams=[SNORLAX]).guesses, "has 1 Pokémon"),
        (lambda r: Rollouts(r, foe_teams=["Snorlux\n- Rest"]).guesses, "does not know"),
        (lambda r: Rollouts(r, foe_teams=[team(*[MEWTWO] * 6)]).guesses, "has sent out"),
    ],
)
def test_a_mistake_is_named(opening, attempt, words):
    with pytest.raises(UserError, match=words):
        attempt(opening)


def in_every_format(*quick):
    marks = {name: () if name in quick else pytest.mark.stack for name in MAIN_FORMATS}
    return [pytest.param(name, marks=mark) for name, mark in marks.items()]


@pytest.mark.parametrize("format_id", in_every_format(VGC))
async def test_guesses_are_legal_teams_that_hold_all_that_was_seen(simulator, format_id):
    setup = await set_up(simulator, Rules(format_id))
    for request in (await dealt_requests(simulator, format_id, 6))[::2]:
        foe = next(seat for seat in request["state"]["seats"] if seat["relation"] == "foe")
        rollouts = Rollouts(request, guesses=3)
        assert len(rollouts.play(request["actions"][-1]["id"], 3, turns=2).rollouts) == 3
        for guess in rollouts.guesses:
            assert guess.paste.count("Ability: ") == 6
            if setup.pool:
                verdict = await simulator.call("validate", format=format_id, text=guess.paste)
                assert verdict["problems"] == []
            for seen in foe["active"] + foe["bench"]:
                shown = [seen["item"] or "", *(move["id"] for move in seen["moves"])]
                assert all(to_id(name) in to_id(guess.paste) for name in shown)


@pytest.mark.stack
@pytest.mark.parametrize(
    ("format_id", "games"),
    [("gen9randombattle", 12), (VGC, 12), ("gen1ou", 3)],
)
async def test_a_position_rebuilt_with_true_sets_plays_the_real_next_turn(
    simulator, format_id, games
):
    found = await findings(simulator, await set_up(simulator, Rules(format_id)), games)
    missed = [each for each in found if each["difference"]]
    assert len(found) > 150
    assert len(missed) <= 0.05 * len(found), missed
