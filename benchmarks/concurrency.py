"""Many games at once in one worker, against an endpoint that takes 2 s.

python -m benchmarks.concurrency [--games N] [--seconds S]

Its opponents are the four bots of placement. The endpoint says how long it really
took, and whatever the ladder measured beyond that is counted as added.
"""

import argparse
import asyncio
import gc
import json
import multiprocessing
import socket
import time

import numpy as np
import orjson
from aiohttp import web

from benchmarks.scratch import enter, lane_megabytes, queue, scratch_site, up
from pokeladder.bots.reference import QUICK_BOTS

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


def added_milliseconds() -> list[float]:
    """From the games that have ended, and the journals of those that have not."""
    from pokeladder.ladder.models import Game, JournalEntry

    decisions = [d for game in Game.objects.all() for d in json.loads(game.log_json)["decisions"]]
    decisions += [json.loads(entry.outcome)["decision"] for entry in JournalEntry.objects.all()]
    assert all(decision["source"] != "autopilot" for decision in decisions)
    return [d["latency_ms"] - 1000 * float(d["thought"]) for d in decisions if d.get("thought")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=500)
    parser.add_argument("--seconds", type=int, default=120)
    arguments = parser.parse_args()
    listener = socket.create_server(("127.0.0.1", 0))
    multiprocessing.get_context("spawn").Process(target=serve, args=[listener], daemon=True).start()
    with scratch_site():
        from pokeladder.ladder.models import Entrant, Match

        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        slow = enter("slow", url=url, games_at_once=arguments.games)
        queue(slow, list(Entrant.objects.filter(agent__name__in=QUICK_BOTS)), 3 * arguments.games)
        running = Match.objects.filter(state=Match.State.RUNNING, begun=True)
        with up() as site:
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
