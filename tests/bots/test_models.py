"""Model-backed players against a provider that speaks each real one's quirks, over HTTP."""

import hashlib
import json
import time
from dataclasses import replace
from email.utils import formatdate

import pytest

from pokeladder.battle.base.usage import Usage
from pokeladder.battle.play import asking
from pokeladder.battle.play.agent import Busy, Refused, Unreachable
from pokeladder.battle.play.asking import ask
from pokeladder.battle.rules.rules import Rules
from pokeladder.bots.harnesses.checkup import check_model
from pokeladder.bots.harnesses.gates import rank
from pokeladder.bots.harnesses.player import Model
from pokeladder.bots.models.backends import Chat
from pokeladder.bots.models.holds import Hold, OverCap
from pokeladder.bots.models.problem import every_action
from pokeladder.bots.models.spec import SettingError, parse_spec
from pokeladder.bots.remote.checkup import sample_decisions
from tests.support.cast import HANG_UP, Raw, after, in_turn
from tests.support.games import Script, asked, play, set_up
from tests.support.providers import KEY, completion, failure, prompt, sensible

VGC = "gen9vgc2025regi"
# 1,000 tokens in and 100 out, for gpt-4o-mini.
CALL_USD = pytest.approx(0.00021)


@pytest.fixture(scope="module")
async def sample(simulator):
    return (await sample_decisions(simulator, await set_up(simulator, Rules())))[0]


@pytest.fixture
def decide(session, sample, monkeypatch):
    monkeypatch.setattr(asking, "PAUSES_WHEN_BUSY", (0.01, 0.01))

    async def decide(server, deadline_ms=60_000, **settings):
        model = await Model.open(session, server.spec(**settings), KEY)
        return await ask(model.decide, replace(sample, deadline_ms=deadline_ms))

    return decide


@pytest.mark.parametrize(
    ("name", "limit"),
    [("openai", "max_completion_tokens"), ("ollama", "max_tokens"), ("puter", "max_tokens")],
)
async def test_each_provider_is_sent_the_limit_that_it_reads(provider, decide, name, limit):
    server = provider()
    await decide(server, provider=name, max_tokens=77)
    (request,) = server.calls
    assert {key: value for key, value in request.items() if "tokens" in key} == {limit: 77}
    assert ("response_format" in request) == (name == "ollama")
    assert (server.paths, server.requests[0][0]["authorization"]) == (
        ["/v1/chat/completions"],
        f"Bearer {KEY}",
    )


def using(**usage):
    return lambda request: sensible(request, usage=usage)


TOKENS = {"prompt_tokens": 1000, "completion_tokens": 100}
DETAILS = {
    "prompt_tokens_details": {"cached_tokens": 800},
    "completion_tokens_details": {"reasoning_tokens": 60},
}
BYOK = {"is_byok": True, "cost_details": {"upstream_inference_cost": 0.25}}
WRITTEN = {"prompt_tokens_details": {"cached_tokens": 200, "cache_write_tokens": 800}}
PRICES = {"input_price": 2, "output_price": 10, "cached_price": 1}


@pytest.mark.parametrize(
    ("settings", "reply", "tokens", "cost"),
    [
        ({"provider": "openai"}, sensible, 1100, 0.00021),
        ({"provider": "openai"}, using(**TOKENS, **DETAILS), 1100, 0.00015),
        ({"provider": "openai", "model": "an-alias"}, sensible, 1100, 0.00021),
        ({"provider": "openai", **PRICES}, using(**TOKENS, **DETAILS), 1100, 0.0022),
        ({"provider": "openrouter", **PRICES}, using(**TOKENS, cost=0.5), 1100, 0.5),
        ({"provider": "openrouter"}, using(**TOKENS, cost=0.5, **BYOK), 1100, 0.75),
        (
            {"provider": "gemini", "model": "models/gemini-2.5-flash"},
            using(**TOKENS, total_tokens=2000),
            2000,
            0.0028,
        ),
        ({"provider": "ollama"}, sensible, 1100, None),
        ({"provider": "ollama", "input_price": 0, "output_price": 0}, sensible, 1100, 0),
        ({"provider": "puter", **PRICES}, using(prompt_tokens=0, completion_tokens=0), None, None),
        ({"provider": "openai"}, using(prompt_tokens=-5, cost=float("nan")), None, None),
    ],
)
async def test_cost_is_billed_or_priced_or_unknown(provider, decide, settings, reply, tokens, cost):
    usage = (await decide(provider(reply), **settings)).decision.usage
    assert (usage.tokens, usage.cost_usd) == (tokens, pytest.approx(cost))
    assert usage.model == "gpt-4o-mini-2024-07-18"
    assert bool(usage.unreported_usd) == (tokens is None)


