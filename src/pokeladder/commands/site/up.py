import argparse
import os

from django.conf import settings

from pokeladder.battle.base.errors import UserError
from pokeladder.bots.remote.address_guard import ALLOWED_NETWORKS, Guard
from pokeladder.ladder.monitoring.heartbeat import redis_problem
from pokeladder.server.startup import (
    install_other_engines,
    install_packages,
    open_site,
    set_up_django,
)
from pokeladder.server.web_server import LOOPBACK_HOST, WebServer, stop_on_signals
from pokeladder.terminal.console import add_port_argument, report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_port_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    set_up_django()
    # While only this machine can reach the site, its agents may be on this machine too.
    guard = Guard.from_environment(loopback=not settings.PUBLIC_URL)
    os.environ[ALLOWED_NETWORKS] = ",".join(map(str, guard.allowed))
    install_packages()
    open_site()
    install_other_engines()
    if settings.REDIS_URL and (problem := redis_problem(settings.REDIS_URL)):
        raise UserError(f"Cannot use Redis (REDIS_URL): {problem}")
    from pokeladder.worker.supervisor import supervise

    server, stop = WebServer(LOOPBACK_HOST, arguments.port), stop_on_signals()
    report(
        arguments,
        {"url": server.url, "home": str(settings.HOME)},
        f"Pokéladder is up at {server.url}\nIts data folder is {settings.HOME}. Ctrl-C stops it.",
    )
    supervise(stop)
    server.drain(1)
