"""Adds to a qualifier's end the time for which nothing was up to play its matches.

It goes by the lanes, which say that they are up. Late chores alone show only a busy machine.
"""

from datetime import datetime, timedelta
from math import ceil

from pokeladder.ladder.competitions.attendance import unplayed
from pokeladder.ladder.models import Competition

REPORT_SECONDS = 2
# One that is silent for longer was down. A ladder's queue also needs the chores, which plan it.
LANES_SILENCE_SECONDS, CHORES_SILENCE_SECONDS = 10, 60
CHORES = "chores"


def make_up_lost_time(competition: Competition, now: datetime, reporter: str) -> None:
    """The row is locked. `reporter` is a lane or `CHORES`, and is up."""
    before, stamp = competition.heard_at, now.timestamp()
    needed = set(unplayed(competition).order_by().values_list("lane", flat=True).distinct())
    # A queue that ran dry while the chores were down does not show that nothing was left to play.
    is_unplanned = CHORES in before and reporter != CHORES
    if not competition.is_round_robin and (needed or is_unplanned):
        needed.add(CHORES)
    heard = {part: before.get(part, stamp) for part in needed}
    silent = [
        at
        for part, at in before.items()
        if (part == CHORES and stamp - at > CHORES_SILENCE_SECONDS)
        or (part != CHORES and part in needed and stamp - at > LANES_SILENCE_SECONDS)
    ]
    if silent and min(silent) < competition.qualifier_ends_at.timestamp():
        competition.delay += timedelta(seconds=ceil(stamp - min(silent)))
        # Or the same time would be given back for each of them.
        heard = dict.fromkeys(needed, stamp)
    # Not at every look, since each write wakes every idle loop.
    elif reporter in heard and stamp - heard[reporter] >= REPORT_SECONDS:
        heard[reporter] = stamp
    if heard != before:
        competition.heard_at = heard
        competition.save(update_fields=["heard_at", "delay"])