@pytest.mark.parametrize(
    ("model", "changes", "cost"),
    [
        # $0.20 a million in, $0.02 cached, $0.25 written and $1.20 out.
        ("gpt-5.6-luna", {"usage": TOKENS | WRITTEN}, 0.000324),
        ("gpt-5.6-luna", {"usage": TOKENS | {"cached_tokens": 1000}}, 0.00014),
        # $1.25 in and $10 out, with no charge for writing.
        (
            "gpt-5",
            {"usage": TOKENS | {"prompt_tokens_details": {"cache_write_tokens": 9999}}},
            0.00225,
        ),
        ("gpt-5", {"service_tier": "default"}, 0.00225),
        ("gpt-5", {"service_tier": "priority"}, 0.0045),
        ("gpt-5", {"service_tier": "flex"}, 0.001125),
        ("gpt-5", {"service_tier": "scale"}, None),
    ],
)
async def test_cache_writes_and_tiers_are_priced(provider, decide, model, changes, cost):
    server = provider(lambda request: sensible(request, model=model, **changes))
    usage = (await decide(server, provider="openai", model=model)).decision.usage
    assert (usage.cost_usd, bool(usage.unreported_usd)) == (pytest.approx(cost), cost is None)


async def test_an_uncounted_call_is_held_at_the_dearest_tier_until_a_reply_names_one(
    provider, session, sample
):
    uncounted = using()
    server = provider(in_turn(uncounted, lambda r: sensible(r, service_tier="flex"), uncounted))
    model = await Model.open(session, server.spec(provider="openai", model="gpt-5"), KEY)
    before, _, later = [(await model.decide(sample)).usage.unreported_usd for _ in range(3)]
    assert before == pytest.approx(4 * later) and before > 2048 * 20e-6


def streamed(request):
    whole = sensible(request)
    text = whole["choices"][0]["message"]["content"]
    chunks = [{"choices": [{"delta": {"content": part}}]} for part in (text[:30], text[30:], None)]
    chunks.append({"model": whole["model"], "choices": [], "usage": whole["usage"]})
    events = [": waiting", *(f"data: {json.dumps(chunk)}" for chunk in chunks), "data: [DONE]"]
    return Raw("\r\n\r\n".join(events).encode())


async def test_a_server_is_told_not_to_stream_and_is_read_if_it_does(provider, decide):
    server = provider(streamed)
    outcome = await decide(server, provider="openai")
    assert [call["stream"] for call in server.calls] == [False]
    assert (outcome.fault, outcome.decision.thought) == (None, "Because.")
    assert outcome.decision.usage.cost_usd == CALL_USD


async def test_a_server_that_wants_other_parameters_gets_them_from_then_on(
    provider, session, sample
):
    def fussy(request):
        if "max_tokens" in request:
            return failure(
                400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead."
            )
        return (
            failure(400, "No response_format")
            if "response_format" in request
            else sensible(request)
        )

    server = provider(fussy)
    model = await Model.open(session, server.spec(max_tokens=77), KEY)
    assert [(await ask(model.decide, sample)).fault for _ in range(2)] == [None, None]
    assert [call.get("max_completion_tokens") for call in server.calls] == [None, 77, 77, 77]


