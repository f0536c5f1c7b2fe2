"""How fast pages answer, and what memory `pokeladder web` takes, while many download slowly.

python -m benchmarks.slow_readers [--readers 200] [--megabytes 26] [--seconds 15]

Half of the readers fetch the bundle, a quarter an entrant's logs, and a quarter 1,000 games from
the API. Each takes 2 KB a second. Pages are timed before they come, from the moment that they all
arrive, and twice more once their sockets are full. The stored games are copies of ten real ones.
"""

import argparse
import socket
import subprocess
import threading
import time
import urllib.request
from collections import defaultdict
from contextlib import ExitStack, suppress
from itertools import cycle, islice
from statistics import median, quantiles
from urllib.parse import urlsplit

import psutil

from benchmarks.scale import add_matches
from benchmarks.scratch import OPPONENTS, POKELADDER, enter, games_stored, queue, scratch_site, up

BYTES_A_SECOND = 2048
LONGEST_FILLING_SECONDS = 60
LADDER = "api/v1/ladders/gen9randombattle"
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fill(megabytes: float) -> int:
    """Returns the entrant that has played all of the games."""
    from django.db.models.functions import Mod

    from pokeladder.ladder.models import Entrant, Game
    from pokeladder.ladder.reports.bundle import stream_bundle
    from pokeladder.ladder.results.fitting import refit_stale_ladders

    bots = list(Entrant.objects.filter(agent__name__in=OPPONENTS))
    entrant = enter("agent", bot="random")
    queue(entrant, bots, 5)
    with up():
        while games_stored() < 10:
            time.sleep(0.2)
    logs = list(Game.objects.values_list("compressed_log", flat=True))
    size = len(b"".join(stream_bundle(entrant.ladder))) / len(logs)
    for bot in bots:
        add_matches(entrant, bot, round(megabytes * 1e6 / size / 2 / len(bots)))
    # Copies that lay side by side would compress to nothing.
    places = Game.objects.alias(place=Mod("number", len(logs)))
    for place, log in enumerate(logs):
        places.filter(place=place).update(compressed_log=log)
    refit_stale_ladders()
    return entrant.pk


def fetch(url: str) -> tuple[float, int]:
    started = time.perf_counter()
    with OPENER.open(url, timeout=60) as response:
        size = len(response.read())
    return time.perf_counter() - started, size


def sip(readers: list[socket.socket], taken: list[int], stop: threading.Event) -> None:
    while not stop.wait(1):
        for number, reader in enumerate(readers):
            with suppress(BlockingIOError):
                taken[number] += len(reader.recv(BYTES_A_SECOND, socket.MSG_DONTWAIT))


def measure(label: str, url: str, pages: list[str], web: psutil.Process, seconds: float) -> None:
    times, memory, used = defaultdict(list), 0, sum(web.cpu_times()[:2])
    due = time.monotonic() + seconds
    while time.monotonic() < due:
        for page in pages:
            times[page].append(1000 * fetch(url + page)[0])
            time.sleep(0.03)
        memory = max(memory, web.memory_info().rss)
    cells = [
        f"{median(ms):.1f} ({quantiles(ms, n=10, method='inclusive')[-1]:.0f})"
        for ms in times.values()
    ]
    share = (sum(web.cpu_times()[:2]) - used) / seconds
    print(f"| {label} | {' | '.join(cells)} | {memory / 1e6:.0f} | {share:.0%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--readers", type=int, default=200)
    parser.add_argument("--megabytes", type=float, default=26)
    parser.add_argument("--seconds", type=float, default=15)
    options = parser.parse_args()
    with scratch_site(), ExitStack() as stack:
        entrant = fill(options.megabytes)
        command = [*POKELADDER, "web", "--port", "0"]
        process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(process.terminate)
        assert process.stdout
        url, web = process.stdout.readline().split()[-1], psutil.Process(process.pid)
        pages = ["health", "", f"entrants/{entrant}/"]
        downloads = [f"{LADDER}/bundle", f"entrants/{entrant}/games.jsonl"]
        downloads += [f"{LADDER}/bundle", f"{LADDER}/games?limit=1000"]
        for page in pages:
            fetch(url + page)
        seconds, size = fetch(url + downloads[0])
        print(f"Alone, a bundle of {games_stored():,} games and {size / 1e6:.1f} MB", end=" ")
        print(f"takes {seconds:.1f} s. Times are in ms: the median (and p90).\n")
        print(f"| | {' | '.join(f'/{page}' for page in pages)} | peak MB | CPU |")
        print("| --- |" + " ---: |" * (len(pages) + 2))
        measure("no reader", url, pages, web, options.seconds / 2)

        readers, taken, stop = [], [0] * options.readers, threading.Event()
        for path in islice(cycle(downloads), options.readers):
            reader = socket.create_connection(("127.0.0.1", urlsplit(url).port))
            readers.append(stack.enter_context(reader))
            reader.sendall(f"GET /{path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        sipping = threading.Thread(target=sip, args=(readers, taken, stop))
        sipping.start()
        try:
            measure(f"{options.readers} arrive", url, pages, web, options.seconds)
            due = time.monotonic() + LONGEST_FILLING_SECONDS
            while web.cpu_percent(1) > 15 and time.monotonic() < due:
                pass
            for label in ("their sockets are full", "later"):
                measure(label, url, pages, web, options.seconds)
        finally:
            stop.set()
            sipping.join()
        print(f"\nEach reader took {min(taken) / 1e3:.0f} to {max(taken) / 1e3:.0f} KB.")


if __name__ == "__main__":
    main()
