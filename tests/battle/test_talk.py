"""Two against two: four seats, and what partners may tell each other."""

import json
import time
from dataclasses import replace

import pytest

from pokeladder.battle.base.seats import TWO_AGAINST_TWO, team_of
from pokeladder.battle.play.agent import Answer, Player, Unreachable
from pokeladder.battle.play.journal import Journal
from pokeladder.battle.play.log import dump_log, parse_log
from pokeladder.battle.records.replaying import misrecorded, rounds
from pokeladder.battle.records.verify import verify_log
from pokeladder.battle.rules.talk import MODES, Message
from pokeladder.bots.harnesses.player import Model
from pokeladder.bots.reference import QUICK_BOTS, reference_player
from tests.support.cast import first_action
from tests.support.games import Script, ids, play, pokemon, team
from tests.support.providers import completion, prompt, sensible
from tests.support.truth import wrong_actions, wrong_claims

IDLE = [team(pokemon("Blissey", "splash,pound"), pokemon("Chansey", "splash"))] * 4


def chatty(message):
    """Speaks for as long as it may, and reports a token each time."""
    usage = {"input_tokens": 1, "cost_usd": 0.5}
    if message["talk"]["can_say"]:
        return {"say": f"secret of {team_of(message['side'])}", "usage": usage}
    return first_action(message, usage=usage)


@pytest.fixture
def stage(simulator, connect):
    async def stage(server, talk="free", foe="random", teams=IDLE, turn_cap=3, **options):
        player = replace(connect(server).player("agent", None), talk=talk)
        rules = {"format": TWO_AGAINST_TWO, "turn_cap": turn_cap}
        log = await play(simulator, player, foe, teams, **rules, **options)
        log = parse_log(dump_log(log))
        assert (await verify_log(simulator, log), await misrecorded(simulator, log)) == (None, None)
        return log

    return stage


def askings(server):
    return [(m["turn"], m["side"], m["talk"]["can_say"]) for m in server.received("decide")]


@pytest.mark.stack
async def test_each_seats_actions_and_state_are_the_simulators(simulator):
    for check in (wrong_actions, wrong_claims):
        wrong, checked = await check(simulator, range(4), format=TWO_AGAINST_TWO)
        assert (wrong, checked > 100) == ([], True)


async def test_a_seat_plays_on_after_its_partner_is_out(simulator):
    script, gone = Script(), pokemon("Muk", "memento")
    player = replace(script.player, talk="silent")
    log = await play(
        simulator, player, Script(), [gone, *IDLE[1:]], format=TWO_AGAINST_TWO, turn_cap=4
    )
    late = [seen for seen in script.seen if seen.turn > 1]
    assert [seen.side for seen in late] == ["p3", "p3"]
    assert {"move 2 1", "move 2 2", "move 2 -1", "switch 2"} < set(ids(late[0]))
    assert [(s.side, s.relation, s.remaining) for s in late[0].state.seats] == [
        *(("p3", "self", 2), ("p1", "ally", 0), ("p2", "foe", 2), ("p4", "foe", 2))
    ]
    assert not [decision for decision in log.decisions if decision.refused]


async def test_in_free_they_take_turns_up_to_the_cap_and_the_first_alternates(serve, stage):
    log = await stage(server := serve(decide=chatty), message_cap=3)
    turn = [True, True, True, False, False]
    assert askings(server) == [
        *((1, side, may) for side, may in zip(["p1", "p3", "p1", "p3", "p1"], turn, strict=True)),
        *((2, side, may) for side, may in zip(["p3", "p1", "p3", "p1", "p3"], turn, strict=True)),
    ]
    assert len(log.talk) == 6 and len({m["decision_id"] for m in server.received("decide")}) == 10
    assert [(d.usage.tokens, d.usage.cost_usd) for d in log.asked("p1")[:2]] == [(3, 1.5), (2, 1)]


