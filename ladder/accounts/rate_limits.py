"""Rate limits, counted in the database so that every web process shares them."""

from datetime import timedelta
from ipaddress import IPv6Address, ip_address, ip_network
from math import ceil

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from pokeladder.battle.base.errors import UserError
from pokeladder.ladder.models import RateCount

WINDOW = timedelta(hours=1)
# An account takes this many addresses' worth of wrong passwords, so one alone cannot lock it.
ADDRESSES_TO_LOCK = 5
NOUNS = {
    "failed_logins": "wrong passwords",
    "signups": "new accounts from your address",
    "resets": "password resets",
    "registrations": "new agents",
    "checks": "checks",
}


class TooOften(UserError):
    def __init__(self, rate: str, most: int, seconds: int) -> None:
        minutes = ceil(seconds / 60)
        super().__init__(
            f"Too many {NOUNS[rate]}: the limit is {most} an hour. "
            f"Try again in {minutes} minute{'s' * (minutes > 1)}."
        )
        self.seconds = seconds


def client_of(request: HttpRequest) -> str:
    stated: str = request.META.get("REMOTE_ADDR", "")
    try:
        address = ip_address(stated)
    except ValueError:
        return stated
    if isinstance(address, IPv6Address):
        # One subscriber has a whole /64.
        return str(address.ipv4_mapped or ip_network((address.packed, 64), strict=False))
    return str(address)


def spend(rate: str, who: str, *, times: int = 1) -> None:
    """Counts one more, or raises TooOften. `times` multiplies the limit."""
    if rate not in settings.LIMITS:
        return
    most, now = settings.LIMITS[rate] * times, timezone.now()
    with transaction.atomic():
        counts = RateCount.objects.select_for_update()
        fresh = {"count": 0, "ends_at": now + WINDOW}
        counted, _ = counts.get_or_create(key=_key(rate, who), defaults=fresh)
        if counted.ends_at <= now:
            counted.count, counted.ends_at = 0, now + WINDOW
        if counted.count >= most:
            raise TooOften(rate, most, ceil((counted.ends_at - now).total_seconds()))
        counted.count += 1
        counted.save()
    # Afterwards, since two transactions could each hold a row that the other counts on next.
    transaction.on_commit(_forget_ended)


@transaction.atomic
def _forget_ended() -> None:
    ended = RateCount.objects.select_for_update(skip_locked=True).filter(
        ends_at__lte=timezone.now()
    )
    RateCount.objects.filter(pk__in=ended.values("pk")).delete()


@transaction.atomic
def count_a_guess(client: str, username: str) -> None:
    """Before the password is tried, or guesses made at the same time would all get through."""
    spend("failed_logins", client)
    spend("failed_logins", f"account {username}", times=ADDRESSES_TO_LOCK)


def refund_a_guess(client: str, username: str) -> None:
    for who in (client, f"account {username}"):
        counted = RateCount.objects.filter(key=_key("failed_logins", who), count__gt=0)
        counted.update(count=F("count") - 1)


def _key(rate: str, who: str) -> str:
    return salted_hmac(f"rate {rate}", who, algorithm="sha256").hexdigest()
