"""Opens ladders, and queues placement. Opening or queueing again does no harm."""

from collections import Counter
from dataclasses import asdict

from django.db import transaction
from django.db.models import Q, QuerySet

from battle.rules import DEFAULT_FORMAT
from battle.setup import Setup
from bots.reference import DEFAULT_ANCHOR, REFERENCE_BOTS
from ladder.models import Agent, Entrant, Ladder, Match

PLACEMENT_MATCHES = 5
REFERENCE_MATCHES = 100


def open_default_ladder() -> Ladder:
    ladder, _ = Ladder.objects.get_or_create(
        slug=DEFAULT_FORMAT, defaults={"name": "Gen 9 Random Battle"}
    )
    open_ladder(ladder)
    return ladder


@transaction.atomic
def create_ladder(ladder: Ladder, setup: Setup) -> None:
    """Saves a new ladder with these rules and teams."""
    for name, value in asdict(setup.rules).items():
        if name != "pool":
            setattr(ladder, name, value)
    ladder.teams = [asdict(team) for team in setup.pool]
    ladder.save()
    open_ladder(ladder)


@transaction.atomic
def open_ladder(ladder: Ladder) -> None:
    """Enters any reference bot that the ladder lacks, and queues its matches."""
    entered = False
    for bot in REFERENCE_BOTS:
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
    """The same first deals of the ladder's list, for every entrant and against every bot."""
    bots = Entrant.objects.filter(ladder=entrant.ladder_id, agent__is_reference=True)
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


def fit_to_start(path: str = "") -> Q:
    """The entrants, reached through `path`, that may begin a new match."""
    conditions = {
        "paused": False,
        "retired": False,
        "superseded": False,
        "agent__status": Agent.Status.READY,
    }
    partner = f"{path}agent__partner"
    has_its_partner = Q(**{partner: None}) | Q(**{f"{partner}__status": Agent.Status.READY})
    return Q(**{path + name: value for name, value in conditions.items()}) & has_its_partner


def scheduled_matches() -> QuerySet[Match]:
    """Unplayed matches, less those of versions that are superseded or retired."""
    current = Q(first__superseded=False, second__superseded=False)
    wanted = Q(begun=True) | (current & Q(first__retired=False, second__retired=False))
    return Match.objects.filter(wanted, state__in=Match.UNPLAYED)


def scheduled_opponents(entrant: Entrant) -> Counter[int]:
    """How many matches it has yet to play against each other entrant."""
    # Picked out here: asked to, the database would read all the matches that it has finished.
    pairs = scheduled_matches().filter(ladder=entrant.ladder_id).values_list("first", "second")
    return Counter(b if a == entrant.pk else a for a, b in pairs if entrant.pk in (a, b))
