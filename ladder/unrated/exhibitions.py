"""Unrated games between a person in a browser and an entrant."""

import json
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.battle.showdown import engines
from pokeladder.ladder.models import Agent, Entrant, Exhibition, Ladder, competition_on
from pokeladder.ladder.scheduling.budget import allowances, lacks_a_cap
from pokeladder.ladder.scheduling.eligibility import fit_to_start

ABANDONED_AFTER = timedelta(minutes=15)
GAMES_AN_HOUR = 12
MOST_AT_ONCE = 50
# Answers that end the game.
RESIGNED, ABANDONED = "resigned", "abandoned"


def opponents(ladder: Ladder) -> list[Entrant]:
    """Weakest first."""
    # In a competition, a rival could scout its teams or spend its cap.
    if ladder.format == TWO_AGAINST_TWO or competition_on(ladder):
        return []
    willing = Q(agent__is_reference=True) | Q(agent__open_to_visitors=True)
    entrants = ladder.entrants.filter(willing, fit_to_start()).select_related("agent")
    return list(entrants.order_by(F("rating").asc(nulls_last=True), "pk"))


@transaction.atomic
def start(entrant: Entrant, address: str) -> Exhibition:
    # Locked, so that two visitors cannot both take its last place, or its last dollar.
    agent = Agent.objects.select_for_update(no_key=True).get(pk=entrant.agent_id)
    if entrant not in opponents(entrant.ladder) or entrant.ladder.engine not in engines.installed():
        raise UserError(f"{agent} is not taking challenges.")
    visitor = salted_hmac("visitor", address).hexdigest()
    hour = Exhibition.objects.filter(created_at__gt=timezone.now() - timedelta(hours=1))
    if hour.filter(visitor=visitor).count() >= GAMES_AN_HOUR:
        raise UserError(
            f"You have begun {GAMES_AN_HOUR} games in an hour. Come back a little later."
        )
    unfinished = Exhibition.objects.filter(ended=False)
    places = MOST_AT_ONCE if agent.bot else max(1, agent.games_at_once // 2)
    if (
        unfinished.count() >= MOST_AT_ONCE
        or unfinished.filter(entrant__agent=agent).count() >= places
    ):
        raise UserError(f"{agent} is playing as many people as it can. Try again in a few minutes.")
    allowance = allowances(Agent.objects.filter(pk=agent.pk)).get(agent.pk)
    if lacks_a_cap(entrant) or (allowance and allowance.matches_left(entrant.pk) < 1):
        raise UserError(f"{agent} may cost money, and has no room under a cap for another game.")
    return Exhibition.objects.create(entrant=entrant, visitor=visitor)


def answer(exhibition: Exhibition, action: str) -> None:
    """Dropped if the question has been answered meanwhile, as by a second click."""
    number = exhibition.asked
    if number == exhibition.answered + 1:
        unanswered = Exhibition.objects.filter(pk=exhibition.pk, answered=number - 1, ended=False)
        unanswered.update(
            answers=[*exhibition.answers, action], answered=number, touched_at=timezone.now()
        )


def open_question(exhibition: Exhibition) -> dict[str, Any] | None:
    return json.loads(exhibition.question) if exhibition.question else None


def end_abandoned() -> None:
    idle = Exhibition.objects.filter(ended=False, touched_at__lt=timezone.now() - ABANDONED_AFTER)
    for exhibition in idle.filter(asked__gt=F("answered")):
        answer(exhibition, ABANDONED)


def due() -> QuerySet[Exhibition]:
    """Those in which it is the ladder's move."""
    return Exhibition.objects.filter(
        ended=False,
        asked=F("answered"),
        held_until__lte=timezone.now(),
        entrant__ladder__engine__in=engines.installed(),
    )
