import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from standardwebhooks import Webhook, WebhookVerificationError

from pokeladder.battle.base.usage import Usage
from pokeladder.battle.play.agent import AgentFault, Unreachable
from pokeladder.bots.remote.endpoint import Endpoint, new_signing_secret
from pokeladder.bots.remote.protocol import parse_answer, parse_hello
from tests.support.cast import Raw, first_action, in_turn
from tests.support.games import play

LEGAL = ["move 1", "move 2"]


def answer(extras=""):
    return parse_answer(f'{{"action": "move 1"{extras and ", " + extras}}}'.encode(), LEGAL)


async def test_messages_have_the_documented_fields_and_are_signed(simulator, serve, session):
    server, secret = serve(), new_signing_secret()
    endpoint = Endpoint(session, server.url, secret)
    await endpoint.hello()
    await play(simulator, endpoint.player("agent", None), "random", turn_cap=2)
    hello, decide, end = server.messages
    assert hello == {"protocol": 1, "type": "hello"}
    assert decide.keys() == {
        *("protocol", "type", "game_id", "decision_id", "format", "side", "turn", "phase"),
        "engine",
        *("deadline_ms", "actions", "state", "text", "log", "request", "memory", "error"),
        *("bank_ms", "type_chart"),
    }
    assert decide["actions"][0].keys() == {"id", "label", "parts"}
    assert (end["type"], end["result"], end["log"][-1]) == ("end", "draw", "|tie")
    for headers, body in server.requests:
        assert Webhook(secret).verify(body, headers)["protocol"] == 1
        with pytest.raises(WebhookVerificationError):
            Webhook(new_signing_secret()).verify(body, headers)


async def test_a_webhook_id_repeats_only_when_a_delivery_is_tried_again(simulator, serve, connect):
    server = serve(decide=in_turn(Raw(status=500), first_action, {"action": "run"}))
    await play(simulator, connect(server).player("agent", None), "random", turn_cap=3)
    ids = [headers["webhook-id"] for headers, _ in server.requests]
    assert [message["type"] for message in server.messages[:3]] == ["decide", "hello", "decide"]
    assert ids[0] == ids[2] and len(set(ids)) == len(ids) - 1 >= 5

    # As after a crash, when another worker asks again.
    again = serve()
    await play(simulator, connect(again).player("agent", None), "random", turn_cap=3)
    assert again.requests[0][0]["webhook-id"] == ids[0]


async def test_omitted_fields_are_not_sent(simulator, serve, connect):
    server = serve(hello={"omit": ["state", "text", "type", "unheard of"]})
    endpoint = connect(server)
    await endpoint.hello()
    await play(simulator, endpoint.player("agent", None), "random", turn_cap=2)
    assert not {"state", "type_chart", "text"} & server.received("decide")[0].keys()


async def test_memory_is_kept_until_it_is_replaced(simulator, serve, connect):
    replies = [{"memory": {"plan": "\x00"}}, {}, {"memory": None}]
    server = serve(decide=in_turn(*(lambda m, r=r: first_action(m, **r) for r in replies)))
    await play(simulator, connect(server).player("agent", None), "random", turn_cap=6)
    memories = [message["memory"] for message in server.received("decide")[:4]]
    assert memories == [None, {"plan": "\x00"}, {"plan": "\x00"}, None]


@pytest.mark.parametrize("reply", [Raw(status=204), Raw(b"ok"), Raw(b" " * 300_000), [1]])
async def test_any_2xx_hello_is_healthy(serve, connect, reply):
    assert (await connect(serve(hello=reply)).hello()).version is None


async def test_a_hello_that_drips_is_cut_off(serve, connect):
    with pytest.raises(Unreachable, match="within"):
        await connect(serve(hello=Raw(b" " * 1000, seconds_a_byte=0.05))).hello(0.2)


def test_long_versions_stay_distinct_and_storable():
    versions = {parse_hello(json.dumps({"version": "\0" + "v" * 99 + n}).encode()) for n in "12"}
    assert [len(hello.version) for hello in versions] == [64, 64]
    assert not any("\0" in hello.version for hello in versions)
    assert parse_hello(b'{"version": 2}').version == "2"


def test_a_full_answer_is_read_and_unknown_fields_are_ignored():
    read = answer(
        '"thought": "hm", "weights": {"move 1": 1, "move 7": 0}, "new": NaN,'
        '"usage": {"model": "m", "input_tokens": 12.0, "cost_usd": 0, "total": 1}'
    )
    assert (read.thought, read.weights) == ("hm", {"move 1": 1.0})
    assert read.usage == Usage("m", input_tokens=12, cost_usd=0.0)


def test_a_thought_is_cut_and_cleaned_rather_than_refused():
    thought = answer(f'"thought": "a\\u0000\\ud800\\u001b\\n{"b" * 9000}"').thought
    assert thought.startswith("a\ufffd\ufffd\ufffd\nb") and len(thought) == 4000


@pytest.mark.parametrize(
    ("extras", "named"),
    [
        ('"usage": {"cost_usd": -1}', "usage.cost_usd"),
        ('"usage": {"cost_usd": NaN}', "usage.cost_usd"),
        ('"usage": {"input_tokens": 1e30}', "usage.input_tokens"),
        (f'"usage": {{"input_tokens": {"9" * 400}}}', "usage.input_tokens"),
        ('"usage": {"input_tokens": true}', "usage.input_tokens"),
        ('"usage": {"output_tokens": 1.5}', "usage.output_tokens"),
        ('"usage": 3', '"usage" must be an object'),
        ('"weights": {"move 1": Infinity}', "weights"),
        ('"weights": [1]', "weights"),
        ('"thought": 1', "thought"),
        ('"memory": [1e999]', "NaN or Infinity"),
        (f'"memory": "{"m" * 40_000}"', "over 32 KB"),
        (f'"memory": {"[" * 33}{"]" * 33}', "more than 32 deep"),
        (f'"memory": {"[" * 50_000}{"]" * 50_000}', "nested too deeply"),
    ],
    ids=lambda text: text[:36],
)
def test_what_is_out_of_bounds_is_refused_by_name(extras, named):
    with pytest.raises(AgentFault, match=named):
        answer(extras)


text = st.text(st.characters() | st.sampled_from("\x00\ud800"))
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | text,
    lambda inner: st.lists(inner) | st.dictionaries(text | st.sampled_from(LEGAL), inner),
    max_leaves=5,
)
usages = st.dictionaries(st.sampled_from(["model", "input_tokens", "cost_usd"]), values)
fields = {"thought": text | values, "weights": values, "memory": values, "usage": usages | values}


@given(st.fixed_dictionaries({"action": text}, optional=fields))
def test_any_reply_is_either_refused_or_storable(reply):
    try:
        read = parse_answer(json.dumps(reply).encode(), LEGAL)
        texts = [read.action, read.thought, read.usage and read.usage.model]
        json.dumps([read.weights, read.memory], allow_nan=False)
    except AgentFault as fault:
        texts = [str(fault)]
    assert b"\0" not in "".join(filter(None, texts)).encode()
