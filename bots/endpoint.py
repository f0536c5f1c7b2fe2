"""The client for an agent behind a URL."""

import asyncio
import base64
import json
import secrets
import time
from contextlib import suppress
from datetime import UTC, datetime

import aiohttp
from standardwebhooks import Webhook

from battle.agent import AgentFault, Answer, Ending, Player, Unreachable
from battle.observation import Observation
from bots.exchange import MAYBE_DOWN_STATUSES, MaybeDown, exchange
from bots.protocol import (
    LONGEST_REPLY_BYTES,
    Hello,
    decide_message,
    end_message,
    hello_message,
    parse_answer,
    parse_hello,
)

HELLO_SECONDS = 10.0
END_SECONDS = 2.0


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
        except MaybeDown:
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
        headers = self._headers(body)
        reply = await exchange(
            self._session, self._url, headers, body, seconds, LONGEST_REPLY_BYTES
        )
        answered = f"The endpoint answered HTTP {reply.status}."
        if 300 <= reply.status < 400:
            raise AgentFault(
                "http_error", f"{answered} Redirects are not followed: give the final URL."
            )
        if not 200 <= reply.status < 300:
            fault = MaybeDown if reply.status in MAYBE_DOWN_STATUSES else AgentFault
            raise fault("http_error", answered)
        return reply.body

    def _headers(self, body: bytes) -> dict[str, str]:
        message_id, now = f"msg_{secrets.token_hex(12)}", datetime.now(UTC)
        return {
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(message_id, now, body),
        }
