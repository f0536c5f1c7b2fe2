"""What answers consume, in tokens and dollars."""

import re
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from typing import Self, TypeVar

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


@dataclass(frozen=True, slots=True)
class Known:
    """An amount, and the share of the decisions that it covers. Below 1, it is a lower bound."""

    amount: float | None = None
    coverage: float | None = None

    def per(self, games: int) -> float | None:
        return None if self.amount is None or not games else self.amount / games

    def shown(self, pattern: str) -> str:
        if self.amount is None:
            return "unknown"
        return "at least " * (self.coverage != 1) + pattern.format(self.amount)


@dataclass(frozen=True, slots=True)
class UsageTotal:
    """What some decisions consumed, and for how many of them that is known."""

    decisions: int = 0
    cost_usd: float = 0
    priced_decisions: int = 0
    tokens: int = 0
    counted_decisions: int = 0
    dollars_at_most: float = 0

    @classmethod
    def of(cls, each: Iterable[Usage | None]) -> Self:
        """From one usage for each decision, with None where it came with none."""
        usages = [usage or _UNKNOWN for usage in each]
        return cls(
            len(usages),
            sum(usage.cost_usd or 0 for usage in usages),
            sum(usage.cost_usd is not None and not usage.unreported_usd for usage in usages),
            sum(usage.tokens or 0 for usage in usages),
            sum(usage.tokens is not None for usage in usages),
            sum(usage.dollars_at_most for usage in usages),
        )

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    @property
    def cost(self) -> Known:
        # With every call's cost only in part, there is still a lower bound.
        is_known = self.priced_decisions or self.cost_usd
        return Known(self.cost_usd, self._share(self.priced_decisions)) if is_known else Known()

    @property
    def token_count(self) -> Known:
        counted = self.counted_decisions
        return Known(self.tokens, self._share(counted)) if counted else Known()

    def _share(self, decisions: int) -> float:
        return decisions / max(self.decisions, 1)


_UNKNOWN = Usage()


def without_folders(model: str | None) -> str | None:
    """A local server may name its model by the file's path. `org/model` is no path."""
    return model and re.sub(r"^(?:[A-Za-z]:|~|\.\.?)?[/\\](?:.*[/\\])?", "", model)
