"""Has a model write a team, and gives it the validator's objections until the team is legal."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.usage import Usage
from pokeladder.battle.play.agent import AgentFault, Refused, Unreachable
from pokeladder.battle.rules.formats import Format
from pokeladder.battle.rules.own_teams import judge_one
from pokeladder.battle.rules.teams import MOST_PROBLEMS_SHOWN, Verdict
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.bots.models.metering import read_usage
from pokeladder.bots.models.provider import Provider, Rejected, at, read_document
from pokeladder.bots.models.reading import without_thinking
from pokeladder.bots.models.spec import ModelSpec

MOST_DRAFTS = 8
CALL_SECONDS = 600
TRIES_A_CALL = 4
LONGEST_PAUSE_SECONDS = 60
CUT_OFF = "The reply was cut off at its token limit. Write the team and nothing else."
TASK = """Build the strongest team that you can for Pokémon Showdown's format {name} ({game_type}).
It has six Pokémon, and obeys that format's bans and clauses.
Reply with the team alone, in one code block, with a blank line between Pokémon. Write each as
below, and leave out whatever the format does not have:

Species @ Item
Ability: Ability
Tera Type: Type
EVs: 252 Atk / 4 SpD / 252 Spe
Jolly Nature
- Move
- Move
- Move
- Move"""
OBJECTIONS = "Showdown's validator refuses that team:\n{}\nMend it, and write the whole team again."


@dataclass(frozen=True, slots=True)
class Draft:
    verdict: Verdict
    usage: Usage


async def drafts(
    simulator: Simulator, provider: Provider, spec: ModelSpec, format_: Format
) -> AsyncIterator[Draft]:
    """Ends with the first that is legal, or when the model has had all of its tries."""
    messages = [_said("user", TASK.format(name=format_.name, game_type=format_.game_type))]
    for _ in range(MOST_DRAFTS):
        reply = await _complete(provider, spec, messages)
        content = at(reply, "choices", 0, "message", "content")
        if isinstance(content, list):
            content = "".join(t for part in content if isinstance(t := at(part, "text"), str))
        team = _team_in(without_thinking(content if isinstance(content, str) else ""))
        if at(reply, "choices", 0, "finish_reason") == "length":
            verdict = Verdict("", "", [], [CUT_OFF])
        else:
            verdict = await judge_one(simulator, format_.id, team)
        yield Draft(verdict, read_usage(spec, reply, None))
        if not verdict.problems:
            return
        objections = OBJECTIONS.format("\n".join(verdict.problems[:MOST_PROBLEMS_SHOWN]))
        # Every draft stays in view, or the model would go back to what was refused before.
        messages += [_said("assistant", team or "(no team)"), _said("user", objections)]


def _said(role: str, content: str) -> dict[str, str]:
    return {"role": role, "content": content}


def _team_in(reply: str) -> str:
    """Without the remarks that a model puts around it."""
    if blocks := re.findall(r"```[^\n]*\n(.*?)```", reply, re.DOTALL):
        # A team may be written twice, or as one block for each Pokémon.
        whole = [block for block in blocks if re.search(r"\n\s*\n", block.strip())]
        return str(whole[-1] if whole else "\n".join(blocks)).strip()
    sets = [part for part in re.split(r"\n\s*\n", reply) if re.search(r"\n\s*-", part)]
    return ("\n\n".join(sets) or reply).strip()


async def _complete(
    provider: Provider, spec: ModelSpec, messages: list[dict[str, str]]
) -> dict[str, Any]:
    problem = ""
    for tries in range(1, TRIES_A_CALL + 1):
        request = {
            "model": spec.model,
            "messages": messages,
            spec.max_tokens_name or spec.preset.limit_field: spec.max_tokens,
            "temperature": spec.temperature,
            "reasoning_effort": spec.reasoning_effort,
        }
        stated = {name: value for name, value in request.items() if value is not None}
        due = time.monotonic() + CALL_SECONDS
        try:
            async with asyncio.timeout(CALL_SECONDS):
                reply = await provider.post("/chat/completions", stated, CALL_SECONDS)
                await provider.require_success(reply, document := read_document(reply), due)
            if not isinstance(at(document, "choices", 0, "message"), dict):
                raise UserError("The reply is not a chat completion. Check the base URL.")
            return document
        except TimeoutError:
            raise UserError(f"The model did not answer within {CALL_SECONDS} s.") from None
        except (AgentFault, Unreachable) as error:
            problem = str(error)
            if isinstance(error, Rejected) and "max_tokens_name" in error.instead:
                spec = spec.model_copy(update=error.instead)
            elif isinstance(error, AgentFault | Refused) or tries == TRIES_A_CALL:
                break
            else:
                await asyncio.sleep(min(error.retry_after or tries, LONGEST_PAUSE_SECONDS))
    raise UserError(problem)
