"""What tokens cost: at the owner's price, or at the one that genai-prices lists."""

from contextlib import suppress

from pokeladder.battle.base.usage import Usage
from pokeladder.bots.models.spec import ModelSpec

STANDARD_TIERS = ("default", "standard", "auto")


def price(
    spec: ModelSpec, usage: Usage, cache_writes: int = 0, tier: str = "default"
) -> float | None:
    """None is unknown. The first listed price takes a second to load.

    `cache_writes` are a part of the input tokens. An owner's price covers them and every tier.
    """
    if spec.input_price == spec.output_price == 0 and not spec.cached_price:
        return 0.0
    if usage.input_tokens is None or usage.output_tokens is None:
        return None
    cached = usage.cached_tokens or 0
    if spec.input_price is not None and spec.output_price is not None:
        cached_price = spec.input_price if spec.cached_price is None else spec.cached_price
        fresh = (usage.input_tokens - cached) * spec.input_price
        return (fresh + cached * cached_price + usage.output_tokens * spec.output_price) / 1e6
    if not spec.preset.prices:
        return None

    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        cache_read_tokens=cached,
        cache_write_tokens=min(cache_writes, usage.input_tokens - cached),
        output_tokens=usage.output_tokens,
    )
    context = {"service_tier": tier}
    # The model that answered first, since an alias may have moved.
    for model in filter(None, (usage.model, spec.model)):
        with suppress(LookupError, ValueError):
            listed = genai_prices.calc_price(
                tokens,
                model.removeprefix("models/"),
                provider_id=spec.preset.prices,
                price_context=context,
            )
            # For a tier that it does not list, it gives the standard price without a word.
            variants = listed.model.price_variants or ()
            if tier in STANDARD_TIERS or any(variant.when == context for variant in variants):
                return float(listed.total_price)
    return None


def most_cost(spec: ModelSpec, prompt_tokens: int, tier: str) -> float | None:
    """Of a call that writes all of its prompt to the cache, and uses all of `max_tokens`."""
    most = Usage(input_tokens=prompt_tokens, output_tokens=spec.max_tokens)
    return price(spec, most, prompt_tokens, tier) or price(spec, most, prompt_tokens)


def is_priced(spec: ModelSpec) -> bool:
    return price(spec, Usage(input_tokens=1, output_tokens=1)) is not None or spec.preset.bills
