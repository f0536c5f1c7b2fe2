"""Keeps the record of which inbound agents are connected, and to which web process."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from pokeladder.ladder.models import Agent, Gateway, Presence

RENEW_SECONDS = 10
LASTS = timedelta(seconds=3 * RENEW_SECONDS)
# By agent and format, whether it is free.
Presences = dict[int, dict[str, bool]]


@transaction.atomic
def renew(gateway: Gateway) -> bool:
    """False if it had been given up for dead, and with it all that it had announced."""
    gateway.until = timezone.now() + LASTS
    if Gateway.objects.filter(pk=gateway.pk).update(until=gateway.until):
        return True
    gateway.save(force_insert=True)
    return False


@transaction.atomic
def announce(gateway: Gateway, news: Presences) -> bool:
    """False if it has to be renewed first."""
    if not Gateway.objects.filter(pk=gateway.pk).select_for_update(no_key=True).exists():
        return False
    earlier = Presence.objects.filter(gateway=gateway, agent__in=news)
    known = set(earlier.values_list("agent", "format"))
    earlier.delete()
    Presence.objects.bulk_create(
        Presence(gateway=gateway, agent_id=agent, format=format_id, is_free=is_free)
        for agent, formats in news.items()
        for format_id, is_free in formats.items()
    )
    # One that was away need not wait for our next knock.
    if arrived := [pk for pk in news if any((pk, each) not in known for each in news[pk])]:
        now = timezone.now()
        Agent.objects.filter(pk__in=arrived, contact_at__gt=now).update(contact_at=now)
    return True


@transaction.atomic
def forget(**which: object) -> None:
    doomed = Gateway.objects.filter(**which).select_for_update()
    Gateway.objects.filter(pk__in=list(doomed.values_list("pk", flat=True))).delete()


def forget_dead_gateways() -> None:
    if Gateway.objects.filter(until__lt=timezone.now()).exists():
        forget(until__lt=timezone.now())
