"""Whether each part of a running ladder works. None means that it is unused, or cannot be told."""

from datetime import timedelta

from django.conf import settings
from django.db import Error as DatabaseError
from django.utils import timezone

from pokeladder.ladder.models import Ladder, Match
from pokeladder.ladder.monitoring.heartbeat import SILENCE_SECONDS, upkeep_is_recent


def database_answers() -> bool:
    try:
        Ladder.objects.exists()
    except DatabaseError:
        return False
    return True


def health() -> dict[str, bool | None]:
    redis = upkeep = None
    if settings.REDIS_URL:
        upkeep = upkeep_is_recent(settings.REDIS_URL)
        redis = upkeep is not None
    # Upkeep would have taken these back.
    long_ago = timezone.now() - timedelta(seconds=SILENCE_SECONDS)
    abandoned = Match.objects.filter(state=Match.State.RUNNING, held_until__lt=long_ago)
    try:
        upkeep = False if abandoned.exists() else upkeep
    except DatabaseError:
        return {"database": False, "redis": redis, "upkeep": upkeep}
    return {"database": True, "redis": redis, "upkeep": upkeep}
