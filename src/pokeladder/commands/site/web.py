import argparse
from ipaddress import ip_address

from pokeladder.bots.remote.address_guard import Guard
from pokeladder.server.startup import install_other_engines, install_packages, require_open_site
from pokeladder.server.web_server import LOOPBACK_HOST, WebServer, stop_on_signals
from pokeladder.terminal.console import add_port_argument, report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--host",
        type=_own_address,
        default=LOOPBACK_HOST,
        help="the IP address to listen on; 0.0.0.0 for all (default: %(default)s)",
    )
    add_port_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    # A wrong list of networks would otherwise show only when somebody registers.
    Guard.from_environment()
    require_open_site()
    install_packages()
    install_other_engines()
    server, stop = WebServer(arguments.host, arguments.port), stop_on_signals()
    report(arguments, {"url": server.url}, f"Serving at {server.url}")
    stop.wait()
    server.drain()


def _own_address(text: str) -> str:
    try:
        return str(ip_address(text))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not an IP address") from None
