import argparse
import asyncio
import os
import signal

from aiohttp import web

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.rules.rules import DEFAULT_FORMAT
from pokeladder.bots.arguments import SIGNING_SECRET, signing_secret
from pokeladder.bots.hosting.copies import MOST_COPIES
from pokeladder.bots.hosting.host import hosting, is_code
from pokeladder.bots.hosting.server import endpoint_app
from pokeladder.terminal.console import add_port_argument, number, report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "agent",
        metavar="FILE.py:NAME",
        help="a function, or a poke-env Player class or instance; or MODULE:NAME",
    )
    add_port_argument(parser, 8001)
    parser.add_argument("--host", default="127.0.0.1", help="(default: %(default)s)")
    parser.add_argument(
        "--games-at-once",
        type=number(int, 1, MOST_COPIES),
        default=4,
        metavar="N",
        help="how many copies of the agent to start with (default: %(default)s)",
    )
    parser.add_argument("--agent-version", metavar="V", help="a new one gets a rating of its own")
    parser.add_argument(
        "--proof",
        default=os.environ.get("POKELADDER_PROOF"),
        metavar="TOKEN",
        help="your proof token on a public site (default: POKELADDER_PROOF)",
    )


def run(arguments: argparse.Namespace) -> None:
    if not is_code(arguments.agent):
        raise UserError(f"{arguments.agent!r} is not FILE.py:NAME or MODULE:NAME.")
    asyncio.run(_serve(arguments))


async def _serve(arguments: argparse.Namespace) -> None:
    secret = signing_secret() if os.environ.get(SIGNING_SECRET) else None
    async with hosting(arguments.agent, DEFAULT_FORMAT, arguments.games_at_once + 1) as host:
        app = endpoint_app(host, arguments.agent_version, secret, arguments.proof)
        # When the ladder gives up on a decision, so do we.
        runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=1)
        await runner.setup()
        try:
            await _listen(runner, arguments)
        finally:
            await runner.cleanup()


async def _listen(runner: web.AppRunner, arguments: argparse.Namespace) -> None:
    try:
        await web.TCPSite(runner, arguments.host, arguments.port).start()
    except OSError as error:
        raise UserError(
            f"Cannot listen on {arguments.host}:{arguments.port}: {error.strerror}. "
            "Choose another with --port."
        ) from None
    stop = asyncio.Event()
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(stop_signal, stop.set)
    url = f"http://{arguments.host}:{runner.addresses[0][1]}/"
    report(arguments, {"url": url}, f"Serving {arguments.agent} at {url} until Ctrl-C.")
    await stop.wait()
