"""Counts a decision's cost against a cap once, in however many parts it is recorded."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from pokeladder.battle.play.asking import Outcome
from pokeladder.battle.play.journal import Journal


@dataclass(slots=True, eq=False)
class Tab:
    """For the database's thread. What a failed write leaves uncounted, the next one counts."""

    counted: float

    def owed(self, outcome: Outcome) -> float:
        """An outcome's usage includes that of the parts before it."""
        return max(_cost(outcome) - self.counted, 0)

    def settle(self, outcome: Outcome, count: Callable[[float], None]) -> None:
        if dollars := self.owed(outcome):
            count(dollars)
            self.counted += dollars


class BilledJournal(Journal, ABC):
    def __init__(self, outcomes: dict[tuple[str, int], Outcome] | None = None) -> None:
        super().__init__(outcomes)
        self._tabs: dict[tuple[str, int], Tab] = {}

    async def record(self, side: str, number: int, outcome: Outcome) -> None:
        # A part that an earlier attempt stored was counted then.
        tab = self._tabs.setdefault((side, number), Tab(_cost(self.recall(side, number))))
        await super().record(side, number, outcome)
        await self._write(side, number, outcome, tab)

    @abstractmethod
    async def _write(self, side: str, number: int, outcome: Outcome, tab: Tab) -> None: ...


def _cost(outcome: Outcome | None) -> float:
    usage = outcome.decision.usage if outcome else None
    return usage.dollars_at_most if usage else 0
