"""A stranger's websocket, within limits."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from aiohttp import WSCloseCode, WSMsgType, web

# Beyond these, each of our questions allows for its answer.
MESSAGES_A_SECOND = 20
MESSAGES_AT_ONCE = 200
# Several for each of the most games that it can play at once.
MOST_ANSWERS_OWED = 2000
MOST_UNSENT = 8 * 2**20
# What even an empty frame takes to hold.
BYTES_A_FRAME = 100
# Keeps proxies from hanging up.
PING_SECONDS = 20
# A client that thinks without yielding answers no ping meanwhile.
SILENCE_SECONDS = 900
PONG_SECONDS = 8
CLOSE_SECONDS = 2
HEARD = (WSMsgType.TEXT, WSMsgType.BINARY, WSMsgType.PING, WSMsgType.PONG)


class Peer(Protocol):
    def on_open(self) -> None: ...

    def on_message(self, text: str) -> None: ...

    def on_close(self, why: str) -> None: ...


class Socket:
    def __init__(
        self,
        request: web.BaseRequest,
        longest: int,
        on_change: Callable[[], None],
        subprotocol: str = "",
    ) -> None:
        self.why_closed: str | None = None
        # Since it left a ping unanswered.
        self.is_silent = False
        self._on_change = on_change
        self._request = request
        self._longest = longest
        self._ws = web.WebSocketResponse(
            timeout=CLOSE_SECONDS,
            autoping=False,
            protocols=[subprotocol] if subprotocol else [],
            compress=False,
            max_msg_size=longest,
        )
        self._outbox = asyncio.Queue[tuple[WSMsgType, bytes]]()
        self._unsent = 0
        self._allowed, self._allowed_at = float(MESSAGES_AT_ONCE), time.monotonic()
        self._answers_owed = 0
        self._heard = asyncio.Event()

    async def serve(self, peer: Peer) -> web.WebSocketResponse:
        """Returns when the connection has closed."""
        await self._ws.prepare(self._request)
        writing = asyncio.create_task(self._write())
        pinging = asyncio.create_task(self._keep_pinging())
        try:
            peer.on_open()
            await self._read(peer)
        except TimeoutError:
            self.close(f"Nothing came from it for {SILENCE_SECONDS // 60} minutes.")
        finally:
            pinging.cancel()
            self.close("Its connection closed.")
            self._heard.set()
            peer.on_close(self.why_closed or "")
        await writing
        return self._ws

    def send(self, text: str, answers: int = 0) -> None:
        """`answers` is how many messages it may draw."""
        self._answers_owed = min(self._answers_owed + answers, MOST_ANSWERS_OWED)
        self._queue(WSMsgType.TEXT, text.encode(errors="replace"))

    def close(self, why: str) -> None:
        if self.why_closed is None:
            self._queue(WSMsgType.CLOSE, why.encode())
            self.why_closed = why
            asyncio.get_running_loop().call_later(2 * CLOSE_SECONDS, self._abort)

    async def answers_a_ping(self) -> bool:
        if self.why_closed is None:
            self._heard.clear()
            self._queue(WSMsgType.PING, b"")
            try:
                await asyncio.wait_for(self._heard.wait(), PONG_SECONDS)
            except TimeoutError:
                self.is_silent = True
                self._on_change()
        return self.why_closed is None and not self.is_silent

    def count_a_message(self) -> bool:
        """False, once it has been closed for sending too many."""
        if self._answers_owed:
            self._answers_owed -= 1
            return self.why_closed is None
        now = time.monotonic()
        earned = MESSAGES_A_SECOND * (now - self._allowed_at)
        self._allowed, self._allowed_at = min(self._allowed + earned, MESSAGES_AT_ONCE) - 1, now
        if self._allowed < 0:
            self.close(f"It sent over {MESSAGES_A_SECOND} messages a second that nobody asked for.")
        return self.why_closed is None

    async def _read(self, peer: Peer) -> None:
        while self.why_closed is None:
            message = await self._ws.receive(SILENCE_SECONDS)
            self._heard.set()
            if self.is_silent:
                self.is_silent = False
                self._on_change()
            if self._ws.close_code == WSCloseCode.MESSAGE_TOO_BIG:
                self.close(f"It sent a message of over {self._longest // 1024} KB.")
            elif message.type not in HEARD or not self.count_a_message():
                return
            elif message.type == WSMsgType.TEXT:
                peer.on_message(message.data)
            elif message.type == WSMsgType.PING:
                self._queue(WSMsgType.PONG, bytes(message.data))
            elif message.type == WSMsgType.BINARY:
                self.close("It sent a binary message. Send text.")

    def _queue(self, kind: WSMsgType, data: bytes) -> None:
        if self.why_closed is None:
            self._unsent += len(data) + BYTES_A_FRAME
            self._outbox.put_nowait((kind, data))
            if self._unsent > MOST_UNSENT and kind != WSMsgType.CLOSE:
                self.close("It does not read what it is sent.")

    async def _write(self) -> None:
        with suppress(ConnectionError):
            while True:
                kind, data = await self._outbox.get()
                self._unsent -= len(data) + BYTES_A_FRAME
                if kind == WSMsgType.CLOSE:
                    await self._ws.close(code=WSCloseCode.POLICY_VIOLATION, message=data[:120])
                    return
                await self._ws.send_frame(data, kind)

    async def _keep_pinging(self) -> None:
        while True:
            await asyncio.sleep(PING_SECONDS)
            self._queue(WSMsgType.PING, b"")

    def _abort(self) -> None:
        if self._request.transport:
            self._request.transport.abort()
