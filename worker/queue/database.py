"""Keeps the ORM off the event loop, where it would count as agents' latency."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from django.conf import settings
from django.db import Error, connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def limit_locks(connection: BaseDatabaseWrapper, **_: object) -> None:
    """A worker frozen inside a transaction would hold its locks, and so stop every other."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            # Short enough that those who wait for it keep their own leases.
            milliseconds = round(1000 * settings.LEASE_SECONDS / 2)
            cursor.execute(f"SET idle_in_transaction_session_timeout = {milliseconds}")


class Database:
    """One thread, and so one connection and one order of writes."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="database")

    async def __call__(
        self,
        work: Callable[Arguments, Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        def run() -> Result:
            try:
                return work(*args, **kwargs)
            except Error:
                # The next call reconnects.
                connection.close()
                raise

        # Shielded, so that an answer that has arrived is written even while we stop.
        return await asyncio.shield(asyncio.wrap_future(self._thread.submit(run)))

    def close(self) -> None:
        self._thread.submit(connections.close_all)
        self._thread.shutdown()
