"""Notices when it is for want of something of ours that a connection cannot be made."""

import errno
import math
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

from pokeladder.battle.base.errors import Shortage, Trouble
from pokeladder.battle.base.shortages import short_of, trouble_in

NO_PORT = (errno.EADDRNOTAVAIL, errno.EADDRINUSE, errno.EAGAIN)
# By the time that we hear of a failed lookup, a few files may have been closed.
SPARE_FILES = 8
LATELY_SECONDS = 2

_met = ContextVar[list[Trouble]]("met")
# When the last shortage was met, and what was said of it.
_latest = (-math.inf, "")


@contextmanager
def shortages_met() -> Iterator[list[Trouble]]:
    """By the sockets opened inside. The client tries many addresses, and reports only the last."""
    token = _met.set([])
    try:
        yield _met.get()
    finally:
        _met.reset(token)


class WatchedSocket(socket.socket):
    def __init__(self, family: int, kind: int, protocol: int) -> None:
        try:
            super().__init__(family, kind, protocol)
        except OSError as error:
            _note(trouble_in(error))
            raise

    def connect(self, address: Any) -> None:
        try:
            super().connect(address)
        except OSError as error:
            _note(self._want_of_ports(address) if error.errno in NO_PORT else trouble_in(error))
            raise

    def _want_of_ports(self, address: Any) -> Trouble | None:
        """An address that we have no way to, which an owner can choose, gives the same error."""
        try:
            # This sends nothing, and takes its port from another stock.
            with socket.socket(self.family, socket.SOCK_DGRAM) as probe:
                probe.connect(address)
        except OSError as error:
            return trouble_in(error)
        return short_of("local ports")


def shortage_behind_a_lookup() -> Trouble | None:
    """With no file to spare, the system's resolver may say that the name does not exist."""
    try:
        with ExitStack() as spare:
            for _ in range(SPARE_FILES):
                spare.enter_context(socket.socket())
    except OSError as error:
        _note(trouble_in(error))
    when, message = _latest
    return Shortage(message) if time.monotonic() - when < LATELY_SECONDS else None


def _note(shortage: Trouble | None) -> None:
    global _latest
    if shortage:
        _met.get([]).append(shortage)
        _latest = time.monotonic(), str(shortage)
