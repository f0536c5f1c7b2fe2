"""What has been bought toward one decision, kept in case the decision is cut off."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pokeladder.battle.base.usage import Usage, add_usage


@dataclass(slots=True)
class PartialAnswer:
    # By a harness's stage, as JSON.
    replies: dict[str, Any] = field(default_factory=dict)
    usage: Usage | None = None
    # It must return at once: a slow database is not on the agent's clock.
    on_change: Callable[[], object] = lambda: None

    def keep(self, stage: str, reply: object, usage: Usage | None) -> None:
        self.replies[stage] = reply
        self.has_cost(add_usage(self.usage, usage))

    def has_cost(self, in_all: Usage | None) -> None:
        self.usage = in_all
        self.on_change()
