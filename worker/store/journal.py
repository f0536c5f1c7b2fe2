"""The journal in the database, which lets another worker resume a game."""

import json
from dataclasses import asdict, dataclass

from django.db import transaction
from django.db.models import Case, IntegerField, Q, When

from pokeladder.battle.base.seats import team_of
from pokeladder.battle.play.asking import Outcome, parse_outcome
from pokeladder.battle.play.game import game_id
from pokeladder.ladder.agents.lifecycle import record_answer
from pokeladder.ladder.models import Entrant, JournalEntry, Match
from pokeladder.ladder.results.totals import seating
from pokeladder.ladder.scheduling.budget import record_spending
from pokeladder.worker.queue.batches import Batches
from pokeladder.worker.queue.claims import keep, not_taken_over
from pokeladder.worker.store.billing import BilledJournal, Tab


@dataclass(slots=True)
class Answered:
    match: Match
    game_id: str
    side: str
    number: int
    outcome: Outcome
    entrant: Entrant
    tab: Tab


class StoredJournal(BilledJournal):
    def __init__(self, batches: Batches[Answered], match: Match, number: int) -> None:
        super().__init__()
        self._batches = batches
        self._match = match
        self._game_id = game_id(match.key, number)
        self._seats = seating(match, number)

    def load(self) -> None:
        for entry in JournalEntry.objects.filter(game_id=self._game_id).order_by("pk"):
            self.outcomes[entry.side, entry.number] = parse_outcome(json.loads(entry.outcome))

    async def _write(self, side: str, number: int, outcome: Outcome, tab: Tab) -> None:
        entrant = self._seats[team_of(side)]
        await self._batches.add(
            Answered(self._match, self._game_id, side, number, outcome, entrant, tab)
        )


def write_answers(batch: list[Answered]) -> list[Answered]:
    # Of one decision's records, the last.
    answers = list({answer.tab: answer for answer in batch}.values())
    # Outside the lease: the money is gone even if another worker now has the match.
    for entrant in {answer.entrant for answer in answers if answer.tab.owed(answer.outcome)}:
        owed = {a.tab: a.tab.owed(a.outcome) for a in answers if a.entrant == entrant}
        record_spending(entrant.pk, sum(owed.values()))
        for tab, dollars in owed.items():
            tab.counted += dollars
    for backend in {a.entrant.backend for a in answers if _reached_a_model(a.outcome)}:
        if backend:
            record_answer(backend)
    with transaction.atomic():
        # A part is no progress, or a decision that always fails could be bought for ever.
        stuck = ~Q(pk__in=[answer.match.pk for answer in answers if not answer.outcome.interrupted])
        failures = Case(
            When(stuck, then="failures_in_a_row"), default=0, output_field=IntegerField()
        )
        is_ours = keep((answer.match for answer in answers), failures_in_a_row=failures)
        kept = [answer for answer in batch if is_ours(answer.match)]
        # The next attempt can still use these, as after an outage of the database.
        lapsed = not_taken_over([a.match for a in answers if not is_ours(a.match)])
        JournalEntry.objects.bulk_create(
            [_entry(a) for a in answers if is_ours(a.match) or any(a.match is m for m in lapsed)],
            # It replaces one that was interrupted.
            update_conflicts=True,
            unique_fields=["game_id", "side", "number"],
            update_fields=["outcome"],
        )
    return kept


def _reached_a_model(outcome: Outcome) -> bool:
    usage = outcome.decision.usage
    return bool(usage and usage.calls and not outcome.interrupted)


def _entry(answer: Answered) -> JournalEntry:
    return JournalEntry(
        match_id=answer.match.pk,
        game_id=answer.game_id,
        side=answer.side,
        number=answer.number,
        outcome=json.dumps(asdict(answer.outcome)),
    )
