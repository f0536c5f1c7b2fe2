"""The client for an agent behind a URL."""

import asyncio
import base64
import json
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime

import aiohttp
from standardwebhooks import Webhook

from pokeladder.battle.base.errors import Shortage
from pokeladder.battle.play.agent import AgentFault, Answer, Ending, Player, Unreachable
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.remote import protocol
from pokeladder.bots.remote.outbound import MAYBE_DOWN_STATUSES, MaybeDown, exchange

HELLO_SECONDS = 10.0
END_SECONDS = 2.0
RELOAD_SECONDS = 0.25


class Unproven(Unreachable):
    """The server has not shown that it is the owner's, so it is sent nothing but hello."""


def new_signing_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


class Endpoint:
    def __init__(
        self,
        session: aiohttp.ClientSession,
        url: str,
        *signing_secrets: str,
        proof: str | None = None,
        reload_secrets: Callable[[], Awaitable[list[str]]] | None = None,
    ) -> None:
        """With a `proof`, every hello has to return it."""
        self._session = session
        self._url = url
        self._signers = [Webhook(secret) for secret in signing_secrets]
        self._reload_secrets = reload_secrets
        self._proof = proof
        self._proven = not proof
        self._omit: frozenset[str] = frozenset()

    def player(self, name: str, version: str | None) -> Player:
        return Player(name, version, self.decide, on_end=self.end, prepare=self._prepare)

    def _prepare(self, observation: Observation) -> None:
        """The observation keeps its costly parts once they are read."""
        for name in {"state", "text", "decision_id"} - self._omit:
            getattr(observation, name)

    async def hello(self, seconds: float = HELLO_SECONDS) -> protocol.Hello:
        try:
            async with asyncio.timeout(seconds):
                hello = protocol.parse_hello(await self._post(protocol.hello_message(), seconds))
        except TimeoutError:
            raise Unreachable(f"No answer to hello came within {seconds:.3g} s.") from None
        except AgentFault as fault:
            if fault.cause != "malformed":
                raise Unreachable(f"Hello failed. {fault}") from None
            hello = protocol.Hello()
        self._proven = not self._proof or hello.proof == self._proof
        if not self._proven:
            found = "another proof token than its owner's" if hello.proof else "no proof token"
            raise Unproven(
                f"The reply to hello has {found}. "
                'Put the one from your agent\'s page in it, as {"proof": "…"}.'
            )
        self._omit = hello.omit
        return hello

    async def decide(self, observation: Observation) -> Answer:
        """The caller holds the deadline."""
        seconds = observation.deadline_ms / 1000
        due = time.monotonic() + seconds
        if not self._proven:
            await self._hello_before(due)
        try:
            body = await self._post(protocol.decide_message(observation, self._omit), seconds)
            legal = [action.id for action in observation.actions]
            return protocol.parse_answer(body, legal, bool(observation.talk))
        except AgentFault as fault:
            if fault.cause == "http_error":
                await self._follow_rotation()
            if isinstance(fault, MaybeDown):
                await self._hello_before(due)
            raise

    async def _hello_before(self, due: float) -> None:
        # Ends before the deadline does, so that a dead server waits and is not timed out.
        await self.hello(min(HELLO_SECONDS, 0.9 * (due - time.monotonic())))

    async def _follow_rotation(self) -> None:
        """The agent may have moved to a secret made since its match began."""
        if self._reload_secrets:
            # This is on its clock, so our own trouble must neither hold it up nor end its game.
            with suppress(Exception):
                async with asyncio.timeout(RELOAD_SECONDS):
                    self._signers = [Webhook(secret) for secret in await self._reload_secrets()]

    async def end(self, ending: Ending) -> None:
        with suppress(AgentFault, Unreachable, TimeoutError, Shortage):
            async with asyncio.timeout(END_SECONDS):
                if not self._proven:
                    await self.hello()
                await self._post(protocol.end_message(ending), END_SECONDS)

    async def _post(self, message: dict[str, object], seconds: float) -> bytes:
        body = json.dumps(message, separators=(",", ":")).encode()
        headers = self._headers(body)
        reply = await exchange(
            self._session, self._url, headers, body, seconds, protocol.LONGEST_REPLY_BYTES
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
            "webhook-signature": " ".join(s.sign(message_id, now, body) for s in self._signers),
        }
