"""One call to a provider, and whose fault it is when that fails."""

import asyncio
import json
import re
import time
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import aiohttp

from pokeladder.battle.base.usage import Usage
from pokeladder.battle.play.agent import AgentFault, Busy, Refused, Unreachable
from pokeladder.bots.models.spec import ModelSpec
from pokeladder.bots.remote.outbound import MAYBE_DOWN_STATUSES, MaybeDown, Reply, exchange
from pokeladder.bots.remote.protocol import clean_text

LONGEST_REPLY_BYTES = 4 * 2**20
LONGEST_RETRY_AFTER_SECONDS = 24 * 3600
GREETING_SECONDS = 10.0
# Text that shares this many characters in a row with the key is taken for a part of it.
KEY_PART = 8

# Providers disagree about statuses, so their words count too.
PASSING = re.compile(r"in_flight_budget|upstream_provider_unavailable|upstream_credits")
BAD_KEY = re.compile(
    r"(invalid|incorrect|valid|expired|missing)[ _](x-)?api[ _-]?key"
    r"|api[ _]key[ _](not valid|invalid|expired)"
)
NO_CREDIT = re.compile(
    r"insufficient_(quota|funds)|credit[ _]balance|credits are depleted|spend[ _]limit|key limit"
    r"|api usage limits"
)
NO_MODEL = re.compile(
    r"model.{0,120}(not[ _]found|does not exist)|(invalid|not a valid|unknown) model"
)
THIS_REQUEST = re.compile(r"moderation|flagged|content[ _](filter|policy)")


class SchemaRejected(AgentFault):
    """The server does not take `response_format`."""


