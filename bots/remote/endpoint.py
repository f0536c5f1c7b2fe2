"""The client for an agent behind a URL."""

import asyncio
import base64
import hashlib
import json
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import aiohttp
from standardwebhooks import Webhook

from pokeladder.battle.base.errors import Shortage
from pokeladder.battle.play.agent import AgentFault, Answer, Ending, Player, Unreachable
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.remote import protocol
from pokeladder.bots.remote.outbound import MaybeDown, exchange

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
        format_id: str | None = None,
        proof: str | None = None,
        reload_secrets: Callable[[], Awaitable[list[str]]] | None = None,
    ) -> None:
        """With a `proof`, every hello has to return it."""
        self._session = session
        self._url = url
        self._hello_message = protocol.hello_message(format_id)
        self._signers = [Webhook(secret) for secret in signing_secrets]
        self._reload_secrets = reload_secrets
        self._proof = proof
        self._proven = not proof
        self._omit: frozenset[str] = frozenset()
        # What went wrong in delivery. Asking again after one of these is a retry of that message.
        self._delivery_faults: set[str | None] = set()

    def player(self, name: str, version: str | None) -> Player:
        return Player(name, version, self.decide, on_end=self.end, prepare=self._prepare)

    def _prepare(self, observation: Observation) -> None:
        """The observation keeps its costly parts once they are read."""
        for name in {"state", "text"} - self._omit | {"decision_id"}:
            getattr(observation, name)

    async def hello(self, seconds: float = HELLO_SECONDS) -> protocol.Hello:
        try:
            async with asyncio.timeout(seconds):
                body = await self._post(self._hello_message, seconds, secrets.token_hex())
                hello = protocol.parse_hello(body)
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
        due = time.monotonic() + observation.deadline_ms / 1000
        if not self._proven:
            await self._hello_before(due)
        try:
            return await self._ask(observation, due)
        except Unreachable as error:
            # A short wait is on its own clock, and so uses none of the game's few excuses.
            if not 0 < error.retry_after <= (due - time.monotonic()) / 2:
                raise
            await asyncio.sleep(error.retry_after)
        left_ms = max(1, round(1000 * (due - time.monotonic())))
        return await self._ask(replace(observation, deadline_ms=left_ms), due)

    async def _ask(self, observation: Observation, due: float) -> Answer:
        message = protocol.decide_message(observation, self._omit)
        # After a bad answer it is a new message, or an idempotent agent would repeat that answer.
        complaint = None if observation.error in self._delivery_faults else observation.error
        event = (observation.decision_id, complaint)
        try:
            body = await self._post(message, observation.deadline_ms / 1000, event)
        except MaybeDown as fault:
            self._delivery_faults.add(str(fault))
            await self._follow_rotation()
            await self._hello_before(due)
            raise
        legal = [action.id for action in observation.actions]
        return protocol.parse_answer(body, legal, bool(observation.talk))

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
                await self._post(
                    protocol.end_message(ending), END_SECONDS, (ending.game_id, ending.side)
                )

    async def _post(self, message: dict[str, object], seconds: float, event: object) -> bytes:
        """`event` is equal for every attempt to deliver one message, and for no other."""
        body = json.dumps(message, separators=(",", ":")).encode()
        headers = self._headers(body, event)
        reply = await exchange(
            self._session, self._url, headers, body, seconds, protocol.LONGEST_REPLY_BYTES
        )
        if 200 <= reply.status < 300:
            return reply.body
        answered = f"The endpoint answered HTTP {reply.status}."
        if reply.status < 400:
            answered += " Redirects are not followed: give the final URL."
        elif wait := reply.retry_after:
            raise Unreachable(f"{answered} It asks us to wait {wait:,.0f} s.", wait)
        # A tunnel or a host with nothing behind it may answer with any status at all.
        raise MaybeDown("http_error", answered)

    def _headers(self, body: bytes, event: object) -> dict[str, str]:
        digest = hashlib.sha256(json.dumps(event).encode()).hexdigest()
        message_id, now = f"msg_{digest[:24]}", datetime.now(UTC)
        return {
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(s.sign(message_id, now, body) for s in self._signers),
        }
