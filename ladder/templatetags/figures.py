"""Numbers as the pages show them. Each gives a dash for None."""

import json
from collections.abc import Callable
from datetime import datetime
from functools import wraps

from django import template
from django.db.models import F

from pokeladder.battle.view.narration import PLAIN_NAMES
from pokeladder.bots.reference import RUNGS
from pokeladder.ladder.models import Agent

register = template.Library()

CAUSES = {
    "timeout": "for no answer in time",
    "malformed": "for an unreadable answer",
    "illegal": "for an illegal action",
    "http_error": "for an HTTP error",
}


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
def share(part: float) -> str:
    return "<1%" if 0 < part < 0.01 else ">99%" if 0.99 < part < 1 else f"{part:.0%}"


@figure
def chance(probability: float) -> str:
    """Never certain, though a float may round to it."""
    return share(min(max(probability, 0.001), 0.999))


@register.filter
def shade(win_rate: float | None) -> int:
    """From 0 to 6, with 3 for even or unplayed."""
    return 3 if win_rate is None else round(6 * win_rate)


@register.filter
def plain(name: str) -> str:
    return PLAIN_NAMES.get(name, name)


@register.filter
def words(name: str) -> str:
    return name.replace("_", " ").replace("-", " ")


@register.filter
def cause(name: str) -> str:
    return CAUSES.get(name, name)


@register.filter
def as_json(value: object) -> str:
    return json.dumps(value)


@register.filter
def roughly(amount: float) -> float:
    return float(f"{amount:.2g}")


@figure
def dollars(cost: float) -> str:
    if 0 < cost < 0.0001:
        return "<$0.0001"
    return f"${cost:,.4f}" if 0 < cost < 1 and round(cost, 4) != round(cost, 2) else f"${cost:,.2f}"


@register.filter
def spent_by(spent: float, agent: Agent) -> str:
    """What an agent has spent, marked as a bound if some of its decisions reported no cost."""
    unpriced = agent.entrants.filter(priced_decisions__lt=F("decisions"))
    backends = [] if agent.bot else list(unpriced.values_list("backend", flat=True))
    if not backends:
        return dollars(spent)
    if not spent and not agent.entrants.filter(priced_decisions__gt=0).exists():
        return "an unknown amount"
    # A call of our own that reports no cost is counted at the most that it can have cost.
    return f"{'≤' if spent and all(backends) else '≥'} {dollars(spent)}"


@figure
def whole(count: float) -> str:
    return f"{count:,.0f}"


@figure
def span(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    parts = zip((*divmod(minutes, 60), rest), ("h", "min", "s"), strict=True)
    return " ".join(f"{count}\N{NO-BREAK SPACE}{unit}" for count, unit in parts if count) or "0 s"


@register.filter
def moment(time: datetime) -> str:
    return f"{time:%H:%M{':%S' * bool(time.second)}} UTC on {time.day} {time:%B %Y}"


@figure
def duration(milliseconds: float) -> str:
    if milliseconds < 0.1:
        return "<0.1 ms"
    if milliseconds < 1000:
        return f"{milliseconds:.{1 if milliseconds < 10 else 0}f} ms"
    return f"{milliseconds / 1000:.1f} s"


@register.filter
def manual_heading(bot: str) -> str:
    return "the-rungs" if bot in RUNGS else bot
