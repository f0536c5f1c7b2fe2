"""The secret URL by which an inbound agent connects."""

from collections import defaultdict
from dataclasses import dataclass
from hashlib import sha256

from django.conf import settings
from django.utils import timezone
from django.utils.crypto import salted_hmac
from yarl import URL

from pokeladder.bots.remote.endpoint import new_signing_secret
from pokeladder.ladder.models import Agent, Gateway

PREFIX = "/connect/"
# A client that leaves after N games then leaves no match half played, if N is even.
GAMES_AT_ONCE = 1
NOT_CONNECTED = "It is not connected."


@dataclass(frozen=True, slots=True)
class Admission:
    agent: int
    digest: str
    games_at_once: int
    formats: tuple[str, ...]


def digest(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()


def issue_url(agent: Agent, site: str | None, *, rotate: bool = False) -> str:
    """The same each time, until it is rotated. `site` is where the asker found us.

    Its secret is made with the site's key, so the database alone does not yield it.
    """
    if rotate:
        agent.signing_secret = new_signing_secret()
    secret = salted_hmac("connect", agent.signing_secret, algorithm="sha256").hexdigest()[:40]
    agent.connect_digest = digest(secret)
    unless_deleted = Agent.objects.filter(pk=agent.pk).exclude(closed=Agent.Closed.DELETED)
    unless_deleted.update(signing_secret=agent.signing_secret, connect_digest=agent.connect_digest)
    base = URL(settings.PUBLIC_URL or site or "http://127.0.0.1:8000")
    base = base.with_scheme("wss" if base.scheme == "https" else "ws")
    return str(base.with_path(f"{PREFIX}{secret}/showdown/websocket"))


def running_site() -> str | None:
    gateway = Gateway.objects.filter(until__gt=timezone.now()).order_by("until").last()
    return f"http://{gateway.address}" if gateway else None


def admissions() -> dict[int, Admission]:
    rows = Agent.objects.filter(is_inbound=True, closed="").order_by("ladders")
    formats = defaultdict[tuple[int, str, int], dict[str, None]](dict)
    for pk, hashed, at_once, format_id in rows.values_list(
        "pk", "connect_digest", "games_at_once", "ladders__format"
    ):
        formats[pk, hashed, at_once][format_id] = None
    return {key[0]: Admission(*key, tuple(filter(None, its))) for key, its in formats.items()}
