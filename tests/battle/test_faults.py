"""The fault table, row by row, over real HTTP."""

import asyncio
import gzip
import time

import pytest

from pokeladder.battle.play.agent import AgentFault, Answer, Player, Unreachable
from pokeladder.battle.play.journal import Journal
from pokeladder.battle.records.verify import verify_log
from tests.support.cast import HANG_UP, Raw, after, first_action, in_turn
from tests.support.games import asked, play, pokemon

SHORT = {"deadline_seconds": 0.4}


@pytest.fixture
def face(simulator, connect):
    async def face(server, turn_cap=3, **options):
        player = connect(server).player("agent", None)
        return await play(simulator, player, "random", turn_cap=turn_cap, **options)

    return face


RUBBISH = {
    "not json": (Raw(b"<html>"), "malformed", "not JSON: it begins '<html>'"),
    "empty": (Raw(b""), "malformed", "it is empty"),
    "no action": ({"move": 1}, "malformed", 'needs "action"'),
    "illegal": ({"action": "move 9"}, "illegal", "'move 9' is not the id of a legal action"),
    "smuggled": ({"action": "move 1\n>forcewin p1"}, "illegal", "is not the id"),
    "default": ({"action": "default"}, "illegal", "is not the id"),
    "huge": (Raw(b" " * 300_000), "malformed", "over 256 KB"),
    "compressed": (
        Raw(gzip.compress(b" " * 10**7), headers={"content-encoding": "gzip"}),
        "malformed",
        "compressed",
    ),
    "500": (Raw(status=500), "http_error", "HTTP 500"),
    "503 with a healthy hello": (Raw(status=503), "http_error", "HTTP 503"),
    "404 with a healthy hello": (Raw(status=404), "http_error", "HTTP 404"),
    "hang-up with a healthy hello": (HANG_UP, "http_error", "broke off"),
}


@pytest.mark.parametrize(("reply", "cause", "told"), RUBBISH.values(), ids=RUBBISH)
async def test_rubbish_is_asked_once_more_and_then_autopiloted(serve, face, reply, cause, told):
    server = serve(decide=in_turn(reply, reply))
    log = await face(server)
    first, second, following = server.received("decide")[:3]
    assert first["error"] is None and told in second["error"] and following["error"] is None
    assert first["decision_id"] == second["decision_id"] != following["decision_id"]
    assert second["deadline_ms"] <= first["deadline_ms"] == 60_000
    assert [(d.source, d.cause) for d in asked(log)[:2]] == [("autopilot", cause), ("agent", None)]


async def test_a_mended_answer_is_no_fault_and_both_are_paid_for(serve, face):
    usage = {"input_tokens": 10, "cost_usd": 0.25}
    wrong = {"action": "run", "usage": usage}
    log = await face(serve(decide=in_turn(wrong, lambda m: first_action(m, usage=usage))))
    decision = asked(log)[0]
    assert (decision.source, decision.cause) == ("agent", None)
    assert (decision.usage.input_tokens, decision.usage.cost_usd) == (20, 0.5)
    assert decision.usage.output_tokens is None


async def test_a_redirect_is_not_followed(serve, face):
    elsewhere = serve()
    moved = Raw(status=307, headers={"location": elsewhere.url})
    log = await face(serve(decide=moved), turn_cap=2)
    assert asked(log)[0].cause == "http_error"
    assert elsewhere.messages == []


@pytest.mark.parametrize(
    "replies",
    [
        [after(5)],
        [Raw(b'{"action": "move 1"}', seconds_a_byte=0.1)],
        [after(0.25, lambda message: {}), after(0.25)],
    ],
    ids=["slow", "dripping", "the second asking shares the deadline"],
)
async def test_no_answer_by_the_deadline_is_an_autopilot(serve, face, replies):
    decision = asked(await face(serve(decide=in_turn(*replies)), **SHORT))[0]
    assert (decision.source, decision.cause) == ("autopilot", "timeout")
    assert decision.latency_ms >= 399


async def test_three_autopilots_in_a_row_forfeit(simulator, serve, face):
    server = serve(decide=after(5))
    log = await face(server, turn_cap=300, deadline_seconds=0.2)
    assert (log.winner, log.end, log.forfeits[0].cause) == ("p2", "forfeit", "autopilots")
    assert [d.cause for d in asked(log)] == ["timeout"] * 3
    assert server.received("end")[0]["result"] == "loss"
    assert await verify_log(simulator, log) is None


async def test_an_answer_ends_a_run_of_autopilots(serve, face):
    bad = [{}] * 4
    log = await face(serve(decide=in_turn(*bad, first_action, *bad)), turn_cap=8)
    assert sum(d.source == "autopilot" for d in asked(log)) == 4
    assert log.end == "turn_cap"


async def test_forfeiting_together_is_a_draw(simulator, serve, connect):
    player = connect(serve(decide={})).player("agent", None)
    log = await play(simulator, player, player, [pokemon("Mew", "splash,roost")] * 2)
    assert (log.winner, log.end, len(log.forfeits)) == (None, "forfeit", 2)
    assert await verify_log(simulator, log) is None


