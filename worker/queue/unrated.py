"""Claims unrated work: a visitor's game, or a run of the situations."""

from typing import TypeVar

from django.db.models import F, QuerySet

from pokeladder.ladder.models import Exhibition, Match, SituationRun
from pokeladder.worker.queue.claims import lease_end, matches_running

Work = TypeVar("Work", Exhibition, SituationRun)


def in_lane(due: QuerySet[Work], lane: str) -> QuerySet[Work]:
    is_outside = lane == Match.Lane.WAITING
    return due.filter(entrant__agent__bot="") if is_outside else due.exclude(entrant__agent__bot="")


def claim_unrated(due: QuerySet[Work], lane: str) -> list[Work]:
    # Asked several times a second, and most of the cost is in writing the wide query below.
    if not due.exists():
        return []
    related = ("entrant__agent", "entrant__backend", "entrant__ladder")
    candidates, claimed = list(in_lane(due, lane).select_related(*related)), []
    running = matches_running() if candidates else {}
    for work in candidates:
        agent = work.entrant.agent
        # Its place has been kept since it began, but matches begun before that may still fill it.
        if running.get(agent.pk, 0) < agent.games_at_once or agent.bot:
            unclaimed = due.filter(pk=work.pk, attempt=work.attempt)
            work.attempt += 1
            if unclaimed.update(
                attempt=work.attempt, failures=F("failures") + 1, held_until=lease_end()
            ):
                claimed.append(work)
    return claimed
