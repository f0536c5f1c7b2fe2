"""The journal of any work that a lane does: each answer is billed once, and stored patiently."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic

from pokeladder.battle.base.seats import team_of
from pokeladder.battle.play.agent import Player
from pokeladder.battle.play.asking import Outcome
from pokeladder.battle.play.journal import Journal
from pokeladder.battle.view.observation import Observation
from pokeladder.ladder.models import Entrant, Match
from pokeladder.ladder.scheduling.budget import record_spending, record_unrated
from pokeladder.worker.queue.batches import Batches
from pokeladder.worker.queue.leases import Row
from pokeladder.worker.store.reserving import within_its_cap


@dataclass(slots=True, eq=False)
class Bill:
    """How much of one decision's cost has been counted, in however many parts it is recorded."""

    counted: float


@dataclass(frozen=True, slots=True, eq=False)
class Answered(Generic[Row]):
    journal: "StoredJournal[Row]"
    side: str
    number: int
    outcome: Outcome
    bill: Bill

    @property
    def work(self) -> Row:
        return self.journal.work

    @property
    def entrant(self) -> Entrant:
        return self.journal.seats[team_of(self.side)]


class StoredJournal(Journal, Generic[Row]):
    """Of the game or situation `key`. `save` returns the answers whose work is still ours."""

    def __init__(
        self,
        batches: Batches[Answered[Any]],
        save: Callable[[list[Answered[Row]]], list[Answered[Row]]],
        work: Row,
        key: str,
        seats: dict[str, Entrant],
    ) -> None:
        super().__init__()
        self.save, self.work, self.key, self.seats = save, work, key, seats
        self._batches = batches
        self._bills: dict[tuple[str, int], Bill] = {}

    async def ask(
        self, player: Player, observation: Observation, bank_seconds: float | None = None
    ) -> Outcome:
        entrant = self.seats[team_of(observation.side)]
        models = entrant.backend, entrant.partner_backend
        async with within_its_cap(self._batches.database, entrant.agent_id, *models):
            return await super().ask(player, observation, bank_seconds)

    async def record(self, side: str, number: int, outcome: Outcome) -> None:
        # A part that an earlier attempt stored was counted then.
        bill = self._bills.setdefault((side, number), Bill(_cost(self.recall(side, number))))
        await super().record(side, number, outcome)
        await self._batches.add(Answered(self, side, number, outcome, bill))


def write_answers(batch: list[Answered[Any]]) -> list[Answered[Any]]:
    # Of one decision's records, the last. Its usage includes that of the parts before it.
    answers = list({answer.bill: answer for answer in batch}.values())
    _charge([answer for answer in answers if _cost(answer.outcome) > answer.bill.counted])
    kept = {
        answer.bill
        for save in {answer.journal.save for answer in answers}
        for answer in save([answer for answer in answers if answer.journal.save is save])
    }
    return [answer for answer in batch if answer.bill in kept]


def _charge(unpaid: list[Answered[Any]]) -> None:
    """Outside any lease, since the money is gone. What a failure leaves, the next write counts."""
    for entrant, is_rated in {_payer(answer) for answer in unpaid}:
        own = [answer for answer in unpaid if _payer(answer) == (entrant, is_rated)]
        dollars = sum(_cost(answer.outcome) - answer.bill.counted for answer in own)
        if is_rated:
            record_spending(entrant.pk, dollars)
        else:
            record_unrated(entrant.agent_id, dollars)
        for answer in own:
            answer.bill.counted = _cost(answer.outcome)


def _payer(answer: Answered[Any]) -> tuple[Entrant, bool]:
    return answer.entrant, isinstance(answer.work, Match)


def _cost(outcome: Outcome | None) -> float:
    usage = outcome.decision.usage if outcome else None
    return usage.dollars_at_most if usage else 0
