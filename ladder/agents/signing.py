"""Rotates an endpoint's signing secret. For a while both sign, so that no request is refused."""

from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from pokeladder.battle.base.errors import UserError
from pokeladder.bots.remote.endpoint import new_signing_secret
from pokeladder.ladder.models import Agent

OVERLAP_HOURS = 24


def rotate_secret(agent: Agent) -> None:
    if not agent.url:
        raise UserError("Only an endpoint has a signing secret.")
    now = timezone.now()
    # A second click must not drop the secret that the agent still checks with.
    settled = Agent.objects.filter(pk=agent.pk).exclude(old_secret_until__gt=now)
    if not settled.update(
        old_secret=F("signing_secret"),
        old_secret_until=now + timedelta(hours=OVERLAP_HOURS),
        signing_secret=new_signing_secret(),
    ):
        raise UserError("The old secret is still in use. End it before you rotate again.")


def end_old_secret(agent: Agent) -> None:
    Agent.objects.filter(pk=agent.pk).update(old_secret="", old_secret_until=None)


def current_secrets(agent_id: int) -> list[str]:
    return Agent.objects.get(pk=agent_id).signing_secrets
