"""What a harness of several calls has bought toward one decision, kept in case it is cut off."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from battle.agent import Usage, add_usage


class Draft:
    def __init__(
        self,
        replies: dict[str, Any] | None = None,
        usage: Usage | None = None,
        write: Callable[["Draft"], Awaitable[None]] | None = None,
    ) -> None:
        # By stage, as JSON.
        self.replies = dict(replies or {})
        self.usage = usage
        self._write = write
        self._writing: asyncio.Task[None] | None = None

    def keep(self, stage: str, reply: object, usage: Usage | None) -> None:
        """Returns at once: a slow database must not be on the agent's clock."""
        self.replies[stage], self.usage = reply, add_usage(self.usage, usage)
        self._writing = asyncio.create_task(self._write_after(self._writing))

    async def written(self) -> None:
        if self._writing:
            await asyncio.shield(self._writing)

    async def _write_after(self, earlier: asyncio.Task[None] | None) -> None:
        if earlier:
            await earlier
        # The decision's own write comes next, and reports any trouble that lasts.
        with suppress(Exception):
            if self._write:
                await self._write(self)