@pytest.mark.parametrize(("talk", "messages"), [("one-message", 2), ("silent", 0), ("solo", 0)])
async def test_the_other_modes_allow_less(serve, stage, talk, messages):
    log = await stage(serve(decide=chatty), talk, turn_cap=2)
    assert ([m.side for m in log.talk], log.modes["p1"]) == (["p1", "p3"][:messages], talk)


async def test_speaking_out_of_turn_is_a_fault_unless_it_comes_with_a_choice(serve, stage):
    log = await stage(serve(decide=lambda m: {"say": "psst"}), "silent", turn_cap=2)
    assert [(d.source, d.cause) for d in log.asked("p1")] == [("autopilot", "malformed")] * 2
    log = await stage(serve(decide=lambda m: first_action(m, say="psst")), "silent", turn_cap=2)
    assert ({d.source for d in log.asked("p1")}, log.talk) == ({"agent"}, [])


@pytest.mark.parametrize("talk", MODES)
async def test_an_agent_that_knows_nothing_of_talk_plays_a_whole_game(serve, stage, talk):
    log = await stage(serve(), talk, teams=None, turn_cap=300)
    assert (log.end, {d.source for d in log.asked("p1")}) == ("win", {"agent"})


async def test_solo_is_one_decision_for_both_seats(serve, stage):
    log = await stage(server := serve(decide=lambda m: {"action": "move 2 1, switch 2"}), "solo")
    asked = server.received("decide")[0]
    assert asked["talk"]["partner_request"]["side"]["id"] == "p3"
    assert "move 1 terastallize, move 1 terastallize" in [a["id"] for a in asked["actions"]]
    assert {">p1 move 2 1", ">p3 switch 2"} < set(log.input_log)
    assert len(log.asked("p1")) == len(server.received("decide")) == 2


@pytest.mark.parametrize("hidden", [False, True])
async def test_seeing_the_partners_choice_is_a_switch_of_its_own(serve, stage, hidden):
    await stage(server := serve(), "silent", turn_cap=2, hidden_choices=hidden)
    first, second = server.received("decide")
    assert (first["talk"]["partner_has_chosen"], second["talk"]["partner_has_chosen"]) == (
        False,
        True,
    )
    choice = second["talk"]["partner_choice"]
    assert (choice and choice["id"]) == (None if hidden else "move 1")
    assert ("has chosen: Use Splash" in second["text"]) != hidden


async def test_the_other_side_never_sees_the_talk(serve, stage, connect):
    servers = {"p1": serve(decide=chatty), "p2": serve(decide=chatty)}
    foe = connect(servers["p2"]).player("foe", None)
    log = await stage(servers["p1"], foe=foe, teams=None, turn_cap=8, message_cap=2)
    for side, other in (("p1", "p2"), ("p2", "p1")):
        sent = b"".join(body for _, body in servers[side].requests).decode()
        assert f"secret of {side}" in sent and f"secret of {other}" not in sent
        assert len(servers[side].received("end")) == 2
    assert "secret" not in "".join(log.log + log.input_log)


async def test_a_seats_talk_and_its_choice_share_one_deadline(serve, stage):
    def slow(message):
        time.sleep(0.3)
        return chatty(message)

    log = await stage(server := serve(decide=slow), turn_cap=2, deadline_seconds=0.8)
    deadlines = [m["deadline_ms"] for m in server.received("decide") if m["side"] == "p1"]
    assert deadlines[0] == 800 and deadlines[1] <= 500
    assert [(d.cause, d.latency_ms > 790) for d in log.asked("p1")] == [("timeout", True)] * 2


async def test_a_game_resumes_in_mid_talk_and_nothing_is_asked_twice(simulator):
    asked, journal, breaks = [], Journal(), [2, 7]

    async def agent(seen):
        if breaks and len(asked) == breaks[0]:
            breaks.pop(0)
            raise Unreachable("Gone.")
        asked.append(seen.decision_id)
        heard = len(seen.talk.messages)
        return Answer("", say=f"heard {heard}") if seen.can_say else Answer(ids(seen)[0])

    def game(journal):
        rules = {"format": TWO_AGAINST_TWO, "turn_cap": 3, "message_cap": 3}
        return play(simulator, Player("a", None, agent), "random", IDLE, journal, **rules)

    for _ in range(2):
        with pytest.raises(Unreachable):
            await game(journal)
    resumed = await game(journal)
    assert len(asked) == len(set(asked)) == 10
    whole = await game(Journal())
    assert (resumed.talk, resumed.input_log) == (whole.talk, whole.input_log)


