"""What Redis can tell: that it answers, and that workers have lately done each chore of upkeep."""

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

CHORE_NAMES = ("recover", "refit", "plan")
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


def record_chore(url: str, chore: str) -> None:
    with _client(url) as client:
        client.set(f"pokeladder:{chore}", 1, ex=SILENCE_SECONDS)


def upkeep_is_recent(url: str) -> bool | None:
    """None if Redis does not answer."""
    try:
        with _client(url) as client:
            return all(client.exists(f"pokeladder:{chore}") for chore in CHORE_NAMES)
    except (redis.RedisError, ValueError):
        return None
