"""Who may begin a match, and against whom."""

from django.conf import settings
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from pokeladder.battle.showdown import engines
from pokeladder.ladder.models import Agent, Competition, Entrant, Presence, Wait


def fit_to_start(path: str = "") -> Q:
    """The entrants, reached through `path`, that may begin a new match."""
    conditions = {
        "paused": False,
        "operator_pause": "",
        "retired": False,
        "superseded": False,
        "excluded": "",
        "agent__closed": "",
        "agent__status": Agent.Status.READY,
    }
    partner = f"{path}agent__partner"
    has_its_partner = Q(**{partner: None}) | Q(**{f"{partner}__status": Agent.Status.READY})
    is_holding = Q(**{f"{path}agent__in": holding_agents()})
    return (
        Q(**{path + name: value for name, value in conditions.items()})
        & has_its_partner
        & ~is_holding
        & at_hand(path)
        & ~Q(**{f"{path}skipped_until__gt": timezone.now()})
    )


def at_hand(path: str = "", **presence: bool) -> Q:
    """The entrants that we can call, and the inbound ones that are connected."""
    connected = Presence.objects.filter(format=F("agent__entrants__ladder__format"), **presence)
    return Q(**{f"{path}agent__is_inbound": False}) | Q(
        **{f"{path}pk__in": connected.values("agent__entrants")}
    )


def open_waits() -> QuerySet[Wait]:
    """One for each begun match that has not moved since an entrant went out of reach."""
    return Wait.objects.filter(counted_at__isnull=False)


def holding_agents() -> QuerySet[Wait, int]:
    """They begin nothing until their begun matches move, or they could leave every loss hanging.

    A known provider's outage holds up no other game, and nor does a model that was swapped out.
    """
    swapped_out = Q(entrant__superseded=True, entrant__backend__isnull=False)
    waits = (
        open_waits()
        .filter(excused=False, rival_is_busy=False, entrant__ladder__engine__in=engines.installed())
        .exclude(swapped_out)
    )
    return waits.values_list("entrant__agent", flat=True)


def account_of(entrant: Entrant) -> int | None:
    """On a public site one account's agents do not meet, since one could throw its games."""
    return entrant.agent.owner_id if settings.PUBLIC_URL else None


def may_begin() -> Q:
    """The matches that may."""
    shut = Competition.objects.exclude(pk__in=Competition.objects.qualifying()).values("ladder")
    fit = fit_to_start("first__") & fit_to_start("second__")
    fit &= Q(series__isnull=False) | ~Q(ladder__in=shut)
    if not settings.PUBLIC_URL:
        return fit
    owners = {"first__agent__owner": F("second__agent__owner")}
    apart = Q(first__agent__owner=None) | Q(second__agent__owner=None) | ~Q(**owners)
    return fit & (apart | is_a_fixture())


def is_a_fixture() -> Q:
    """The matches that a competition has to play, whoever is in them."""
    return Q(planned=False, ladder__in=Competition.objects.values("ladder"))


def unplanned_ladders() -> QuerySet[Competition, int]:
    """A competition's ladder gets bots and plans only as its qualifier, and while that is open."""
    planned = Competition.objects.qualifying().filter(qualifier=Competition.Qualifier.LADDER)
    return Competition.objects.exclude(pk__in=planned).values_list("ladder", flat=True)
