"""The client for an agent behind a URL. Every request to a user's server is made here."""

import asyncio
import base64
import json
import os
import secrets
import time
from contextlib import suppress
from datetime import UTC, datetime

import aiohttp
from standardwebhooks import Webhook

from battle.agent import AgentFault, Answer, Ending, Player, Unreachable
from battle.observation import Observation
from bots.protocol import (
    LONGEST_REPLY_BYTES,
    Hello,
    clean_text,
    decide_message,
    end_message,
    hello_message,
    parse_answer,
    parse_hello,
)

CONNECT_SECONDS = 10.0
HELLO_SECONDS = 10.0
END_SECONDS = 2.0
MAYBE_DOWN_STATUSES = (429, 502, 503, 504)


class _MaybeDown(AgentFault):
    """A fault only if the endpoint still answers `hello`."""


def new_signing_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


class Endpoint:
    def __init__(self, session: aiohttp.ClientSession, url: str, secret: str) -> None:
        self._session = session
        self._url = url
        self._signer = Webhook(secret)
        self._omit: frozenset[str] = frozenset()

    def player(self, name: str, version: str | None) -> Player:
        return Player(name, version, self.decide, on_end=self.end)

    async def hello(self, seconds: float = HELLO_SECONDS) -> Hello:
        try:
            async with asyncio.timeout(seconds):
                hello = parse_hello(await self._post(hello_message(), seconds))
        except TimeoutError:
            raise Unreachable(f"No answer to hello came within {seconds:.3g} s.") from None
        except AgentFault as fault:
            if fault.cause != "malformed":
                raise Unreachable(f"Hello failed. {fault}") from None
            hello = Hello()
        self._omit = hello.omit
        return hello

    async def decide(self, observation: Observation) -> Answer:
        """The caller holds the deadline."""
        seconds = observation.deadline_ms / 1000
        due = time.monotonic() + seconds
        try:
            body = await self._post(decide_message(observation, self._omit), seconds)
        except _MaybeDown:
            # Ends before the deadline does, so that a dead server waits and is not timed out.
            await self.hello(min(HELLO_SECONDS, 0.9 * (due - time.monotonic())))
            raise
        return parse_answer(body, [action.id for action in observation.actions])

    async def end(self, ending: Ending) -> None:
        with suppress(AgentFault, Unreachable, TimeoutError):
            async with asyncio.timeout(END_SECONDS):
                await self._post(end_message(ending), END_SECONDS)

    async def _post(self, message: dict[str, object], seconds: float) -> bytes:
        body = json.dumps(message, separators=(",", ":")).encode()
        connect_seconds = min(CONNECT_SECONDS, 0.9 * seconds)
        try:
            async with self._session.post(
                self._url,
                data=body,
                headers=self._headers(body),
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(connect=connect_seconds, ceil_threshold=60),
            ) as response:
                return await _read(response)
        except aiohttp.ConnectionTimeoutError:
            raise Unreachable(f"No connection within {connect_seconds:.3g} s.") from None
        except aiohttp.ClientConnectorError as error:
            raise Unreachable(f"Could not connect: {_why(error)}") from None
        except ValueError as error:
            raise Unreachable(f"The URL cannot be dialled: {_why(error)}") from None
        except AgentFault:
            raise
        except Exception as error:
            # Whatever it was, the endpoint brought it about, and must not void a match by it.
            raise _MaybeDown("http_error", f"The exchange broke off: {_why(error)}") from None

    def _headers(self, body: bytes) -> dict[str, str]:
        message_id, now = f"msg_{secrets.token_hex(12)}", datetime.now(UTC)
        return {
            "content-type": "application/json",
            # A compressed reply could hide any size inside our limit.
            "accept-encoding": "identity",
            "user-agent": "pokeladder",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(message_id, now, body),
        }


async def _read(response: aiohttp.ClientResponse) -> bytes:
    status = response.status
    if 300 <= status < 400:
        message = f"The endpoint answered HTTP {status}. Redirects are not followed: "
        raise AgentFault("http_error", message + "give the final URL.")
    if not 200 <= status < 300:
        fault = _MaybeDown if status in MAYBE_DOWN_STATUSES else AgentFault
        raise fault("http_error", f"The endpoint answered HTTP {status}.")
    if response.headers.get("content-encoding", "identity").lower() != "identity":
        raise AgentFault("malformed", "The reply is compressed. Send it as plain JSON.")
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > LONGEST_REPLY_BYTES:
            raise AgentFault("malformed", f"The reply is over {LONGEST_REPLY_BYTES // 1024} KB.")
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
