"""Where each kind of work keeps its journal's answers, and how a game reads them back."""

import json
from dataclasses import asdict

from django.db import transaction
from django.db.models import Case, F, IntegerField, Q, When

from pokeladder.battle.play.asking import Outcome, parse_outcome
from pokeladder.ladder.agents.lifecycle import record_answer
from pokeladder.ladder.models import Exhibition, JournalEntry, Match, SituationAnswer, SituationRun
from pokeladder.ladder.unrated.situations import DECISION
from pokeladder.worker.queue.claims import not_taken_over
from pokeladder.worker.queue.leases import EXHIBITIONS, MATCHES, SITUATION_RUNS
from pokeladder.worker.queue.waits import end_waits
from pokeladder.worker.store.journal import Answered

Outcomes = dict[tuple[str, int], Outcome]


def match_answers(game_id: str) -> Outcomes:
    entries = JournalEntry.objects.filter(game_id=game_id).order_by("pk")
    return {(e.side, e.number): parse_outcome(json.loads(e.outcome)) for e in entries}


def save_for_matches(answers: list[Answered[Match]]) -> list[Answered[Match]]:
    for backend in {a.entrant.backend for a in answers if _reached_a_model(a.outcome)}:
        if backend:
            record_answer(backend)
    with transaction.atomic():
        # A part is no progress, or a decision that always fails could be bought for ever.
        stuck = ~Q(pk__in=[answer.work.pk for answer in answers if not answer.outcome.interrupted])
        failures = Case(
            When(stuck, then="failures_in_a_row"), default=0, output_field=IntegerField()
        )
        is_ours = MATCHES.keep((answer.work for answer in answers), failures_in_a_row=failures)
        made = [a for a in answers if is_ours(a.work) and not a.outcome.interrupted]
        end_waits({(a.work.pk, a.entrant.pk) for a in made if a.work.attempt > 1})
        # The next attempt can still use these, as after an outage of the database.
        lapsed = not_taken_over([a.work for a in answers if not is_ours(a.work)])
        JournalEntry.objects.bulk_create(
            [_entry(a) for a in answers if is_ours(a.work) or any(a.work is m for m in lapsed)],
            # It replaces one that was interrupted.
            update_conflicts=True,
            unique_fields=["game_id", "side", "number"],
            update_fields=["outcome"],
        )
    return [answer for answer in answers if is_ours(answer.work)]


def _reached_a_model(outcome: Outcome) -> bool:
    usage = outcome.decision.usage
    return bool(usage and usage.calls and not outcome.interrupted)


def _entry(answer: Answered[Match]) -> JournalEntry:
    return JournalEntry(
        match_id=answer.work.pk,
        game_id=answer.journal.key,
        side=answer.side,
        number=answer.number,
        outcome=json.dumps(asdict(answer.outcome)),
    )


def exhibition_answers(exhibition: Exhibition) -> Outcomes:
    stored = json.loads(exhibition.journal)
    return {("p2", int(number)): parse_outcome(json.loads(stored[number])) for number in stored}


def save_for_exhibitions(answers: list[Answered[Exhibition]]) -> list[Answered[Exhibition]]:
    def save(answer: Answered[Exhibition]) -> int:
        exhibition, latest = answer.work, {str(answer.number): json.dumps(asdict(answer.outcome))}
        exhibition.journal = json.dumps(json.loads(exhibition.journal) | latest)
        failures = F("failures") if answer.outcome.interrupted else 0
        return EXHIBITIONS.held(exhibition).update(journal=exhibition.journal, failures=failures)

    return list(filter(save, answers))


@transaction.atomic
def save_for_runs(answers: list[Answered[SituationRun]]) -> list[Answered[SituationRun]]:
    """Even if another attempt has the run now: this answer was paid for, and the first stands."""
    for answer in (answer for answer in answers if not answer.outcome.interrupted):
        stored = DECISION.dump_json(answer.outcome.decision, exclude_none=True).decode()
        row = SituationAnswer(run_id=answer.work.pk, situation=answer.journal.key, decision=stored)
        SituationAnswer.objects.bulk_create([row], ignore_conflicts=True)
        SITUATION_RUNS.held(answer.work).update(failures=0)
    return answers
