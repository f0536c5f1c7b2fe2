"""Outside agents' answers, kept so that an interrupted game resumes without asking again."""

from battle.asking import Outcome
from battle.seats import team_of


class Journal:
    """Keeps one game's answers in memory. A subclass may also keep them somewhere durable."""

    def __init__(self, outcomes: dict[tuple[str, int], Outcome] | None = None) -> None:
        self.outcomes = outcomes or {}

    def recall(self, side: str, number: int) -> Outcome | None:
        return self.outcomes.get((side, number))

    async def record(self, side: str, number: int, outcome: Outcome) -> None:
        self.outcomes[side, number] = outcome

    def last_faults(self) -> dict[str, str]:
        """By team, what was last wrong with an answer."""
        return {
            team_of(side): outcome.fault
            for (side, _), outcome in self.outcomes.items()
            if outcome.fault
        }
