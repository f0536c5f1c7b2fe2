"""Runs Django under ASGI, so that no thread ever waits for a visitor.

Django's own ASGI handler starts a thread for each request and reads a stream whole, and the usual
WSGI adapters keep a thread until the last byte is sent. Here a request is read before it gets a
thread, and each piece of a stream is made only once the one before has left.
"""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, suppress
from functools import lru_cache
from io import BytesIO
from ipaddress import ip_address
from tempfile import SpooledTemporaryFile, TemporaryFile
from typing import IO, Any
from urllib.parse import unquote_to_bytes
from weakref import WeakValueDictionary

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.db import close_old_connections
from django.http import FileResponse

from pokeladder.server.threads import Threads

Scope = dict[str, Any]
Receive = Callable[[], Awaitable[dict[str, Any]]]
Send = Callable[[dict[str, Any]], Awaitable[None]]
Application = Callable[[Scope, Receive, Send], Awaitable[None]]

THREADS = 8
# Beyond what Django takes, so that a near miss gets its clearer refusal.
BODY_MARGIN = 2**20
# More than this, of a request or of an answer, waits in a temporary file.
BYTES_IN_MEMORY = 64 * 1024
BYTES_A_WRITE = 32 * 1024
# For so long after a request, downloads rest for this many times as long as they work.
GIVE_WAY_SECONDS = 1
REST = 4


@lru_cache(1024)
def visitor_at(host: str) -> bytes:
    """One subscriber has a whole IPv6 /64."""
    return ip_address(host).packed[:8] if host else b""


class _Answer:
    """Made, advanced and closed on Django's threads."""

    def __init__(self, django: WSGIHandler, environ: dict[str, Any]) -> None:
        response = django(environ, self._start)
        self.close = response.close
        self.is_download = response.streaming and not isinstance(response, FileResponse)
        if isinstance(response, FileResponse):
            response.block_size = BYTES_IN_MEMORY
        self._pieces: Iterator[bytes] = iter(response)
        self.whole = None
        if response.streaming and environ["REQUEST_METHOD"] != "HEAD":
            close_old_connections()
        else:
            self.whole = _set_aside(b"" if response.streaming else b"".join(self._pieces))
            response.close()
            del self.close, self._pieces

    def _start(self, status: str, headers: list[tuple[str, str]], *_: object) -> Any:
        self.status = int(status[:3])
        self.headers = [(name.encode(), value.strip().encode("latin-1")) for name, value in headers]

    def next_piece(self) -> IO[bytes] | None:
        piece = next(self._pieces, None)
        return None if piece is None else _set_aside(piece)


class Pages:
    def __init__(self, django: WSGIHandler) -> None:
        self._django = django
        self._threads = Threads(THREADS, "pages")
        # All downloads take turns on one, since any more would take the interpreter from pages.
        self._download_thread = Threads(1, "downloads")
        self._asked_at = 0.0
        self._places = WeakValueDictionary[bytes, asyncio.Semaphore]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["raw_path"].lstrip(b"/").startswith(b"connect/"):
            # Django would log the path, which holds a secret.
            await _begin(send, 426, [(b"Content-Type", b"text/plain"), (b"Upgrade", b"websocket")])
            return await send({"type": "http.response.body", "body": b"This is for a websocket."})
        with SpooledTemporaryFile(BYTES_IN_MEMORY) as body:
            if not await _read_body(scope, receive, send, body):
                return
            gone = asyncio.create_task(_disconnection(receive))
            try:
                await self._answer(_environ(scope, body), send, gone.done)
            finally:
                gone.cancel()

    async def _answer(
        self, environ: dict[str, Any], send: Send, is_gone: Callable[[], bool]
    ) -> None:
        self._asked_at = time.monotonic()
        # A visitor may use every thread, but not fill the queue for them.
        visitor = visitor_at(environ["REMOTE_ADDR"])
        async with self._places.setdefault(visitor, asyncio.Semaphore(THREADS)):
            # Or visitors who ask and leave could queue up work without limit.
            answer = await self._threads(
                lambda: None if is_gone() else _Answer(self._django, environ)
            )
        if answer is None:
            return
        if answer.whole:
            with answer.whole:
                await _begin(send, answer.status, answer.headers)
                await _write(send, answer.whole)
        else:
            await self._stream(answer, send, is_gone)
        await send({"type": "http.response.body"})

    async def _stream(self, answer: _Answer, send: Send, is_gone: Callable[[], bool]) -> None:
        threads = self._download_thread if answer.is_download else self._threads

        def step() -> IO[bytes] | None:
            started = time.thread_time()
            piece = None if is_gone() else answer.next_piece()
            if answer.is_download and time.monotonic() < self._asked_at + GIVE_WAY_SECONDS:
                time.sleep(REST * (time.thread_time() - started))
            return piece

        try:
            if answer.is_download:
                # A stalled download may have kept one open across a restart of the database.
                await threads(close_old_connections)
            await _begin(send, answer.status, answer.headers)
            while piece := await threads(step):
                with piece:
                    await _write(send, piece)
        finally:
            # This also closes that thread's database connection.
            await threads(answer.close)