async def test_the_limit_goes_by_the_name_that_the_owner_gives(provider, decide):
    server = provider(failure(400, "Use max_completion_tokens"))
    await decide(server, max_tokens=77, max_tokens_name="max_new_tokens")
    (request,) = server.calls
    assert {key: value for key, value in request.items() if "tokens" in key} == {
        "max_new_tokens": 77
    }


async def test_a_workspace_is_sent_as_a_header_and_is_no_part_of_the_entrant(provider, decide):
    server, workspace = provider(), {"workspace_id": "wrkspc_01Ab"}
    await decide(server, provider="anthropic")
    await decide(server, provider="anthropic", **workspace)
    sent = [headers.get("anthropic-workspace-id") for headers, _ in server.requests]
    assert sent == [None, "wrkspc_01Ab"]
    plain, named = server.spec(provider="anthropic"), server.spec(provider="anthropic", **workspace)
    assert (named.version, named.public_settings) == (plain.version, plain.public_settings)


@pytest.mark.parametrize(
    ("name", "setting", "value"),
    [
        ("anthropic", "workspace_id", "wrkspc_1\r\nhost: elsewhere"),
        ("anthropic", "workspace_id", KEY),
        ("openai", "workspace_id", "wrkspc_1"),
        ("openai", "max_tokens_name", "max_words"),
        ("vllm", "max_tokens_name", "messages"),
    ],
)
def test_a_setting_that_would_do_harm_is_refused(name, setting, value):
    with pytest.raises(SettingError, match=f"^{setting}: "):
        parse_spec({"provider": name, "model": "m", setting: value})


@pytest.mark.parametrize(
    ("first", "told"),
    [
        (completion(None, "length"), "cut off"),
        (completion('{"thought": "Let me', "length"), "cut off"),
        (completion("<think>A1"), "empty"),
        (completion("A1 or A2"), "more than one"),
    ],
)
async def test_an_unusable_reply_is_billed_and_asked_once_more(provider, decide, first, told):
    server = provider(in_turn(first, then=sensible))
    decision = (await decide(server, provider="openai")).decision
    assert (decision.source, decision.usage.tokens, decision.usage.calls) == ("agent", 2200, 2)
    assert decision.usage.cost_usd / 2 == CALL_USD
    assert prompt(server.calls[1]).startswith(prompt(server.calls[0]))
    assert told in prompt(server.calls[1])


async def test_a_prompt_that_is_too_long_is_not_sent_again(provider, decide):
    server = provider(failure(400, "the request exceeds the available context size"))
    outcome = await decide(server, provider="llama.cpp")
    assert (outcome.decision.cause, len(server.calls)) == ("http_error", 1)
    assert "context size" in outcome.fault


async def test_a_server_that_refuses_a_schema_is_asked_without_one(provider, decide):
    server = provider(
        lambda r: (
            failure(400, "response_format is unavailable")
            if "response_format" in r
            else sensible(r)
        )
    )
    assert (await decide(server)).fault is None


async def test_one_deadline_covers_the_call_and_what_it_may_have_cost_is_kept(provider, decide):
    server = provider(after(5, sensible))
    decision = (await decide(server, 400, provider="openai")).decision
    assert (decision.cause, decision.usage.cost_usd, len(server.calls)) == ("timeout", None, 1)
    assert decision.usage.unreported_usd > 2048 * 0.6e-6