async def test_a_spent_time_bank_forfeits(serve, face):
    server = serve(decide=after(0.3))
    log = await face(server, turn_cap=300, bank_seconds=0.7)
    assert (log.winner, log.forfeits[0].cause) == ("p2", "time_bank")
    deadlines = [message["deadline_ms"] for message in server.received("decide")]
    assert deadlines[0] == 700 and deadlines == sorted(set(deadlines), reverse=True)


@pytest.mark.parametrize("reply", [*(Raw(status=s) for s in (429, 502, 503, 504)), HANG_UP])
async def test_an_overload_and_then_a_failed_hello_is_unreachable(serve, face, reply):
    journal = Journal()
    with pytest.raises(Unreachable) as stopped:
        await face(serve(decide=reply, hello=Raw(status=503)), journal=journal)
    assert stopped.value.side == "p1"
    assert [(kept.interrupted, kept.fault) for kept in journal.outcomes.values()] == [(True, None)]


@pytest.mark.parametrize("status", [302, 403, 404, 521, 530])
async def test_a_tunnel_that_is_down_is_waited_for_whatever_it_answers(serve, face, status):
    with pytest.raises(Unreachable, match=f"HTTP {status}"):
        await face(serve(decide=Raw(status=status), hello=Raw(status=status)))


def come_back_in(seconds):
    return Raw(status=429, headers={"Retry-After": seconds})


async def test_a_short_retry_after_is_waited_out_on_the_agents_clock(serve, face):
    server = serve(decide=in_turn(come_back_in(0.1)))
    decision = asked(await face(server, turn_cap=2))[0]
    assert (decision.source, decision.excused_ms) == ("agent", None)
    assert decision.charged_ms >= 100 and server.received("decide")[1]["deadline_ms"] <= 59_900


@pytest.mark.parametrize(
    ("seconds", "calls", "wait"), [(31, 1, 31), (0.01, 2, 0.01), (1e9, 1, 86400)]
)
async def test_a_long_or_repeated_one_breaks_the_decision_off(serve, face, seconds, calls, wait):
    server, journal = serve(decide=come_back_in(seconds)), Journal()
    with pytest.raises(Unreachable) as stopped:
        await face(server, journal=journal)
    assert (stopped.value.retry_after, len(server.messages)) == (wait, calls)
    assert [kept.waited_before for kept in journal.outcomes.values()] == [0]


async def test_no_connection_is_unreachable(serve, face):
    server = serve()
    server.stop()
    with pytest.raises(Unreachable, match="Connection refused"):
        await face(server)


async def test_a_game_resumes_from_its_journal_with_its_memory(serve, face):
    def counting(message):
        return first_action(message, memory=(message["memory"] or 0) + 1)

    whole = await face(serve(decide=counting), turn_cap=9)
    journal = Journal()
    failing = serve(decide=in_turn(*[counting] * 4, then=HANG_UP), hello=HANG_UP)
    with pytest.raises(Unreachable):
        await face(failing, turn_cap=9, journal=journal)
    mended = serve(decide=counting)
    resumed = await face(mended, turn_cap=9, journal=journal)
    assert resumed.log == whole.log
    assert mended.messages[0]["memory"] == 4
    assert mended.messages[0]["decision_id"] == failing.received("decide")[-1]["decision_id"]


async def test_the_other_players_answer_is_kept_when_one_is_unreachable(simulator, serve, connect):
    journal = Journal()
    servers = serve(decide=HANG_UP, hello=HANG_UP), serve(decide=after(0.2))
    with pytest.raises(Unreachable):
        await play(simulator, *(connect(s).player("a", None) for s in servers), journal=journal)
    assert [place for place, kept in journal.outcomes.items() if not kept.interrupted] == [
        ("p2", 1)
    ]


async def test_a_failed_end_changes_nothing(serve, face):
    assert (await face(serve(end=Raw(status=500)))).end == "turn_cap"


async def test_our_own_freeze_is_not_the_agents_timeout(simulator):
    freezes = [0.7]

    async def agent(observation):
        time.sleep(freezes.pop() if freezes else 0)
        await asyncio.sleep(0.01)
        return Answer(observation.actions[0].id)

    log = await play(simulator, Player("a", None, agent), "random", turn_cap=2, **SHORT)
    assert asked(log)[0].source == "agent"


@pytest.mark.parametrize("broke", [Unreachable("No connection."), AgentFault("http_error", "Cut.")])
async def test_nor_is_a_connection_that_broke_meanwhile_and_the_bank_is_spared(simulator, broke):
    told, journal = [], Journal()

    async def agent(observation):
        told.append(observation.error)
        if len(told) == 1:
            time.sleep(0.7)
            raise broke
        return Answer(observation.actions[0].id)

    player = Player("a", None, agent)
    log = await play(simulator, player, "random", journal=journal, turn_cap=2, bank_seconds=0.6)
    assert (log.end, set(told), journal.last_faults()) == ("turn_cap", {None}, {})