async def _read_body(scope: Scope, receive: Receive, send: Send, body: IO[bytes]) -> bool:
    """False if the visitor left, or was refused."""
    most = settings.DATA_UPLOAD_MAX_MEMORY_SIZE + BODY_MARGIN
    declared = int(dict(scope["headers"]).get(b"content-length", 0))
    while max(declared, body.tell()) <= most:
        message = await receive()
        if message["type"] == "http.disconnect":
            return False
        body.write(message["body"])
        if not message["more_body"] and body.tell() <= most:
            return True
    await _begin(send, 413, [(b"Content-Type", b"text/plain"), (b"Connection", b"close")])
    await send({"type": "http.response.body", "body": b"The request is over %d MB." % (most >> 20)})
    return False


def _environ(scope: Scope, body: IO[bytes]) -> dict[str, Any]:
    """`body` stands at its end."""
    environ: dict[str, Any] = {}
    for name, value in scope["headers"]:
        # X_Real would pass for X-Real, which a proxy may have vouched for.
        if b"_" not in name:
            key = "HTTP_" + name.decode().upper().replace("-", "_")
            earlier = environ[key] + ("; " if name == b"cookie" else ", ") if key in environ else ""
            environ[key] = earlier + value.decode("latin-1")
    environ |= {
        "REQUEST_METHOD": scope["method"],
        "PATH_INFO": "/" + unquote_to_bytes(scope["raw_path"]).decode("latin-1").lstrip("/"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "CONTENT_TYPE": environ.pop("HTTP_CONTENT_TYPE", ""),
        "CONTENT_LENGTH": str(body.tell()),
        "REMOTE_ADDR": scope["client"][0] if scope["client"] else "",
        "SERVER_NAME": scope["server"][0],
        "SERVER_PORT": str(scope["server"][1]),
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.input": body,
        "wsgi.errors": sys.stderr,
    }
    body.seek(0)
    return environ


def _set_aside(data: bytes) -> IO[bytes]:
    if len(data) > BYTES_IN_MEMORY:
        # On a full disk it stays in memory.
        with suppress(OSError), ExitStack() as unless_written:
            file = unless_written.enter_context(TemporaryFile())
            file.write(data)
            file.seek(0)
            unless_written.pop_all()
            return file
    return BytesIO(data)


async def _begin(send: Send, status: int, headers: list[tuple[bytes, bytes]]) -> None:
    await send({"type": "http.response.start", "status": status, "headers": headers})


async def _write(send: Send, piece: IO[bytes]) -> None:
    more = {"type": "http.response.body", "more_body": True}
    while data := piece.read(BYTES_A_WRITE):
        await send(more | {"body": data})
        del data
        # The server waits for the reader before it writes, so this waits with nothing in hand.
        await send(more)


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
