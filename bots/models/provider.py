"""One call to a provider, and whose fault it is when that fails."""

import asyncio
import json
import re
import time
from contextlib import suppress
from typing import Any

import aiohttp

from pokeladder.battle.base.usage import Usage
from pokeladder.battle.play.agent import AgentFault, Busy, Refused, Unreachable
from pokeladder.bots.models.failures import (
    BUSY_STATUSES,
    PASSING,
    WANTS_OTHER_LIMIT,
    is_bad_key,
    what_to_mend,
)
from pokeladder.bots.models.spec import ModelSpec
from pokeladder.bots.remote.outbound import MaybeDown, Reply, bounded_wait, exchange
from pokeladder.bots.remote.protocol import clean_text

LONGEST_REPLY_BYTES = 4 * 2**20
GREETING_SECONDS = 10.0
NO_ANSWER = "Nothing answers at the base URL: check it, and that the server is up."
# Text that shares this many characters in a row with the key is taken for a part of it.
KEY_PART = 8

# What a proxy or a tunnel answers for a server that is down. From 520 they are Cloudflare's.
DOWN_STATUSES = (408, 429, 502, 503, 504, *range(520, 531))


class Rejected(AgentFault):
    """The server does not take this request. It might with one of the settings in `instead`."""

    def __init__(self, message: str, final: bool, instead: dict[str, Any]) -> None:
        super().__init__("http_error", message, final=final)
        self.instead = instead


class Provider:
    def __init__(self, session: aiohttp.ClientSession, spec: ModelSpec, key: str) -> None:
        self._session, self._spec = session, spec
        self._headers = {"authorization": f"Bearer {key}"} if key else {}
        if spec.workspace_id:
            self._headers["anthropic-workspace-id"] = spec.workspace_id
        self._part = min(KEY_PART, len(key))
        self._key_parts = {key[i : i + self._part] for i in range(len(key) - self._part + 1)} - {""}

    async def post(self, path: str, request: dict[str, Any], seconds: float) -> Reply:
        due = time.monotonic() + seconds
        if self._spec.preset.kind == "chat":
            # Some servers stream unless they are told not to.
            request = request | {"stream": False}
        try:
            return await self._exchange(path, json.dumps(request).encode(), seconds)
        except (MaybeDown, Unreachable) as error:
            reason = self.public(str(error), 400)
            failure: Unreachable | AgentFault = Unreachable(f"{NO_ANSWER} {reason}")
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
                reply = await self._exchange("/models", None, seconds)
        except TimeoutError:
            raise Unreachable(f"No answer to /models came within {seconds:.3g} s.") from None
        except AgentFault as fault:
            if fault.cause != "malformed":
                raise Unreachable(f"{NO_ANSWER} {self.public(str(fault), 400)}") from None
        else:
            # A bare 404 may be a healthy server with no list of models, but ngrok marks its own.
            if reply.status in DOWN_STATUSES or "ngrok-error-code" in reply.headers:
                raise Unreachable(
                    f"The server or its tunnel is down: it answered HTTP {reply.status}.",
                    reply.retry_after,
                )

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
        error, status, spec = error_in(document), reply.status, self._spec
        if 200 <= status < 300:
            if spec.is_hosted and not document:
                raise Busy("The provider's reply broke off, or was not JSON.")
            if not error:
                return
            # OpenRouter has sent its 200 by the time that the model fails.
            code = error.get("code") if isinstance(error, dict) else None
            status = code if isinstance(code, int) and 400 <= code < 600 else 502
        words = reply.body[-4000:].decode(errors="replace").lower()
        said = f"HTTP {status}{self._message(error or document)}"
        if is_bad_key(status, words):
            # Its own words are left out: they often quote the key.
            raise Refused(f"The provider rejected the key (HTTP {status}). Enter a valid one.")
        if not spec.is_hosted and not document and status not in DOWN_STATUSES:
            # With no JSON in it, the error may be a tunnel's.
            await self.greet(0.9 * (due - time.monotonic()))
        if PASSING.search(words):
            status = 503
        elif advice := what_to_mend(status, words, spec.model, spec.is_hosted):
            raise Refused(f"{advice} {said}")

        wait = max(reply.retry_after, _retry_delay(error))
        if spec.is_hosted and (status in BUSY_STATUSES or status >= 500):
            raise Busy(f"The provider is busy or down. {said}", wait)
        if status == 429 or (wait and status >= 500):
            raise Unreachable(f"The server asks us to wait. {said}", wait)
        if status in DOWN_STATUSES:
            await self.greet(0.9 * (due - time.monotonic()))
        instead: dict[str, Any] = {}
        if re.search("response_format|json_schema", words):
            instead["json_schema"] = False
        if WANTS_OTHER_LIMIT.search(words) and not (spec.max_tokens_name or spec.is_hosted):
            instead["max_tokens_name"] = "max_completion_tokens"
        # The same request would be refused again, as a prompt that is too long is.
        raise Rejected(f"The server answered {said}", status < 500, instead)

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
        if re.match(rb"\s*(data|event|id)?:", reply.body):
            return _joined(reply.body)
        document = json.loads(reply.body)
        document = document[0] if isinstance(document, list) and document else document
        if isinstance(document, dict):
            return document
    return {}


def _joined(stream: bytes) -> dict[str, Any]:
    """The completion in an event stream, from a server that streams whatever it is told."""
    events = [line[5:] for line in stream.splitlines() if re.match(rb"data: *\{", line)]
    document: dict[str, Any] = {}
    pieces, finish = [], None
    for chunk in map(json.loads, events):
        document |= {name: value for name, value in chunk.items() if value}
        if isinstance(piece := at(chunk, "choices", 0, "delta", "content"), str):
            pieces.append(piece)
        finish = at(chunk, "choices", 0, "finish_reason") or finish
    choice = {"message": {"content": "".join(pieces)}, "finish_reason": finish}
    return document and document | {"choices": [choice]}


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


def _retry_delay(error: Any) -> float:
    """Gemini gives it in the body, as "39s", and sends no header."""
    details = at(error, "details")
    for detail in details if isinstance(details, list) else ():
        with suppress(ValueError):
            return bounded_wait(float(str(at(detail, "retryDelay")).removesuffix("s")))
    return 0.0
