"""Every request to a server that a user named is made here."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import aiohttp

from pokeladder.battle.base.errors import Trouble
from pokeladder.battle.base.shortages import trouble_in
from pokeladder.battle.play.agent import AgentFault, Unreachable
from pokeladder.bots.remote.dialling import shortage_behind_a_lookup, shortages_met
from pokeladder.bots.remote.protocol import clean_text

CONNECT_SECONDS = 10.0
LONGEST_RETRY_AFTER_SECONDS = 24 * 3600


class MaybeDown(AgentFault):
    """A fault only if the server still answers a greeting."""


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def retry_after(self) -> float:
        """The seconds for which its headers ask us to stay away; 0 if they do not."""
        stated, seconds = self.headers.get("retry-after", ""), 0.0
        with suppress(ValueError, TypeError, OverflowError):
            when = parsedate_to_datetime(stated)
            seconds = (when.replace(tzinfo=when.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
        with suppress(ValueError):
            seconds = float(stated)
        with suppress(ValueError):
            seconds = float(self.headers.get("retry-after-ms", "")) / 1000
        return bounded_wait(seconds)


def bounded_wait(seconds: float) -> float:
    return min(seconds, LONGEST_RETRY_AFTER_SECONDS) if seconds > 0 else 0.0


async def exchange(
    session: aiohttp.ClientSession,
    url: str,
    headers: dict[str, str],
    body: bytes | None,
    seconds: float,
    longest_reply: int,
    *,
    reads_errors: bool = False,
) -> Reply:
    """POSTs `body`, or GETs without one. The caller holds the deadline, `seconds` from now.

    Raises Shortage if the failure is ours.
    """
    connect_seconds = min(CONNECT_SECONDS, 0.9 * seconds)
    common = {
        "content-type": "application/json",
        # A compressed reply could hide any size inside our limit.
        "accept-encoding": "identity",
        "user-agent": "pokeladder",
    }
    with shortages_met() as met:
        try:
            async with session.request(
                "GET" if body is None else "POST",
                url,
                data=body,
                headers=common | headers,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(connect=connect_seconds, ceil_threshold=60),
            ) as response:
                wanted = reads_errors or 200 <= response.status < 300
                content = await _read(response, longest_reply) if wanted else b""
                return Reply(response.status, response.headers, content)
        except AgentFault:
            raise
        except Exception as error:
            raise _ours(error, met) or _theirs(error, connect_seconds) from None


def _ours(error: Exception, met: list[Trouble]) -> Trouble | None:
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return trouble_in(error.os_error) or shortage_behind_a_lookup()
    if met and isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
        return met[0]
    return trouble_in(error)


def _theirs(error: Exception, connect_seconds: float) -> Exception:
    if isinstance(error, aiohttp.ConnectionTimeoutError):
        return Unreachable(f"No connection within {connect_seconds:.3g} s.")
    if isinstance(error, aiohttp.ClientConnectorError):
        return Unreachable(f"Could not connect: {_why(error)}")
    if isinstance(error, ValueError):
        return Unreachable(f"The URL cannot be dialled: {_why(error)}")
    # Whatever it was, the server brought it about, and must not void a match by it.
    return MaybeDown("http_error", f"The exchange broke off: {_why(error)}")


async def _read(response: aiohttp.ClientResponse, longest: int) -> bytes:
    if response.headers.get("content-encoding", "identity").lower() != "identity":
        raise AgentFault("malformed", "The reply is compressed. Send it as plain JSON.")
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > longest:
            raise AgentFault("malformed", f"The reply is over {longest // 1024} KB.")
    return bytes(body)


def _why(error: Exception) -> str:
    cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else error
    if isinstance(cause, ConnectionError) and cause.errno:
        reason = os.strerror(cause.errno)
    elif isinstance(cause, aiohttp.ClientResponseError):
        reason = "the reply is not HTTP"
    else:
        reason = getattr(cause, "strerror", None) or str(cause) or type(cause).__name__
    return clean_text(reason, 300).rstrip(".") + "."
