"""Who may enter a competition, and what its deadline locks."""

from collections.abc import Iterable
from datetime import datetime

from django.contrib.auth.models import User
from django.db.models import QuerySet

from pokeladder.battle.base.errors import UserError
from pokeladder.ladder.models import Agent, Competition, Entrant, Ladder, competition_on


def _on(ladders: Iterable[Ladder]) -> QuerySet[Competition]:
    """Locked, so that an entry is either in the field that is being drawn or refused."""
    found = Competition.objects.filter(ladder__in=ladders).order_by("pk")
    return found.select_for_update(no_key=True)


def closed(ladder: Ladder) -> str:
    """Why nobody can enter it now, if that is so."""
    competition = competition_on(ladder)
    return obstacle(competition, None) if competition else ""


def obstacle(competition: Competition, owner: User | None, agent: Agent | None = None) -> str:
    """Why this account cannot enter one more agent. The operator, None, has only the deadline."""
    if competition.is_locked:
        return f"Entry to {competition} closed at {competition.locks_at:%Y-%m-%d %H:%M} UTC."
    if owner is None:
        return ""
    if competition.by_invitation and not competition.invited.filter(pk=owner.pk).exists():
        return f"{competition} is by invitation, and this account has none."
    withdrawn = Entrant.objects.filter(ladder=competition.ladder_id, retired=True, superseded=False)
    entered = Agent.objects.owned_by(owner.pk).filter(ladders=competition.ladder_id)
    others = entered.exclude(pk__in=withdrawn.values("agent")).exclude(pk=agent.pk if agent else 0)
    if others.count() >= (most := competition.entries_per_account):
        return (
            f"An account may enter {most} agent{'s' * (most > 1)} in {competition}. "
            "Retire one there to enter another."
        )
    return ""


def admit(agent: Agent, ladders: Iterable[Ladder], owner: User | None) -> None:
    """Refuses unless it may enter the competitions on these ladders, which are new to it."""
    for competition in _on(ladders):
        if problem := obstacle(competition, owner, agent):
            raise UserError(problem)


def require_a_cap(
    ladders: Iterable[Ladder], game_cap: int | None, dollar_cap: float | None, *, is_model: bool
) -> None:
    """Elsewhere an agent with no cap stops after its first games. Here that would be a no-show.

    A dollar cap alone holds nothing of an endpoint that reports no cost.
    """
    if game_cap is not None or (is_model and dollar_cap is not None):
        return
    playing = Competition.objects.exclude(stage=Competition.Stage.ENDED)
    if competition := playing.filter(ladder__in=ladders).first():
        raise UserError(
            f"An agent in {competition} needs a game cap{' or a dollar cap' * is_model}, since "
            "its games may cost you money. At its cap it is a no-show, so leave room for the "
            f"qualifier, and for up to {competition.most_knockout_games:,} games in the knockout."
        )


def require_unlocked(ladder: Ladder) -> None:
    if any(competition.is_locked for competition in _on([ladder])):
        raise UserError(f"The teams for {ladder} were locked at its entry deadline.")


def unlocked_ladders(agent: Agent, asked_at: datetime) -> list[Ladder]:
    """Its ladders that take a version which was put forward at that time."""
    ladders = list(agent.ladders.all())
    list(_on(ladders).filter(stage=Competition.Stage.ENTRY).values_list("pk"))
    locked = set(Competition.objects.locked(asked_at).values_list("ladder", flat=True))
    return [ladder for ladder in ladders if ladder.pk not in locked]
