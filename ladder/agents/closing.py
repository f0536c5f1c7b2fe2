"""Deletes an agent, and stops those of an account that is disabled or deleted.

A deleted agent's row stays, emptied, since others' ratings rest on its games.
"""

from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from pokeladder.battle.base.errors import UserError
from pokeladder.ladder.models import Agent, Backend, Entrant, FormerName, Match, Roster

ERASED = ("url", "signing_secret", "old_secret", "description", "connect_digest", "link", "problem")


@transaction.atomic
def delete_agent(agent: Agent) -> None:
    if agent.owner_id:
        _lock(User.objects.filter(pk=agent.owner_id))
    if team := agent.teams.exclude(closed=Agent.Closed.DELETED).first():
        raise UserError(f"{agent} is the partner of {team}. Delete that first.")
    _delete([agent.pk])


def on_deleting_an_account(instance: User, **_: Any) -> None:
    # Or an agent that is being registered would be missed, and play on with no owner.
    _lock(User.objects.filter(pk=instance.pk))
    _delete(list(Agent.objects.owned_by(instance.pk).values_list("pk", flat=True)))


@transaction.atomic
def on_saving_an_account(instance: User, update_fields: frozenset[str] | None, **_: Any) -> None:
    if update_fields and "is_active" not in update_fields:
        return
    agents = Agent.objects.owned_by(instance.pk)
    if instance.is_active:
        agents.filter(closed=Agent.Closed.DISABLED).update(closed="")
    elif playing := list(agents.filter(closed="").values_list("pk", flat=True)):
        _interrupt(playing)
        agents.update(closed=Agent.Closed.DISABLED)


def _delete(pks: list[int]) -> None:
    _interrupt(pks)
    Agent.objects.filter(pk__in=pks).update(
        closed=Agent.Closed.DELETED,
        old_secret_until=None,
        contact_at=None,
        open_to_visitors=False,
        findings=[],
        **dict.fromkeys(ERASED, ""),
    )
    Backend.objects.filter(agent__in=pks).update(sealed_key="")
    for backend in Backend.objects.filter(agent__in=pks):
        # A provider's own address stays, since the board says who served the model.
        private = {"workspace_id"} if backend.spec.is_hosted else {"workspace_id", "base_url"}
        backend.settings = {name: v for name, v in backend.settings.items() if name not in private}
        backend.save(update_fields=["settings"])
    Roster.objects.filter(agent__in=pks).update(teams=[], is_current=False)
    Entrant.objects.filter(agent__in=pks).update(retired=True, last_fault="", pause_reason="")
    for pk in pks:
        _free_its_names(pk)


def _interrupt(pks: list[int]) -> None:
    """Takes their matches from the workers, so that each is greeted again before it goes on."""
    stopped = _matches_of(pks).filter(state__in=(Match.State.RUNNING, Match.State.WAITING))
    _lock(stopped)
    stopped.update(state=Match.State.QUEUED, held_until=timezone.now())
    _lock(Agent.objects.filter(pk__in=pks))


def _lock(rows: QuerySet[Any]) -> None:
    """In the order in which workers lock them. An update takes any order, and so could deadlock."""
    list(rows.order_by("pk").select_for_update(no_key=True).values_list("pk"))


def _free_its_names(pk: int) -> None:
    """If no log holds them. Then it leaves the board too."""
    seats = Q(agent=pk) | Q(agent__partner=pk)
    teams = list(Entrant.objects.filter(seats).values_list("agent", flat=True))
    if not _matches_of(teams).filter(Q(begun=True) | Q(state=Match.State.FINISHED)).exists():
        # No agent can be given this name.
        name = f"(deleted {pk})"
        Agent.objects.filter(pk=pk).update(name=name, name_key=name)
        FormerName.objects.filter(agent=pk).delete()
        Entrant.objects.filter(agent=pk).update(superseded=True)


def _matches_of(agents: list[int]) -> QuerySet[Match]:
    entrants = list(Entrant.objects.filter(agent__in=agents).values_list("pk", flat=True))
    return Match.objects.filter(Q(first__in=entrants) | Q(second__in=entrants))
