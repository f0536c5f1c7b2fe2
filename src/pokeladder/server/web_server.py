"""The site's web server, for `up` and `web`."""

import signal
import threading
import time
from typing import Any

from django.conf import settings
from waitress.server import create_server

from pokeladder.battle.base.errors import UserError
from pokeladder.server.proxies import BehindProxies, trusted_proxies

LOOPBACK_HOST = "127.0.0.1"
# Beyond what Django takes, so that a near miss gets its clearer refusal.
BODY_MARGIN = 2**20
MOST_CONNECTIONS = 500
THREADS = 8
DRAIN_SECONDS = 8


def stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop_signal, lambda *_: stop.set())
    return stop


class WebServer:
    """Serves from threads of its own, until the process ends."""

    def __init__(self, host: str, port: int) -> None:
        from pokeladder.ladder.wsgi import application

        try:
            server: Any = create_server(
                BehindProxies(application, trusted_proxies(public=bool(settings.PUBLIC_URL))),
                host=host,
                port=port,
                threads=THREADS,
                connection_limit=MOST_CONNECTIONS,
                # select() fails past 1,024 descriptors, and a connection may hold three.
                asyncore_use_poll=True,
                max_request_body_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE + BODY_MARGIN,
                clear_untrusted_proxy_headers=False,
            )
        except OSError as error:
            raise UserError(
                f"Cannot listen on port {port} of {host}: {error.strerror}. "
                "Choose another with --port."
            ) from None
        self._server = server
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{server.effective_port}/"
        threading.Thread(target=server.run, daemon=True).start()

    def drain(self) -> None:
        """Takes no more connections, and lets the requests under way be answered."""
        self._server.accepting = False
        channels, due = self._server.active_channels, time.monotonic() + DRAIN_SECONDS
        while time.monotonic() < due and any(
            channel.request or channel.requests or channel.total_outbufs_len
            for channel in list(channels.values())
        ):
            time.sleep(0.05)
