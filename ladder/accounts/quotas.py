"""What one account may hold."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Sum

from pokeladder.battle.base.errors import UserError
from pokeladder.ladder.models import Agent

NOUNS = {"agents": "agents", "tokens": "API tokens", "games_at_once": "games at once"}
ADVICE = {
    "agents": "Delete one, or give it a new URL, model or version.",
    "tokens": "Revoke one first.",
    "games_at_once": "Its agents share them: choose fewer, for this one or another.",
}


@dataclass(frozen=True, slots=True)
class Quota:
    noun: str
    used: int
    most: int


def usage(owner: User) -> dict[str, Quota]:
    """By name, the quotas that are in force."""
    agents = Agent.objects.owned_by(owner.pk)
    used = {
        "agents": agents.count(),
        "tokens": owner.tokens.count(),
        "games_at_once": agents.aggregate(all=Sum("games_at_once", default=0))["all"],
    }
    limits = settings.LIMITS
    return {name: Quota(NOUNS[name], used[name], limits[name]) for name in used if name in limits}


@contextmanager
def within_quotas(owner: User | None) -> Iterator[None]:
    """A transaction that is undone if it takes the account past a quota, or further past one."""
    with transaction.atomic():
        if owner is None:
            yield  # The operator has none.
            return
        # Locked, so that two requests cannot both take its last place.
        if not User.objects.select_for_update(no_key=True).filter(pk=owner.pk, is_active=True):
            raise UserError("The account has been disabled or deleted.")
        before = usage(owner)
        yield
        for name, quota in usage(owner).items():
            if quota.used > max(quota.most, before[name].used):
                raise UserError(
                    f"An account's quota of {quota.noun} is {quota.most}, and this would make "
                    f"{quota.used}. {ADVICE[name]}"
                )
