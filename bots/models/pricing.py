"""What tokens cost: at the owner's price, or at the one that genai-prices lists."""

from contextlib import suppress

from pokeladder.battle.base.usage import Usage
from pokeladder.bots.models.spec import ModelSpec


def price(spec: ModelSpec, usage: Usage) -> float | None:
    """None is unknown. The first listed price takes a second to load."""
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
        input_tokens=usage.input_tokens, cache_read_tokens=cached, output_tokens=usage.output_tokens
    )
    # The model that answered first, since an alias may have moved.
    for model in filter(None, (usage.model, spec.model)):
        with suppress(LookupError, ValueError):
            name = model.removeprefix("models/")
            return float(
                genai_prices.calc_price(tokens, name, provider_id=spec.preset.prices).total_price
            )
    return None


def is_priced(spec: ModelSpec) -> bool:
    return price(spec, Usage(input_tokens=1, output_tokens=1)) is not None or spec.preset.bills
