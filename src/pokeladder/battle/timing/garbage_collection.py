"""Python's garbage collector, set for a process that plays many games at once."""

import asyncio
import gc
import time
from itertools import count

# Nearly all that a turn makes is freed by the next, with no collector. At the usual 700 it would
# be walked again and again first.
YOUNG_OBJECTS = 50_000
SLICE_SECONDS = 0.05
SLICES_TO_A_FULL_COLLECTION = 6000
# A process that uses less of a core than this makes little garbage, and is woken less often.
IDLE_SHARE = 0.02
IDLE_SLICE_SECONDS = 0.5


def settle() -> None:
    """Keeps what is loaded by now, which is large and lasts, out of every later collection."""
    gc.unfreeze()
    gc.collect()
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)


async def collect_in_slices() -> None:
    """For a loop that times answers, each of which waits for any collection under way.

    Left to itself, Python would stop 500 games for 150 ms every few seconds. This stops them for
    a millisecond often, and for a full collection every five minutes.
    """
    gc.disable()
    seconds = SLICE_SECONDS
    try:
        for number in count(1):
            used = time.process_time()
            await asyncio.sleep(seconds)
            is_idle = time.process_time() - used < IDLE_SHARE * seconds
            seconds = IDLE_SLICE_SECONDS if is_idle else SLICE_SECONDS
            gc.collect(0 if number % SLICES_TO_A_FULL_COLLECTION else 2)
    finally:
        gc.enable()
