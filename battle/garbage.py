"""Python's garbage collector, set for a process that plays many games at once."""

import gc

# Nearly all that a turn makes is freed by the next, with no collector. At the usual 700 it would
# be walked again and again first.
YOUNG_OBJECTS = 50_000


def settle() -> None:
    """Keeps what is loaded by now, which is large and lasts, out of every later collection."""
    gc.unfreeze()
    gc.collect()
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)
