"""Whether each part of a running ladder works. None means that it is unused, or cannot be told."""

import shutil
from datetime import timedelta

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from django.utils import timezone

from pokeladder.ladder.models import Ladder, Match
from pokeladder.ladder.monitoring import troubles
from pokeladder.ladder.monitoring.heartbeat import SILENCE_SECONDS, upkeep_is_recent

LEAST_FREE_BYTES = 2**20


def database_answers() -> bool:
    try:
        Ladder.objects.exists()
    except DatabaseError:
        return False
    return True


def _has_room() -> bool:
    """An idle ladder writes nothing, and so would not find out."""
    if connection.vendor != "sqlite":
        return True
    try:
        return shutil.disk_usage(connection.settings_dict["NAME"]).free >= LEAST_FREE_BYTES
    except OSError:
        return False


def health() -> dict[str, bool | None]:
    redis = upkeep = None
    if settings.REDIS_URL:
        upkeep = upkeep_is_recent(settings.REDIS_URL)
        redis = upkeep is not None
    # Upkeep would have taken these back.
    long_ago = timezone.now() - timedelta(seconds=SILENCE_SECONDS)
    abandoned = Match.objects.filter(state=Match.State.RUNNING, held_until__lt=long_ago)
    troubled = troubles.recent()
    try:
        upkeep = False if abandoned.exists() else upkeep
        database = "database" not in troubled and _has_room()
    except DatabaseError:
        database = False
    machine = {part: part not in troubled for part in ("capacity", "install")}
    return {"database": database, "redis": redis, "upkeep": upkeep, **machine}