def gemini(code, message, **fields):
    return Raw(json.dumps([{"error": {"code": code, "message": message, **fields}}]).encode(), code)


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (failure(401, f"Incorrect API key provided: {KEY[:10]}***{KEY[-4:]}"), "rejected the key"),
        (gemini(400, "Please pass a valid API key"), "rejected the key"),
        (failure(429, "You exceeded your quota", type="insufficient_quota"), "no credit"),
        (failure(402, f"Key {KEY[3:20]} ({KEY[:5]}...{KEY[-4:]}) has no funds"), "no credit"),
        (failure(400, "Your credit balance is too low"), "no credit"),
        ({"error": {"code": 402, "message": "Insufficient credits"}}, "no credit"),
        (gemini(429, "Your project has exceeded its monthly spending cap."), "spending limit"),
        (failure(429, code="organization_usage_limit_exceeded"), "spending limit"),
        (failure(403, "Budget limit exceeded"), "spending limit"),
        (gemini(400, "Enable billing", status="FAILED_PRECONDITION"), "billing, region"),
        (failure(400, "Invalid service_tier argument"), "service tier"),
        (gemini(429, "* Quota exceeded for metric: a/free_tier, limit: 0, model: x"), "quota"),
        (failure(429, "Request too large for gpt-4o-mini on tokens per min"), "even one call"),
        (failure(400, "anthropic-workspace-id is required"), "Set workspace_id"),
        (gemini(404, "models/x is not found"), "no model 'gpt-4o-mini'"),
        (failure(400, "gpt-4o-mini is not a valid model ID"), "no model 'gpt-4o-mini'"),
        (Raw(status=307, headers={"location": "/elsewhere"}), "Redirects are not followed"),
    ],
)
async def test_what_the_owner_must_mend_stops_the_game_and_says_why(provider, decide, reply, told):
    server = provider(reply, hosted_as="openai")
    with pytest.raises(Refused, match=told) as refusal:
        await decide(server, provider="openai")
    assert len(server.calls) == 1
    assert KEY[-4:] not in str(refusal.value) and KEY[8:14] not in str(refusal.value)


@pytest.mark.parametrize(
    "reply",
    [
        failure(429, "Rate limit reached"),
        gemini(429, "You exceeded your current quota, please check your plan and billing"),
        gemini(429, "* Quota exceeded for metric: a/free_tier, limit: 20, model: x"),
        failure(529, "Overloaded"),
        failure(409, "Conflict"),
        failure(500, "CUDA out of memory"),
        Raw(b"<html>Bad gateway</html>", 502),
        {"error": {"code": 502, "message": "The upstream failed"}},
        {"choices": [{"finish_reason": "error", "message": {"content": "A2"}}]},
        failure(400, "Try later", code="upstream_provider_unavailable"),
        HANG_UP,
    ],
)
async def test_a_known_providers_outage_is_retried_and_is_no_fault(provider, decide, reply):
    server = provider(in_turn(reply, reply, then=sensible), hosted_as="openai")
    outcome = await decide(server, provider="openai")
    assert (outcome.decision.source, outcome.fault, outcome.decision.usage.cost_usd) == (
        "agent",
        None,
        CALL_USD,
    )
    assert bool(outcome.decision.usage.unreported_usd) == (reply is HANG_UP)
    server.decide = reply
    with pytest.raises(Busy):
        await decide(server, provider="openai")


async def test_retry_after_is_honoured_off_the_clock(provider, decide):
    server = provider(
        in_turn(failure(429, headers={"Retry-After": "1"}), then=sensible), hosted_as="openai"
    )
    started = time.monotonic()
    decision = (await decide(server, provider="openai")).decision
    assert time.monotonic() - started - decision.latency_ms / 1000 >= 1

    server.decide = failure(
        503, headers={"Retry-After": formatdate(time.time() + 600, usegmt=True)}
    )
    with pytest.raises(Busy) as busy:
        await decide(server, provider="openai")
    assert (busy.value.retry_after, len(server.calls)) == (pytest.approx(600, abs=60), 3)


async def test_an_owners_own_server_is_treated_as_an_endpoint(provider, decide):
    server = provider(Raw(status=503))
    assert (await decide(server)).decision.cause == "http_error"
    server.hello = Raw(status=503)
    with pytest.raises(Unreachable) as error:
        await decide(server)
    assert not isinstance(error.value, Busy)


async def test_geminis_delay_is_read_from_its_body(provider, decide):
    details = [
        {"@type": "google.rpc.Help"},
        {"@type": "google.rpc.RetryInfo", "retryDelay": "90.5s"},
    ]
    server = provider(gemini(429, "Slow down", details=details), hosted_as="gemini")
    with pytest.raises(Busy) as busy:
        await decide(server, provider="gemini")
    assert (busy.value.retry_after, len(server.calls)) == (90.5, 1)


