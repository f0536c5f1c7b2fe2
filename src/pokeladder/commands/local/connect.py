import argparse
import asyncio
import json
import secrets
import signal
from collections import Counter
from contextlib import AsyncExitStack, aclosing, suppress

import aiohttp
from yarl import URL

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.agent import Ending
from pokeladder.battle.showdown.install import ENGINE_VERSION
from pokeladder.battle.showdown.simulators import installing_simulators
from pokeladder.bots.arguments import AGENT_HELP, kind_of, local_guard
from pokeladder.bots.inbound.calls import SUBPROTOCOL
from pokeladder.bots.kinds import CommandKind
from pokeladder.bots.remote.protocol import DEFAULT_GAMES_AT_ONCE, clean_text
from pokeladder.series.relay import LocalAgent
from pokeladder.terminal.console import add_at_once_argument, note, report

FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 15
CONNECT_SECONDS = 15
PING_SECONDS = 30
LONGEST_CALL_BYTES = 64 * 2**20
LONGEST_NEWS = 1500
RESULTS = {"win": "Won", "loss": "Lost", "draw": "Drew"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT", help=AGENT_HELP)
    parser.add_argument("url", metavar="URL", help="the agent's connect URL, from the ladder")
    add_at_once_argument(parser, remark="; 1 for a Showdown client")
    parser.set_defaults(games_at_once=None)
    parser.add_argument("--agent-version", metavar="V", help="a new one gets a rating of its own")


def run(arguments: argparse.Namespace) -> None:
    results = Counter[str]()
    with suppress(asyncio.CancelledError):
        asyncio.run(_connect(arguments, _connect_url(arguments.url), results))
    record = {"wins": results["win"], "losses": results["loss"], "draws": results["draw"]}
    said = ", ".join(f"{count} {name}" for name, count in record.items())
    report(arguments, {"games": results.total(), **record}, f"Stopped after {said}.")


def _connect_url(text: str) -> URL:
    with suppress(ValueError):
        if (url := URL(text.strip())).scheme in ("ws", "wss") and url.host:
            return url
    raise UserError(
        "URL must be a connect URL, which begins with ws:// or wss://. "
        "You get one by registering an agent that connects to the ladder."
    )


async def _connect(arguments: argparse.Namespace, url: URL, results: Counter[str]) -> None:
    def on_end(ending: Ending) -> None:
        said = f"{RESULTS[ending.result]} {ending.game_id} in {ending.turns} turns."
        if result := ending.final_result:
            results[result] += 1
            if ending.set:
                said += f" {RESULTS[result]} the set, {ending.set.wins}-{ending.set.losses}."
        note(clean_text(said, LONGEST_NEWS))

    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task
    for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(stop_signal, task.cancel)
    kind = kind_of(arguments.agent, arguments.games_at_once or DEFAULT_GAMES_AT_ONCE)
    usual = 1 if isinstance(kind, CommandKind) and kind.is_a_client else DEFAULT_GAMES_AT_ONCE
    url = url.update_query(games=arguments.games_at_once or usual, process=secrets.token_hex(8))
    async with AsyncExitStack() as stack:
        simulators = await stack.enter_async_context(aclosing(installing_simulators()))
        await simulators.get(ENGINE_VERSION)
        session = await stack.enter_async_context(local_guard().session())
        await stack.enter_async_context(aclosing(kind))
        agent = LocalAgent(kind, arguments.agent_version, session, simulators, on_end)
        stack.push_async_callback(agent.aclose)
        # The ladder is whichever its user names, and may be behind their proxy.
        outward = await stack.enter_async_context(aiohttp.ClientSession(trust_env=True))
        try:
            async with asyncio.TaskGroup() as calls:
                await _stay_connected(outward, url, agent, calls)
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None


async def _stay_connected(
    session: aiohttp.ClientSession, url: URL, agent: LocalAgent, calls: asyncio.TaskGroup
) -> None:
    pause, last_problem = FIRST_PAUSE_SECONDS, None
    site = url.with_user(None).origin()
    while True:
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                line = await session.ws_connect(
                    url,
                    protocols=[SUBPROTOCOL],
                    heartbeat=PING_SECONDS,
                    max_msg_size=LONGEST_CALL_BYTES,
                )
        except (aiohttp.ClientError, TimeoutError) as error:
            problem = _why(error)
        else:
            async with line:
                if line.protocol != SUBPROTOCOL:
                    raise UserError(f"{site} is not a Pokéladder site.")
                note(f"Connected to {site}. Ctrl-C stops.")
                problem = await _serve(line, agent, calls)
            pause, last_problem = FIRST_PAUSE_SECONDS, None
        if problem != last_problem:
            note(f"Not connected to {site}. {clean_text(problem, LONGEST_NEWS)} Trying again.")
        last_problem = problem
        await asyncio.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE_SECONDS)


def _why(error: Exception) -> str:
    """Not in aiohttp's words, which may hold the URL."""
    if isinstance(error, aiohttp.ClientResponseError):
        if error.status == 403:
            raise UserError("The ladder does not know that connect URL. Has it been rotated?")
        if error.status in (400, 426):
            raise UserError(
                "The ladder refused the websocket. It may be of an older release, "
                "or behind a proxy that passes none."
            )
        return "It has too many connections." if error.status == 429 else f"HTTP {error.status}."
    if isinstance(error, aiohttp.ClientConnectorError):
        return f"{error.os_error.strerror or error.os_error}."
    return "No answer came."


async def _serve(
    line: aiohttp.ClientWebSocketResponse, agent: LocalAgent, calls: asyncio.TaskGroup
) -> str:
    """Returns why the connection ended."""

    async def reply(number: str, call: dict[str, object], booking: object) -> None:
        body = await agent.answer(call, booking)
        with suppress(ConnectionError):
            await line.send_str(f"{number} {body}")

    last_fault = None
    try:
        while (message := await line.receive()).type == aiohttp.WSMsgType.TEXT:
            number, booked, text = message.data.split(" ", 2)
            call, booking = json.loads(text), (line, booked)
            if call["type"] == "news":
                note(clean_text(call["text"], LONGEST_NEWS))
                if call["fault"] and call["fault"] != last_fault:
                    note(clean_text(f"Its last fault: {call['fault']}", LONGEST_NEWS))
                last_fault = call["fault"]
            elif call["type"] == "formats":
                calls.create_task(agent.warm_up(call["formats"]))
            elif call["type"] == "release":
                agent.bookings.discard(booking)
            else:
                calls.create_task(reply(number, call, booking))
    finally:
        agent.bookings.clear()
    is_explained = message.type == aiohttp.WSMsgType.CLOSE and message.extra
    return str(message.extra) if is_explained else "The connection broke."
