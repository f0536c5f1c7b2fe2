"""What Redis can tell: that it answers, which chores were done lately, and workers' troubles."""

import math
from collections.abc import Iterable
from contextlib import suppress

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

CHORE_NAMES = ("recover", "refit", "plan")
SILENCE_SECONDS = 60
PATIENCE_SECONDS = 3
# Celery's own default is to wait for ever. It can afford more patience than a page.
BROKER_OPTIONS = {"socket_connect_timeout": 10, "socket_timeout": 10, "socket_keepalive": True}


def _client(url: str) -> redis.Redis:
    return redis.Redis.from_url(
        url,
        socket_connect_timeout=PATIENCE_SECONDS,
        socket_timeout=PATIENCE_SECONDS,
        retry=Retry(NoBackoff(), 0),
    )


def redis_problem(url: str) -> str | None:
    try:
        with _client(url) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        return str(error)
    return None


def record_chore(url: str, chore: str) -> None:
    with _client(url) as client:
        client.set(f"pokeladder:{chore}", 1, ex=SILENCE_SECONDS)


def share_troubles(url: str, seconds_by_part: dict[str, float]) -> None:
    with suppress(redis.RedisError), _client(url) as client:
        for part, seconds in seconds_by_part.items():
            client.set(f"pokeladder:trouble:{part}", 1, ex=math.ceil(seconds))


def shared_troubles(url: str, parts: Iterable[str]) -> list[str]:
    with suppress(redis.RedisError, ValueError), _client(url) as client:
        return [part for part in parts if client.exists(f"pokeladder:trouble:{part}")]
    return []


def upkeep_is_recent(url: str) -> bool | None:
    """None if Redis does not answer."""
    try:
        with _client(url) as client:
            return all(client.exists(f"pokeladder:{chore}") for chore in CHORE_NAMES)
    except (redis.RedisError, ValueError):
        return None
