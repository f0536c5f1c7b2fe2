"""Opens ladders, and queues placement. Opening or queueing again does no harm."""

from collections.abc import Iterable
from dataclasses import asdict

from django.db import transaction
from django.db.models import F, Q, QuerySet

from pokeladder.battle.play.game import GAMES_IN_A_MATCH
from pokeladder.battle.rules.rules import DEFAULT_FORMAT
from pokeladder.battle.rules.setup import Setup
from pokeladder.battle.showdown import engines
from pokeladder.bots.reference import (
    COSTLY_BOT,
    DEFAULT_ANCHOR,
    QUICK_BOTS,
    REFERENCE_BOTS,
    can_play,
)
from pokeladder.ladder.models import Agent, Entrant, Ladder, Match
from pokeladder.ladder.models.ladders import STORED_RULES
from pokeladder.ladder.scheduling.eligibility import fit_to_start, unplanned_ladders

PLACEMENT_MATCHES = 5
REFERENCE_MATCHES = 100
# The costly bot is rated against the strongest two, with this many matches against each.
COSTLY_BOTS_RIVALS = ("minimax", "heuristic")
COSTLY_BOTS_MATCHES = 25


def open_default_ladder() -> Ladder:
    ladder, _ = Ladder.objects.get_or_create(
        slug=DEFAULT_FORMAT, defaults={"name": "Gen 9 Random Battle"}
    )
    open_ladder(ladder)
    return ladder


@transaction.atomic
def create_ladder(ladder: Ladder, setup: Setup) -> None:
    save_ladder(ladder, setup)
    open_ladder(ladder)


def save_ladder(ladder: Ladder, setup: Setup) -> None:
    """Saves a new ladder with these rules and teams."""
    for name in STORED_RULES:
        setattr(ladder, name, getattr(setup.rules, name))
    ladder.teams = [asdict(team) for team in setup.pool]
    ladder.save()


@transaction.atomic
def open_ladder(ladder: Ladder) -> None:
    """Enters any reference bot that the ladder lacks, and queues its matches."""
    if ladder.pk in unplanned_ladders():
        return
    entered = False
    for bot in (bot for bot in REFERENCE_BOTS if can_play(bot, ladder.format)):
        agent, _ = Agent.objects.get_or_create(
            name=bot,
            name_key=bot,
            bot=bot,
            is_reference=True,
            defaults={"status": Agent.Status.READY},
        )
        agent.ladders.add(ladder)
        entrant, created = Entrant.objects.get_or_create(agent=agent, ladder=ladder)
        entered |= created
        if bot == DEFAULT_ANCHOR and ladder.anchor_id is None:
            ladder.anchor = entrant
            ladder.save(update_fields=["anchor"])
    if entered:
        for entrant in ladder.entrants.select_related("agent"):
            queue_placement(entrant)


def queue_placement(entrant: Entrant) -> None:
    """The same first deals of the ladder's list, for every entrant and against every quick bot."""
    if is_costly(entrant):
        return
    bots = _bots(QUICK_BOTS).filter(ladder=entrant.ladder_id)
    count = PLACEMENT_MATCHES
    if entrant.agent.is_reference:
        bots, count = bots.filter(pk__lt=entrant.pk), REFERENCE_MATCHES
    lane = Match.Lane.of(entrant.agent)
    matches = [
        Match(ladder_id=entrant.ladder_id, first=entrant, second=bot, deal=deal, lane=lane)
        for deal in range(count)
        for bot in bots
    ]
    Match.objects.bulk_create(matches, ignore_conflicts=True)


def is_costly(entrant: Entrant) -> bool:
    return entrant.agent.is_reference and entrant.agent.bot == COSTLY_BOT


def _bots(names: Iterable[str]) -> QuerySet[Entrant]:
    return Entrant.objects.filter(agent__is_reference=True, agent__bot__in=names)


def costly_bots_games() -> int:
    return GAMES_IN_A_MATCH * COSTLY_BOTS_MATCHES * len(COSTLY_BOTS_RIVALS)


def rate_the_costly_bot() -> None:
    """One match at a time, after the other bots' own, so that it holds nobody up."""
    waiting = scheduled_matches().filter(first__agent__is_reference=True).values("ladder")
    # Without the deal, PostgreSQL may read every match that was ever played against a bot.
    rated = Match.objects.filter(first__in=_bots(QUICK_BOTS), second__in=_bots(QUICK_BOTS), deal=0)
    due = _bots([COSTLY_BOT]).filter(
        fit_to_start(),
        ladder__engine__in=engines.installed(),
        ladder__in=rated.values("ladder"),
        wins__lt=costly_bots_games() - F("losses") - F("draws"),
    )
    for entrant in due.exclude(ladder__in=waiting).exclude(ladder__in=unplanned_ladders()):
        rivals = _bots(COSTLY_BOTS_RIVALS).filter(fit_to_start(), ladder=entrant.ladder_id)
        had = set(Match.objects.filter(first=entrant).values_list("second", "deal"))
        lane = Match.Lane.COMPUTING
        matches = [
            Match(ladder_id=entrant.ladder_id, first=entrant, second=rival, deal=deal, lane=lane)
            for deal in range(COSTLY_BOTS_MATCHES)
            for rival in rivals
            if (rival.pk, deal) not in had
        ]
        Match.objects.bulk_create(matches[:1], ignore_conflicts=True)


def scheduled_matches() -> QuerySet[Match]:
    """Unplayed matches, less those of versions that are superseded or retired."""
    current = Q(first__superseded=False, second__superseded=False)
    wanted = Q(begun=True) | (current & Q(first__retired=False, second__retired=False))
    return Match.objects.filter(wanted, state__in=Match.UNPLAYED)
