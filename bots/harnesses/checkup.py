"""Tries a model with one call, before any game."""

import asyncio
import json

import aiohttp

from pokeladder.battle.base.usage import Usage
from pokeladder.battle.play.agent import AgentFault, Answer, Refused, Unreachable
from pokeladder.battle.play.asking import despite_outages
from pokeladder.battle.rules.setup import Setup
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.bots.harnesses.player import Model
from pokeladder.bots.models.backends import backend
from pokeladder.bots.models.problem import every_action
from pokeladder.bots.models.provider import GREETING_SECONDS, LONGEST_REPLY_BYTES
from pokeladder.bots.models.spec import ModelSpec
from pokeladder.bots.remote.checkup import Checkup, Finding, sample_decisions
from pokeladder.bots.remote.outbound import exchange

KEY_WANTED = (401, 403)
# No tokenizer packs our prompts half as tightly as this.
MOST_CHARACTERS_A_TOKEN = 6
NO_PRICE = (
    "Its price is not known, so the leaderboard will show its cost as unknown, and it will play "
    "past 40 games only within a game cap. Give input and output prices, with 0 if it is free."
)


async def check_model(simulator: Simulator, model: Model, setup: Setup) -> Checkup:
    sample = next(s for s in await sample_decisions(simulator, setup) if s.phase == "move")
    problem, was_away = every_action(sample), False
    # What the calls before the last may have been billed.
    earlier_usd = 0.0

    async def call(failed: Usage | None) -> Answer:
        nonlocal earlier_usd
        earlier_usd += failed.dollars_at_most if failed else 0
        return await model.choose(problem, sample.deadline_ms / 1000)

    try:
        answer = await despite_outages(call)
        finding, usage = Finding("call", "ok", f"Chose {answer.action!r}."), answer.usage
    except Unreachable as error:
        is_refusal = isinstance(error, Refused)
        # A call that broke off may have been billed, and so is not made again unasked.
        may_be_billed = earlier_usd or (error.usage and error.usage.dollars_at_most)
        was_away = not is_refusal and not may_be_billed
        advice = _about_the_address(model.spec) * (not is_refusal or "base URL" in str(error))
        finding, usage = Finding("call", "failed", f"{error}{advice}"), error.usage
    except AgentFault as fault:
        usage = fault.usage
        # A poor answer is the model's to give. In a game it would be asked once more.
        answered = (
            fault.cause in ("malformed", "illegal") and usage and (usage.model or usage.tokens)
        )
        advice = " Raise max_tokens." * ("cut off" in str(fault))
        if not answered and fault.cause != "timeout":
            advice += _about_the_address(model.spec)
        finding = Finding("call", "warning" if answered else "failed", f"{fault}{advice}")
    usage, findings = usage or Usage(), [finding]
    if finding.verdict != "failed":
        findings += _usage_findings(model, usage, len(sample.text))
    return Checkup(findings, model.spec.version, earlier_usd + usage.dollars_at_most, was_away)


def _about_the_address(spec: ModelSpec) -> str:
    if spec.is_hosted:
        return ""
    return f" Check the base URL: the call went to {spec.base_url}{backend(spec).path}."


def _usage_findings(model: Model, usage: Usage, characters: int) -> list[Finding]:
    warnings = []
    if usage.input_tokens is None:
        warnings.append("The reply did not count its tokens.")
    elif usage.input_tokens < characters / MOST_CHARACTERS_A_TOKEN:
        warnings.append(
            f"The server counted only {usage.input_tokens} tokens for {characters} characters. "
            "It may be cutting prompts short, as Ollama does in silence: raise its context length."
        )
    if usage.cost_usd is None and not model.priced:
        warnings.append(NO_PRICE)
    if warnings:
        return [Finding("usage", "warning", warning) for warning in warnings]
    cost = "" if usage.cost_usd is None else f", for ${usage.cost_usd:.5f}"
    used = f"{usage.input_tokens} tokens in and {usage.output_tokens} out{cost}."
    return [Finding("usage", "ok", used)]


async def require_a_locked_server(session: aiohttp.ClientSession, spec: ModelSpec) -> None:
    """Its proof of ownership: a call with no key is turned away. With no prompt, that is free."""
    url, body = spec.base_url + backend(spec).path, json.dumps({"model": spec.model}).encode()
    try:
        async with asyncio.timeout(GREETING_SECONDS):
            reply = await exchange(session, url, {}, body, GREETING_SECONDS, LONGEST_REPLY_BYTES)
    except TimeoutError:
        raise Unreachable(f"No answer came within {GREETING_SECONDS:.3g} s.") from None
    except AgentFault as fault:
        raise Unreachable(str(fault)) from None
    if reply.status not in KEY_WANTED:
        raise Refused(
            f"A call with no key got HTTP {reply.status}, not 401 or 403, so nothing shows that "
            "this server is yours to use. Make it require a key, and enter that key here."
        )
