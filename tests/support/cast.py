"""Endpoints for the tests to play against, well and badly behaved."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Raw:
    """A reply that is not simply JSON with status 200."""

    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    seconds_a_byte: float = 0


HANG_UP = object()


def first_action(message, **extras):
    return {"action": message["actions"][0]["id"], **extras}


def after(seconds, reply=first_action):
    def slowly(message):
        time.sleep(seconds)
        return reply(message)

    return slowly


def in_turn(*replies, then=first_action):
    """Gives each reply once, in order."""
    waiting = list(replies)

    def answer(message):
        reply = waiting.pop(0) if waiting else then
        return reply(message) if callable(reply) else reply

    return answer


class _Listener(ThreadingHTTPServer):
    request_queue_size = 128


class Server:
    def __init__(self, decide=first_action, hello=None, end=None):
        self.decide, self.hello, self.end = decide, hello or {}, end or {}
        self.messages, self.requests = [], []
        self.port = 0

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/"

    def received(self, kind):
        return [message for message in self.messages if message["type"] == kind]

    def kind_of(self, message, path):
        return message["type"]

    def start(self):
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                with suppress(ConnectionError, json.JSONDecodeError):
                    server._answer(self)

            do_GET = do_POST

            def log_message(self, *arguments):
                pass

        self._listener = _Listener(("127.0.0.1", self.port), Handler)
        self.port = self._listener.server_port
        threading.Thread(target=self._listener.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self._listener.shutdown()
        self._listener.server_close()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()

    def _answer(self, handler):
        body = handler.rfile.read(int(handler.headers.get("content-length", 0)))
        message = json.loads(body) if handler.command == "POST" else None
        self.requests.append((dict(handler.headers), body))
        self.messages.append(message)
        reply = getattr(self, self.kind_of(message, handler.path))
        reply = reply(message) if callable(reply) else reply
        if reply is HANG_UP:
            return
        raw = reply if isinstance(reply, Raw) else Raw(json.dumps(reply).encode())
        handler.send_response(raw.status)
        for name, value in {"content-length": len(raw.body), **raw.headers}.items():
            handler.send_header(name, value)
        handler.end_headers()
        for chunk in [bytes([b]) for b in raw.body] if raw.seconds_a_byte else [raw.body]:
            time.sleep(raw.seconds_a_byte)
            handler.wfile.write(chunk)
