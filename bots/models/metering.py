"""What one call consumed."""

import json
from dataclasses import replace
from typing import Any

from pokeladder.battle.base.usage import Usage
from pokeladder.bots.models.pricing import most_cost, price
from pokeladder.bots.models.provider import at
from pokeladder.bots.models.spec import ModelSpec
from pokeladder.bots.remote.protocol import MOST_DOLLARS_A_CALL, MOST_TOKENS_A_CALL

# Our prompts run to about 3 characters a token.
CHARACTERS_A_TOKEN = 3


def read_usage(spec: ModelSpec, reply: dict[str, Any], model: str | None) -> Usage:
    """What is missing or absurd is unknown."""

    def amount(*path: str, most: float = MOST_TOKENS_A_CALL) -> float | None:
        value = at(reply, "usage", *path)
        return value if type(value) in (int, float) and 0 <= value <= most else None

    usage = Usage(model, calls=1)
    # No prompt has 0 tokens: that is how Puter says that it does not know.
    if prompt := int(amount("prompt_tokens") or amount("input_tokens") or 0):
        counts = [amount(name) for name in ("completion_tokens", "output_tokens", "total_tokens")]
        written = int(counts[0] or counts[1] or 0)
        # Gemini counts thinking in the total alone.
        unlisted = max(int(amount("total_tokens") or 0) - prompt - written, 0)
        reasoning = amount("completion_tokens_details", "reasoning_tokens") or unlisted
        cached = amount("prompt_tokens_details", "cached_tokens")
        if cached is None:
            # As Moonshot and DeepSeek name it.
            cached = amount("cached_tokens") or amount("prompt_cache_hit_tokens")
        usage = replace(
            usage,
            input_tokens=prompt,
            output_tokens=None if counts == [None] * 3 else written + unlisted,
            cached_tokens=None if cached is None else min(int(cached), prompt),
            reasoning_tokens=int(reasoning) or None,
        )
    billed = amount("cost", most=MOST_DOLLARS_A_CALL)
    if billed is None:
        writes = int(amount("prompt_tokens_details", "cache_write_tokens") or 0)
        return replace(usage, cost_usd=price(spec, usage, writes, read_tier(reply)))
    if at(reply, "usage", "is_byok") is True:
        # With the owner's own upstream key, OpenRouter's figure is only its fee.
        billed += amount("cost_details", "upstream_inference_cost", most=MOST_DOLLARS_A_CALL) or 0
    return replace(usage, cost_usd=billed)


def read_tier(reply: dict[str, Any]) -> str:
    tier = reply.get("service_tier")
    return tier if tier and isinstance(tier, str) else "default"


def unreported(
    spec: ModelSpec, request: dict[str, Any], usage: Usage, dearest: float, tier: str
) -> Usage:
    """A call that may have been billed without saying so is held against a cap at its most."""
    if usage.cost_usd is not None:
        return usage
    prompt = len(json.dumps(request, ensure_ascii=False)) // CHARACTERS_A_TOKEN
    return replace(usage, unreported_usd=most_cost(spec, prompt, tier) or dearest or None)
