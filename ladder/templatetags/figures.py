"""Numbers as the pages show them. Each gives a dash for None."""

from collections.abc import Callable
from functools import wraps

from django import template

register = template.Library()


def figure(show: Callable[[float], str]) -> Callable[[float | None], str]:
    @wraps(show)
    def shown(value: float | None) -> str:
        return "\N{EN DASH}" if value is None else show(value)

    register.filter(show.__name__, shown)
    return shown


@figure
def points(rating: float) -> str:
    return f"{rating:.0f}"


@figure
def percent(share: float) -> str:
    # Rounding must not turn "rarely" into "never", nor "nearly always" into "always".
    return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


@figure
def dollars(cost: float) -> str:
    if 0 < cost < 0.0001:
        return "<$0.0001"
    return f"${cost:,.4f}" if 0 < cost < 1 else f"${cost:,.2f}"


@figure
def whole(count: float) -> str:
    return f"{count:,.0f}"


@figure
def duration(milliseconds: float) -> str:
    if milliseconds < 0.1:
        return "<0.1 ms"
    if milliseconds < 1000:
        return f"{milliseconds:.{1 if milliseconds < 10 else 0}f} ms"
    return f"{milliseconds / 1000:.1f} s"
