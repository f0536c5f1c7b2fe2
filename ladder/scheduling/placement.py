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
    BASELINES,
    COSTLY_BOTS,
    DEFAULT_ANCHOR,
    NAMESAKE_SUFFIX,
    NEIGHBOURS,
    QUICK_BOTS,
    REFERENCE_BOTS,
    can_play,
)
from pokeladder.ladder.models import Agent, Entrant, Ladder, Match
from pokeladder.ladder.models.ladders import STORED_RULES
from pokeladder.ladder.scheduling.eligibility import fit_to_start, unplanned_ladders

# Against each baseline.
PLACEMENT_MATCHES = 1
# For each pair of neighbours among the bots. The planner adds more as entrants need them.
REFERENCE_MATCHES = 25
# The first so many of those give the bots a rough rating.
ROUGH_RATING_MATCHES = 3
# A costly bot is rated against the strongest two, with this many matches against each.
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
        agent = _reference_agent(bot)
        agent.ladders.add(ladder)
        entrant, created = Entrant.objects.get_or_create(agent=agent, ladder=ladder)
        entered |= created
        if bot == DEFAULT_ANCHOR and ladder.anchor_id is None:
            ladder.anchor = entrant
            ladder.save(update_fields=["anchor"])
    if entered:
        _queue_reference_matches(ladder)


def _reference_agent(bot: str) -> Agent:
    if agent := Agent.objects.filter(bot=bot, is_reference=True).first():
        return agent
    # An agent from before the name was reserved keeps it, since its logs hold it.
    holders = Agent.objects.filter(Q(name_key=bot) | Q(former_names__name_key=bot))
    name = bot + NAMESAKE_SUFFIX if holders.filter(is_reference=False).exists() else bot
    fields = {"bot": bot, "is_reference": True}
    return Agent.objects.get_or_create(
        name=name, name_key=name, **fields, defaults={"status": Agent.Status.READY}
    )[0]


def _queue_reference_matches(ladder: Ladder) -> None:
    ids = dict(_bots(QUICK_BOTS).filter(ladder=ladder).values_list("agent__bot", "pk"))
    # The later entrant is always the first, so that a pair has one list of deals.
    pairs = [sorted(ids[bot] for bot in pair) for pair in NEIGHBOURS]
    matches = [
        Match(ladder=ladder, first_id=late, second_id=early, deal=deal, lane=Match.Lane.COMPUTING)
        for deal in range(REFERENCE_MATCHES)
        for early, late in pairs
    ]
    Match.objects.bulk_create(matches, ignore_conflicts=True)


def queue_placement(entrant: Entrant) -> None:
    """The same first deal of the ladder's list, for every entrant and against every baseline."""
    bots = _bots(BASELINES).filter(ladder=entrant.ladder_id).order_by("pk")
    lane = Match.Lane.of(entrant.agent)
    matches = [
        Match(ladder_id=entrant.ladder_id, first=entrant, second=bot, deal=deal, lane=lane)
        for deal in range(PLACEMENT_MATCHES)
        for bot in bots
    ]
    Match.objects.bulk_create(matches, ignore_conflicts=True)


def is_costly(entrant: Entrant) -> bool:
    return entrant.agent.is_reference and entrant.agent.bot in COSTLY_BOTS


def _bots(names: Iterable[str]) -> QuerySet[Entrant]:
    return Entrant.objects.filter(agent__is_reference=True, agent__bot__in=names)


def costly_bots_games() -> int:
    return GAMES_IN_A_MATCH * COSTLY_BOTS_MATCHES * len(COSTLY_BOTS_RIVALS)


def rate_the_costly_bots() -> None:
    """One match at a time, after the other bots' own, so that it holds nobody up."""
    waiting = scheduled_matches().filter(first__agent__is_reference=True, planned=False)
    # Without the deal, PostgreSQL may read every match that was ever played against a bot.
    rated = Match.objects.filter(first__in=_bots(QUICK_BOTS), second__in=_bots(QUICK_BOTS), deal=0)
    due = _bots(COSTLY_BOTS).filter(
        fit_to_start(),
        ladder__engine__in=engines.installed(),
        ladder__in=rated.values("ladder"),
        wins__lt=costly_bots_games() - F("losses") - F("draws"),
    )
    due = due.exclude(ladder__in=waiting.values("ladder")).exclude(ladder__in=unplanned_ladders())
    # The cheaper one goes first.
    served = set()
    for entrant in due.order_by("agent__bot"):
        if entrant.ladder_id in served:
            continue
        rivals = _bots(COSTLY_BOTS_RIVALS).filter(fit_to_start(), ladder=entrant.ladder_id)
        had = set(Match.objects.filter(first=entrant).values_list("second", "deal"))
        lane = Match.Lane.COMPUTING
        matches = [
            Match(ladder_id=entrant.ladder_id, first=entrant, second=rival, deal=deal, lane=lane)
            for deal in range(COSTLY_BOTS_MATCHES)
            for rival in rivals
            if (rival.pk, deal) not in had
        ]
        if matches:
            Match.objects.bulk_create(matches[:1], ignore_conflicts=True)
            served.add(entrant.ladder_id)


def scheduled_matches() -> QuerySet[Match]:
    """Unplayed matches, less those of versions that are superseded or retired."""
    current = Q(first__superseded=False, second__superseded=False)
    wanted = Q(begun=True) | (current & Q(first__retired=False, second__retired=False))
    return Match.objects.filter(wanted, state__in=Match.UNPLAYED)
