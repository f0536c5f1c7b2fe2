"""The site's web server, for `up` and `web`."""

import asyncio
import os
import signal
import socket
import sys
import threading
from typing import Any

import uvicorn
from django.conf import settings
from django.db import connection

from pokeladder.battle.base.errors import UserError
from pokeladder.server.connections import Connection
from pokeladder.server.pages import Application, Pages
from pokeladder.server.proxies import BehindProxies, trusted_proxies

LOOPBACK_HOST = "127.0.0.1"
LONGEST_HEAD_BYTES = 64 * 1024
# Longer than proxies keep an idle connection, or they would send requests down one that is closing.
KEEP_ALIVE_SECONDS = 120
DRAIN_SECONDS = 8
# How long a thread that is making a page may keep the loop, which times agents, waiting.
SWITCH_SECONDS = 0.001


def stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop_signal, lambda *_: stop.set())
    return stop


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise UserError(
            f"Cannot listen on port {port} of {host}: {os.strerror(error.errno or 0)}. "
            "Choose another with --port."
        ) from None


class PageServer:
    """Serves from threads of its own, until the process ends."""

    def __init__(self, listener: socket.socket, application: Application, ws: Any = "none") -> None:
        host, port = listener.getsockname()[:2]
        self.url = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        config = uvicorn.Config(
            application,
            http=Connection,
            ws=ws,
            lifespan="off",
            h11_max_incomplete_event_size=LONGEST_HEAD_BYTES,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            proxy_headers=False,
            server_header=False,
            access_log=False,
            log_config=None,
        )
        # Here, where a failure stops the command.
        config.load()
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._serve(listener)), daemon=True
        )
        self._thread.start()

    async def _serve(self, listener: socket.socket) -> None:
        await self._server.serve([listener])

    def drain(self, seconds: float = DRAIN_SECONDS) -> None:
        """Takes no more connections, and lets the requests under way be answered."""
        self._server.should_exit = True
        self._thread.join(seconds)


class WebServer(PageServer):
    """The site and its gateway."""

    def __init__(self, host: str, port: int) -> None:
        from pokeladder.ladder.agents.presence import renew
        from pokeladder.ladder.models import Gateway
        from pokeladder.ladder.wsgi import application
        from pokeladder.server.gateway.address import address_for_workers
        from pokeladder.server.gateway.service import GatewayService

        proxies = trusted_proxies(public=bool(settings.PUBLIC_URL))
        listener = listen(host, port)
        renew(row := Gateway(address=address_for_workers(listener)))
        connection.close()
        self._gateway = GatewayService(row)
        sys.setswitchinterval(SWITCH_SECONDS)
        pages = BehindProxies(Pages(application), proxies)
        super().__init__(listener, pages, self._gateway.protocol)

    async def _serve(self, listener: socket.socket) -> None:
        async with self._gateway.running():
            await super()._serve(listener)