async def test_a_known_providers_empty_200_is_its_outage_and_may_be_billed(provider, decide):
    server = provider(in_turn(Raw(b"\n  \n"), then=sensible), hosted_as="openai")
    outcome = await decide(server, provider="openai")
    assert outcome.fault is None and outcome.decision.usage.unreported_usd


NGROK_IS_DOWN = Raw(b"The endpoint is offline.", 404, {"Ngrok-Error-Code": "ERR_NGROK_3200"})


@pytest.mark.parametrize(
    ("reply", "models", "kind", "told"),
    [
        (Raw(status=530), Raw(status=530), Unreachable, "tunnel is down: it answered HTTP 530"),
        (NGROK_IS_DOWN, NGROK_IS_DOWN, Unreachable, "tunnel is down: it answered HTTP 404"),
        (Raw(b"404 page not found", 404), Raw(status=404), Refused, "base URL is wrong"),
        (Raw(b'{"detail": "Not Found"}', 404), None, Refused, "base URL is wrong"),
        (failure(404, "model 'gpt-4o-mini' not found"), None, Refused, "no model"),
        (failure(500, "model requires more system memory (9 GiB)"), None, Refused, "memory"),
        (failure(500, "llama runner process has terminated"), None, Refused, "cannot run"),
    ],
)
async def test_an_owners_server_that_cannot_answer_is_waited_for_on_the_owners_time(
    provider, decide, reply, models, kind, told
):
    server = provider(reply)
    server.hello = models or {}
    with pytest.raises(Unreachable, match=told) as error:
        await decide(server, provider="ollama")
    assert type(error.value) is kind


async def test_an_echoed_key_reaches_no_log(provider, decide):
    server = provider(
        completion(json.dumps({"action": "A1", "thought": KEY, "notes": KEY}), model=KEY)
    )
    assert KEY[8:16] not in repr(await decide(server))


async def test_a_doubles_game_is_asked_slot_by_slot_with_notes(simulator, session, provider):
    server = provider()
    model = await Model.open(session, server.spec(), "")
    log = await play(simulator, model.player("m", None), "max-damage", format=VGC, turn_cap=5)
    assert [d.source for d in asked(log)] == ["agent"] * len(server.calls)
    assert asked(log)[0].action == "team 1234" and asked(log)[0].thought == "Because."
    preview, first, second = map(prompt, server.calls[:3])
    assert preview.count("\nP6: ") == 1 and '"pick4"' in preview
    assert "\nA1: " in first and "\nB1: " in first and len(first.splitlines()) < 130
    assert "Your notes: Seen at Turn 1" in second
    assert len({json.dumps(call["messages"][0]) for call in server.calls}) == 1


async def test_the_options_give_every_legal_action_and_version_1_of_the_prompt_stands(simulator):
    """If the digest changes, the harness needs a new version, unless an error was corrected."""
    digest, spec = hashlib.sha256(), parse_spec({"provider": "ollama", "model": "m"})
    for format_id in ("gen9randombattle", VGC):
        script = Script()
        await play(simulator, script, "max-damage", format=format_id, turn_cap=12)
        for seen in script.seen:
            problem = every_action(seen)
            assert sorted(problem.legal.values()) == sorted(action.id for action in seen.actions)
            digest.update(json.dumps(Chat(spec).request(problem)).encode())
    assert digest.hexdigest()[:16] == "f62ed2718c655e9d"