async def test_a_review_shows_each_choice_with_the_talk_that_it_had(serve, stage, simulator):
    log = await stage(server := serve(decide=chatty), "one-message", teams=None, turn_cap=12)
    shown = [
        now.observations[d.side].text
        async for now in rounds(simulator, log)
        for d in now.decisions
        if d.was_asked and team_of(d.side) == "p1"
    ]
    choosing = [m["text"] for m in server.received("decide") if not m["talk"]["can_say"]]
    assert sorted(shown) == sorted(choosing)


async def test_a_review_knows_what_could_be_said_and_what_came_with_a_choice(
    serve, stage, simulator
):
    server = serve(decide=lambda m: first_action(m, say=f"I am {m['side']}"))
    log = await stage(server, turn_cap=2, message_cap=1)
    found = [
        (now.observations[d.side].can_say, now.said_with(d))
        async for now in rounds(simulator, log)
        for d in now.decisions
        if team_of(d.side) == "p1"
    ]
    assert found == [(True, "I am p1"), (False, None)]


async def test_a_model_is_not_invited_to_wait_for_a_partner_that_has_chosen(
    simulator, session, provider
):
    model = await Model.open(session, (server := provider()).spec(), "")
    await play(simulator, model.player("model", None), "random", format=TWO_AGAINST_TWO, turn_cap=2)
    offers = [('"say"' in text, "Only send" in text) for text in map(prompt, server.calls)]
    assert offers == [(True, True), (True, False)]


async def test_talk_that_the_mode_forbids_does_not_verify(serve, stage, simulator):
    log = await stage(serve(), "silent")
    forged = replace(log, talk=[Message("p3", 1, 0, "hello")])
    assert "p3 says more than" in await verify_log(simulator, forged)


async def test_one_seats_forfeit_loses_the_game_for_its_team(serve, stage):
    server = serve(decide=lambda m: first_action(m) if m["side"] == "p1" else {})
    log = await stage(server, "silent", turn_cap=9)
    assert (log.winner, [f.side for f in log.forfeits], log.result_for("p1")) == (
        "p2",
        ["p3"],
        "loss",
    )


@pytest.mark.parametrize("bot", QUICK_BOTS)
async def test_each_bot_plays_it_apart_and_for_both_seats(simulator, bot):
    solo = replace(reference_player(bot), talk="solo")
    log = await play(simulator, bot, solo, format=TWO_AGAINST_TWO)
    assert log.end == "win" and await verify_log(simulator, log) is None


@pytest.mark.parametrize("harness", ["plain", "hybrid"])
async def test_a_model_speaks_hears_and_pays_for_both(simulator, session, provider, harness):
    def reply(request):
        if "Only send the message" not in prompt(request):
            return sensible(request)
        speak = prompt(request).split(": Only send")[0].split()[-1]
        return completion(json.dumps({"say": "Hit foe 1.", "action": speak}))

    server = provider(reply)
    settings = {"gate_threshold": 1} if harness == "hybrid" else {}
    model = await Model.open(session, server.spec(harness=harness, **settings), "")
    player = replace(model.player("model", None), talk="one-message")
    log = await play(simulator, player, "random", format=TWO_AGAINST_TWO, turn_cap=2)
    assert [(m.side, m.text) for m in log.talk] == [("p1", "Hit foe 1."), ("p3", "Hit foe 1.")]
    assert 'your partner: "Hit foe 1."' in prompt(server.calls[1])
    assert sum(d.usage.tokens for d in log.asked("p1")) == 1100 * len(server.calls)
    assert {d.source for d in log.asked("p1")} == {"agent"}
