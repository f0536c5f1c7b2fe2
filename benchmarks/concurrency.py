"""Many games at once in one worker, against an agent that takes 2 s.

python -m benchmarks.concurrency [--games N] [--seconds S] [--clients]

It is one endpoint; or with --clients, N inbound agents, each a Showdown client with a connection of
its own. Its opponents are four quick reference bots. The endpoint says how long it really took,
and whatever the ladder measured beyond that is counted as added. For a client, all beyond 2 s is.
"""

import argparse
import asyncio
import gc
import json
import multiprocessing
import socket
import time
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
import orjson
from aiohttp import ClientSession, ClientWebSocketResponse, TCPConnector, web

from benchmarks.scratch import OPPONENTS, enter, lane_megabytes, queue, scratch_site, up

if TYPE_CHECKING:
    from pokeladder.ladder.models import Entrant

THINKING_SECONDS = 2


def serve(listener: socket.socket) -> None:
    async def answer(request: web.Request) -> web.Response:
        started = time.monotonic()
        message = orjson.loads(await request.read())
        if message["type"] != "decide":
            return web.json_response({})
        action = message["actions"][0]["id"]
        await asyncio.sleep(THINKING_SECONDS)
        return web.json_response({"action": action, "thought": str(time.monotonic() - started)})

    # Its own pauses would be counted against the ladder.
    gc.disable()
    app = web.Application()
    app.router.add_post("/", answer)
    web.run_app(app, sock=listener, print=None, backlog=1024)


def run_clients(urls: list[str]) -> None:
    async def answer(line: ClientWebSocketResponse, room: str) -> None:
        await asyncio.sleep(THINKING_SECONDS)
        await line.send_str(f"{room}|/choose default")

    async def play(session: ClientSession, url: str, group: asyncio.TaskGroup) -> None:
        async with session.ws_connect(url) as line:
            await line.send_str("|/trn Slow,0,\n/search gen9randombattle")
            async for frame in line:
                room, _, text = frame.data[1:].partition("\n")
                if text.startswith("|request|") and not text.startswith('|request|{"wait"'):
                    group.create_task(answer(line, room))
                elif "|win|" in text or text.endswith("|tie"):
                    await line.send_str("|/search gen9randombattle")

    async def play_all() -> None:
        unlimited = TCPConnector(limit=0)
        async with ClientSession(connector=unlimited) as session, asyncio.TaskGroup() as group:
            for url in urls:
                group.create_task(play(session, url, group))

    gc.disable()
    with suppress(ExceptionGroup):
        asyncio.run(play_all())


def start_clients(count: int, rivals: "list[Entrant]") -> None:
    from pokeladder.ladder.agents import inbound

    while not (site := inbound.running_site()):
        time.sleep(0.2)
    urls = []
    for number in range(count):
        entrant = enter(f"client {number}", is_inbound=True, games_at_once=1)
        queue(entrant, rivals, 3)
        urls.append(inbound.issue_url(entrant.agent, site))
    multiprocessing.get_context("spawn").Process(
        target=run_clients, args=[urls], daemon=True
    ).start()


def start_the_endpoint(games: int, rivals: "list[Entrant]") -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    multiprocessing.get_context("spawn").Process(target=serve, args=[listener], daemon=True).start()
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    queue(enter("slow", url=url, games_at_once=games), rivals, 3 * games)


def added_milliseconds() -> list[float]:
    """From the games that have ended, and the journals of those that have not."""
    from pokeladder.ladder.models import Game, JournalEntry

    decisions = [d for game in Game.objects.all() for d in json.loads(game.log_json)["decisions"]]
    decisions += [json.loads(entry.outcome)["decision"] for entry in JournalEntry.objects.all()]
    assert all(decision["source"] != "autopilot" for decision in decisions)
    # No bot takes so long.
    slow = [d for d in decisions if d["latency_ms"] >= 1000 * THINKING_SECONDS]
    return [d["latency_ms"] - 1000 * float(d.get("thought") or THINKING_SECONDS) for d in slow]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=500)
    parser.add_argument("--seconds", type=int, default=120)
    parser.add_argument("--clients", action="store_true")
    arguments = parser.parse_args()
    with scratch_site():
        from pokeladder.ladder.models import Entrant, Match

        rivals = list(Entrant.objects.filter(agent__name__in=OPPONENTS))
        running = Match.objects.filter(state=Match.State.RUNNING, begun=True)
        with up() as site:
            (start_clients if arguments.clients else start_the_endpoint)(arguments.games, rivals)
            while running.count() < arguments.games:
                time.sleep(1)
            samples = []
            for _ in range(arguments.seconds):
                time.sleep(1)
                samples.append((running.count(), sum(lane_megabytes(site, "waiting"))))
        added, (at_once, megabytes) = added_milliseconds(), np.transpose(samples)
    p50, p99, most = np.percentile(added, [50, 99, 100])
    print(f"games at once: median {np.median(at_once):.0f}, least {min(at_once):.0f}")
    print(f"added ms over {len(added):,} decisions: p50 {p50:.1f}, p99 {p99:.1f}, most {most:.0f}")
    print(f"peak memory of the worker and its simulator: {max(megabytes):.0f} MB")


if __name__ == "__main__":
    main()
