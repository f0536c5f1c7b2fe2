"""The journal in the database, which lets another worker resume a game."""

import json
from dataclasses import asdict

from battle.agent import Usage
from battle.asking import Decision, Outcome
from battle.journal import Journal
from ladder.agents import record_answer
from ladder.budget import record_spending
from ladder.models import Entrant, JournalEntry, Match
from worker.claims import holding
from worker.database import Database


class StoredJournal(Journal):
    def __init__(
        self, database: Database, match: Match, game_id: str, seats: dict[str, Entrant]
    ) -> None:
        super().__init__()
        self._database = database
        self._match = match
        self._game_id = game_id
        self._seats = seats

    def load(self) -> None:
        for entry in JournalEntry.objects.filter(game_id=self._game_id).order_by("pk"):
            self.outcomes[entry.side, entry.number] = parse_outcome(entry.outcome)

    async def record(self, side: str, number: int, outcome: Outcome) -> None:
        await self._database(self._store, side, number, outcome)
        await super().record(side, number, outcome)

    def _store(self, side: str, number: int, outcome: Outcome) -> None:
        # Outside the lease: the money is gone even if another worker now has the match.
        if dollars := dollars_added(outcome, self.recall(side, number)):
            record_spending(self._seats[side].pk, dollars)
        backend, usage = self._seats[side].backend, outcome.decision.usage
        if backend and usage and usage.calls and not outcome.interrupted:
            record_answer(backend)
        with holding(self._match, failures_in_a_row=0):
            entry = {"game_id": self._game_id, "side": side, "number": number}
            if (side, number) in self.outcomes:
                self._match.journal.filter(**entry).delete()
            self._match.journal.create(**entry, outcome=json.dumps(asdict(outcome)))


def dollars_added(outcome: Outcome, interrupted: Outcome | None) -> float:
    """An outcome's usage includes that of the interrupted one that it replaces."""
    return _cost(outcome) - _cost(interrupted)


def _cost(outcome: Outcome | None) -> float:
    usage = outcome.decision.usage if outcome else None
    return usage.dollars_at_most if usage else 0


def parse_outcome(stored: str) -> Outcome:
    outcome = json.loads(stored)
    decision = outcome.pop("decision")
    usage = decision.pop("usage")
    return Outcome(Decision(**decision, usage=Usage(**usage) if usage else None), **outcome)