async def test_a_decision_model_plays_the_likeliest_legal_action(simulator, session, provider):
    def weigh(request):
        """Sure of each question's last option, though no Pokémon can be picked twice."""
        answers = {}
        for key, question in request["questions"].items():
            chances = {
                a: 2**n / 2 ** len(question["criteria"]) for n, a in enumerate(question["criteria"])
            }
            answers[key] = {"type": "choice", "probabilities": chances}
        return {
            "model": "jev-1.13.0",
            "answers": answers,
            "usage": {"input_tokens": 1000, "output_tokens": 9},
        }

    server = provider(weigh)
    model = await Model.open(session, server.spec(provider="typesafe", model="jev-latest"), KEY)
    log = await play(simulator, model.player("m", None), "max-damage", format=VGC, turn_cap=3)
    assert {decision.source for decision in asked(log)} == {"agent"}
    assert sorted(asked(log)[0].action[5:]) == list("3456")
    move = asked(log)[1]
    assert move.weights[move.action] == max(move.weights.values())
    assert move.usage == Usage("jev-1.13.0", 1000, 9, cost_usd=pytest.approx(0.000042), calls=1)
    assert set(server.paths) == {"/v1/systemone"} and "Team preview" in server.calls[0]["state"]


@pytest.mark.parametrize("gate", ["gap", "calibrated"])
async def test_hybrid_asks_only_when_its_gate_does_and_from_a_shortlist(
    simulator, session, provider, gate
):
    server, rankings = provider(), []
    model = await Model.open(
        session, server.spec(provider="openai", harness="hybrid", gate=gate), KEY
    )

    async def watched(observation):
        rankings.append(rank(observation))
        return await model.decide(observation)

    log = await play(simulator, replace(model.player("m", None), agent=watched), "minimax")
    threshold = model.spec.gate_threshold
    unsure = [
        len(r.shortlist) > 1
        and (r.gap < threshold or r.loaded if gate == "gap" else r.chance_of_best() < threshold)
        for r in rankings
    ]
    assert [(d.usage.calls, d.usage.cost_usd > 0) for d in asked(log)] == [(u, u) for u in unsure]
    assert 0 < len(server.calls) == sum(unsure) < len(unsure)
    assert [d.action for d in asked(log)] == [r.shortlist[0].id for r in rankings]
    assert not any("\nA5: " in prompt(call) for call in server.calls)


@pytest.mark.parametrize(
    ("reply", "verdicts", "told"),
    [
        (using(prompt_tokens=100), ["ok", "warning"], "cutting prompts short"),
        (completion(None, "length"), ["warning", "ok"], "Raise max_tokens"),
        (Raw(b"<html>"), ["failed"], "not a chat completion"),
        (failure(400, "Unsupported value: 'temperature'"), ["failed"], "temperature"),
    ],
)
async def test_the_checkup_is_one_call_and_says_what_to_mend(
    simulator, session, provider, reply, verdicts, told
):
    server = provider(reply)
    model = await Model.open(session, server.spec(provider="ollama", **PRICES), "")
    checkup = await check_model(simulator, model, await set_up(simulator, Rules()))
    assert ([finding.verdict for finding in checkup.findings], len(server.calls)) == (verdicts, 1)
    assert told in str(checkup.findings)


A_CENT_A_CALL = {"provider": "openai", "input_price": 0, "output_price": 100, "max_tokens": 100}


async def test_an_outage_that_uses_up_a_decisions_money_is_still_an_outage(provider, decide):
    server = provider(lambda _: Raw(b"{"), hosted_as="openai")
    with Hold(0.02).in_force(), pytest.raises(Busy) as busy:
        await decide(server, **A_CENT_A_CALL)
    with Hold(0).in_force(), pytest.raises(OverCap):
        await decide(server, **A_CENT_A_CALL)
    assert (len(server.calls), busy.value.usage.dollars_at_most) == (2, pytest.approx(0.02))


async def test_a_checkup_counts_the_calls_that_broke_off(simulator, session, provider, monkeypatch):
    monkeypatch.setattr(asking, "PAUSES_WHEN_BUSY", (0.01, 0.01))
    server = provider(in_turn(*[lambda _: Raw(b"{")] * 2, then=sensible), hosted_as="openai")
    model = await Model.open(session, server.spec(**A_CENT_A_CALL), KEY)
    checkup = await check_model(simulator, model, await set_up(simulator, Rules()))
    assert (checkup.passed, checkup.cost_usd) == (True, pytest.approx(0.03))
