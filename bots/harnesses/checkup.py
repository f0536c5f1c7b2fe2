"""Tries a model with one call, before any game."""

from pokeladder.battle.base.usage import Usage
from pokeladder.battle.play.agent import AgentFault, Unreachable
from pokeladder.battle.play.asking import despite_outages
from pokeladder.battle.rules.setup import Setup
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.bots.harnesses.player import Model
from pokeladder.bots.models.problem import every_action
from pokeladder.bots.remote.checkup import Checkup, Finding, sample_decisions

# No tokenizer packs our prompts half as tightly as this.
MOST_CHARACTERS_A_TOKEN = 6
NO_PRICE = (
    "Its price is not known, so the leaderboard will show its cost as unknown, and it will play "
    "past placement only within a game cap. Give input and output prices, with 0 if it is free."
)


async def check_model(simulator: Simulator, model: Model, setup: Setup) -> Checkup:
    sample = next(s for s in await sample_decisions(simulator, setup) if s.phase == "move")
    problem = every_action(sample)
    try:
        answer = await despite_outages(lambda _: model.choose(problem, sample.deadline_ms / 1000))
        finding, usage = (
            Finding("call", "ok", f"Chose {answer.action!r}."),
            answer.usage,
        )
    except Unreachable as error:
        finding, usage = Finding("call", "failed", str(error)), error.usage
    except AgentFault as fault:
        usage = fault.usage
        # A poor answer is the model's to give. In a game it would be asked once more.
        answered = (
            fault.cause in ("malformed", "illegal") and usage and (usage.model or usage.tokens)
        )
        advice = " Raise max_tokens." * ("cut off" in str(fault))
        finding = Finding("call", "warning" if answered else "failed", f"{fault}{advice}")
    usage, findings = usage or Usage(), [finding]
    if finding.verdict != "failed":
        findings += _usage_findings(model, usage, len(sample.text))
    return Checkup(findings, model.spec.version, usage.dollars_at_most)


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