class Provider:
    def __init__(self, session: aiohttp.ClientSession, spec: ModelSpec, key: str) -> None:
        self._session, self._spec = session, spec
        self._headers = {"authorization": f"Bearer {key}"} if key else {}
        self._part = min(KEY_PART, len(key))
        self._key_parts = {key[i : i + self._part] for i in range(len(key) - self._part + 1)} - {""}

    async def post(self, path: str, request: dict[str, Any], seconds: float) -> Reply:
        due = time.monotonic() + seconds
        try:
            return await self._exchange(path, json.dumps(request).encode(), seconds)
        except (MaybeDown, Unreachable) as error:
            reason = self.public(str(error), 400)
            failure: Unreachable | AgentFault = Unreachable(reason)
            if self._spec.is_hosted:
                failure = Busy(reason)
            elif isinstance(error, MaybeDown):
                with suppress(Unreachable):
                    await self.greet(0.9 * (due - time.monotonic()))
                    failure = AgentFault("http_error", reason)
            failure.usage = Usage(calls=1) if isinstance(error, MaybeDown) else None
            raise failure from None

    async def greet(self, seconds: float = GREETING_SECONDS) -> None:
        """Raises Unreachable if an owner's own server is down. It costs nothing."""
        seconds = min(seconds, GREETING_SECONDS)
        try:
            async with asyncio.timeout(seconds):
                status = (await self._exchange("/models", None, seconds)).status
        except TimeoutError:
            raise Unreachable(f"No answer to /models came within {seconds:.3g} s.") from None
        except AgentFault as fault:
            if fault.cause != "malformed":
                raise Unreachable(self.public(str(fault), 400)) from None
        else:
            if status in MAYBE_DOWN_STATUSES:
                raise Unreachable(f"The server answered HTTP {status}.")

    async def _exchange(self, path: str, body: bytes | None, seconds: float) -> Reply:
        url = self._spec.base_url + path
        return await exchange(
            self._session,
            url,
            self._headers,
            body,
            seconds,
            LONGEST_REPLY_BYTES,
            reads_errors=bool(body),
        )

    async def require_success(self, reply: Reply, document: dict[str, Any], due: float) -> None:
        error = error_in(document)
        if 200 <= reply.status < 300 and not error:
            return
        status = reply.status
        if 200 <= status < 300:
            # OpenRouter has sent its 200 by the time that the model fails.
            code = error.get("code") if isinstance(error, dict) else None
            status = code if isinstance(code, int) and 400 <= code < 600 else 502
        words = reply.body[-4000:].decode(errors="replace").lower()
        said = f"HTTP {status}{self._message(error or document)}"
        if status == 401 or (status in (400, 403) and BAD_KEY.search(words)):
            # Its own words are left out: they often quote the key.
            raise Refused(f"The provider rejected the key (HTTP {status}). Enter a valid one.")
        if PASSING.search(words):
            status = 503
        elif status == 402 or (status < 500 and NO_CREDIT.search(words)):
            raise Refused(f"The account has no credit, or is past a spending limit. {said}")
        elif status == 404 or (status in (400, 422) and NO_MODEL.search(words)):
            raise Refused(f"There is no model {self._spec.model!r} at this base URL. {said}")
        elif status == 403 and not THIS_REQUEST.search(words):
            raise Refused(f"The key may not use this model. {said}")
        elif status < 400:
            raise Refused(f"Redirects are not followed: give the final base URL. {said}")

        wait = _retry_after(reply)
        if self._spec.is_hosted and (status in (408, 429) or status >= 500):
            raise Busy(f"The provider is busy or down. {said}", wait)
        if status == 429 or (wait and status >= 500):
            raise Unreachable(f"The server asks us to wait. {said}", wait)
        if status in MAYBE_DOWN_STATUSES:
            await self.greet(0.9 * (due - time.monotonic()))
        fault = SchemaRejected if re.search("response_format|json_schema", words) else AgentFault
        # The same request would be refused again, as a prompt that is too long is.
        raise fault("http_error", f"The server answered {said}", final=status < 500)

    def _message(self, error: Any) -> str:
        if isinstance(error, dict):
            error = error.get("message") or error.get("detail")
        if not error or not isinstance(error, str):
            return "."
        # A masked key, such as sk-ab***yz, still shows both of its ends.
        unmasked = re.sub(r"\S*(\*\*|\S\.\.\.\S|\S…\S)\S*", "[hidden]", str(error)[:2000])
        return f": {self.public(unmasked, 300)}"

    def public(self, text: str, longest: int) -> str:
        """The server's words, with no part of the key, and safe to store."""

        def hide(word: re.Match[str]) -> str:
            parts = (word[0][i : i + self._part] for i in range(len(word[0])))
            return word[0] if self._key_parts.isdisjoint(parts) else "[hidden]"

        return clean_text(re.sub(r"\S+", hide, text[: longest + 1]), longest)


def read_document(reply: Reply) -> dict[str, Any]:
    """Empty if the body is not JSON. Gemini wraps an error in an array."""
    with suppress(ValueError, RecursionError):
        document = json.loads(reply.body)
        document = document[0] if isinstance(document, list) and document else document
        if isinstance(document, dict):
            return document
    return {}


def at(value: Any, *path: str | int) -> Any:
    """What is there in a stranger's JSON, or None."""
    try:
        for step in path:
            value = None if isinstance(value, str) else value[step]
    except (LookupError, TypeError):
        return None
    return value


def error_in(document: dict[str, Any]) -> Any:
    failed = at(document, "choices", 0, "finish_reason") == "error"
    return document.get("error") or at(document, "choices", 0, "error") or failed * "It failed."


def _retry_after(reply: Reply) -> float:
    """In seconds; 0 if it does not say."""
    stated, seconds = reply.headers.get("retry-after", ""), 0.0
    with suppress(ValueError, TypeError, OverflowError):
        seconds = (
            parsedate_to_datetime(stated).replace(tzinfo=UTC) - datetime.now(UTC)
        ).total_seconds()
    with suppress(ValueError):
        seconds = float(stated)
    with suppress(ValueError):
        seconds = float(reply.headers.get("retry-after-ms", "")) / 1000
    return min(seconds, LONGEST_RETRY_AFTER_SECONDS) if seconds > 0 else 0.0
