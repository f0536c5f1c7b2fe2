"""Tells when this process has run short of something that the system hands out."""

import errno
import resource
import socket
from collections.abc import Iterator
from contextlib import suppress

from pokeladder.battle.base.errors import Shortage, Trouble

# The second is the most that macOS gives.
OPEN_FILES_WANTED = (65536, 10240)
LACKS = {
    errno.EMFILE: "open files. Raise the hard limit (`ulimit -Hn`), or play fewer games at once",
    errno.ENFILE: "open files, in the whole system",
    errno.ENOMEM: "memory",
    errno.ENOBUFS: "network buffers",
    errno.ENOSPC: "disk space",
    errno.EDQUOT: "disk space",
}


def raise_the_file_limit() -> None:
    """Each game holds a connection, and a shell may allow as few as 256. Children inherit it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for most in OPEN_FILES_WANTED:
        wanted = most if hard == resource.RLIM_INFINITY else min(most, hard)
        with suppress(ValueError, OSError):
            if soft != resource.RLIM_INFINITY and soft < wanted:
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            return


def short_of(what: str) -> Shortage:
    return Shortage(f"This machine has run out of {what}.")


def causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.exceptions[0] if isinstance(error, ExceptionGroup) else error.__cause__


def trouble_in(error: BaseException) -> Trouble | None:
    for cause in causes(error):
        if isinstance(cause, Trouble):
            return cause
        if isinstance(cause, MemoryError):
            return short_of("memory")
        if isinstance(cause, RuntimeError) and cause.args == ("can't start new thread",):
            return short_of("memory or threads")
        if isinstance(cause, socket.gaierror):
            return short_of("memory") if cause.errno == socket.EAI_MEMORY else None
        if isinstance(cause, OSError) and cause.errno in LACKS:
            return short_of(LACKS[cause.errno])
    return None
