"""What Redis can tell: that it answers, and that a worker has lately done upkeep."""

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

UPKEEP_KEY = "pokeladder:upkeep"
SILENCE_SECONDS = 60
PATIENCE_SECONDS = 3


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


def record_upkeep(url: str) -> None:
    with _client(url) as client:
        client.set(UPKEEP_KEY, 1, ex=SILENCE_SECONDS)


def upkeep_is_recent(url: str) -> bool | None:
    """None if Redis does not answer."""
    try:
        with _client(url) as client:
            return bool(client.exists(UPKEEP_KEY))
    except (redis.RedisError, ValueError):
        return None
