"""What answers consume, in tokens and dollars."""

from dataclasses import dataclass
from typing import TypeVar

Amount = TypeVar("Amount", int, float)


@dataclass(frozen=True, slots=True)
class Usage:
    """What an answer consumed. None is unknown, which is not zero."""

    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost_usd: float | None = None
    # Set when we call the model ourselves: how often, and the most that any calls which reported
    # no cost can have been billed.
    calls: int | None = None
    unreported_usd: float | None = None

    @property
    def dollars_at_most(self) -> float:
        """What counts against a cap."""
        return (self.cost_usd or 0) + (self.unreported_usd or 0)

    @property
    def tokens(self) -> int | None:
        # Cached and reasoning tokens are parts of these two.
        return _add(self.input_tokens, self.output_tokens)


def add_usage(one: Usage | None, other: Usage | None) -> Usage | None:
    if one is None or other is None:
        return one or other
    return Usage(
        other.model or one.model,
        _add(one.input_tokens, other.input_tokens),
        _add(one.output_tokens, other.output_tokens),
        _add(one.cached_tokens, other.cached_tokens),
        _add(one.reasoning_tokens, other.reasoning_tokens),
        _add(one.cost_usd, other.cost_usd),
        _add(one.calls, other.calls),
        _add(one.unreported_usd, other.unreported_usd),
    )


def _add(one: Amount | None, other: Amount | None) -> Amount | None:
    return None if one is None and other is None else (one or 0) + (other or 0)
