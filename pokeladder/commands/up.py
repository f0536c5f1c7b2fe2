import argparse
import os
import signal
import threading

import redis
from django.conf import settings
from waitress.server import create_server

from battle.errors import UserError
from battle.install import install_engine
from bots.guard import ALLOWED_NETWORKS
from ladder.libraries import ASSETS
from pokeladder.agents import local_guard
from pokeladder.console import add_json_argument, number, report
from pokeladder.site import open_site

HOST = "127.0.0.1"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=number(int, 0, 65535), default=8000, help="0 for any (default: %(default)s)"
    )
    add_json_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    # Only this machine can reach the site, so its agents may be on this machine too.
    os.environ[ALLOWED_NETWORKS] = ",".join(map(str, local_guard().allowed))
    install_engine()
    ASSETS.install()
    open_site()
    if settings.REDIS_URL:
        _require_redis(settings.REDIS_URL)
    from ladder.wsgi import application
    from worker.supervisor import supervise

    try:
        server = create_server(application, host=HOST, port=arguments.port, threads=8)
    except OSError as error:
        raise UserError(
            f"Cannot listen on port {arguments.port}: {error.strerror}. Choose another with --port."
        ) from None
    stop = threading.Event()
    for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop_signal, lambda *_: stop.set())
    threading.Thread(target=server.run, daemon=True).start()
    url = f"http://{HOST}:{server.effective_port}/"  # type: ignore[union-attr]
    report(
        arguments,
        {"url": url, "home": str(settings.HOME)},
        f"Pokéladder is up at {url}\nIts data folder is {settings.HOME}. Ctrl-C stops it.",
    )
    supervise(stop)
    return 0


def _require_redis(url: str) -> None:
    try:
        with redis.Redis.from_url(url, socket_connect_timeout=5, socket_timeout=5) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        raise UserError(f"Cannot use Redis (REDIS_URL): {error}") from None
