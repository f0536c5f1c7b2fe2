"""The share of a core that `up` takes, all its processes together, when it has nothing to play.

python -m benchmarks.idle [--seconds 30]

It is measured with no entrant, and then with 60, ten in each state of rest. The unreachable ones
have been away for an hour, and their knocks are spread evenly. Set REDIS_URL to measure Celery.
"""

import argparse
import socket
import time
from collections import defaultdict
from datetime import timedelta
from itertools import cycle

import psutil
from django.db import connection, transaction
from django.utils import timezone

from benchmarks.scratch import OPPONENTS, enter, scratch_site, up

ENTRANTS = 60
STATES = ("on target", "at the ladder's cap", "at its own cap", "no cap", "paused", "unreachable")
LONGEST_START_SECONDS = 120
SETTLE_SECONDS = 15


def add_entrants(nobody: str) -> None:
    from pokeladder.ladder.agents.lifecycle import LATEST_RETRY
    from pokeladder.ladder.models import Agent, Entrant, Ladder, Pair
    from pokeladder.ladder.scheduling.placement import queue_placement

    bots, now = list(Entrant.objects.filter(agent__name__in=OPPONENTS)), timezone.now()
    games = dict(zip(STATES, (800, 1000, 40, 40, 0, 0), strict=True))
    for number, state in zip(range(ENTRANTS), cycle(STATES)):
        entrant = enter(f"agent {number}", url=nobody)
        own, agent = Entrant.objects.filter(pk=entrant.pk), Agent.objects.filter(entrants=entrant)
        own.update(wins=games[state] // 2, losses=games[state] // 2)
        if each := games[state] // (2 * len(bots)):
            results = {"wins": each, "losses": each, "score_products": each / 4}
            for bot in bots:
                Pair.objects.create(ladder=bot.ladder, entrant=bot, opponent=entrant, **results)
        else:
            queue_placement(entrant)
        if state == "at its own cap":
            agent.update(game_cap=games[state])
        elif state == "paused":
            own.update(paused=True)
        elif state == "unreachable":
            agent.update(
                status=Agent.Status.UNREACHABLE,
                status_since=now - timedelta(hours=1),
                contact_at=now + LATEST_RETRY * number / ENTRANTS,
            )
    Ladder.objects.update(revision=1)


def cpu_seconds(site: psutil.Process) -> dict[str, float]:
    used = defaultdict[str, float](float)
    for process in (site, *site.children(recursive=True)):
        words = process.cmdline()
        name = next((w for w in ("waiting", "computing", "worker", "beat") if w in words), "node")
        used["up" if process == site else name] += sum(process.cpu_times()[:2])
    return used


def measure(label: str, site: psutil.Process, seconds: float) -> None:
    time.sleep(SETTLE_SECONDS)
    before = cpu_seconds(site)
    time.sleep(seconds)
    shares = {name: (used - before[name]) / seconds for name, used in cpu_seconds(site).items()}
    parts = ", ".join(f"{name} {share:.1%}" for name, share in shares.items())
    print(f"| {label} | {sum(shares.values()):.1%} | {parts} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30)
    seconds = parser.parse_args().seconds
    with scratch_site(), socket.socket() as deaf, up() as site:
        from pokeladder.ladder.models import Match

        # Bound but not listening, so that it refuses every call.
        deaf.bind(("127.0.0.1", 0))
        due = time.monotonic() + LONGEST_START_SECONDS
        while sum(child.name().startswith("node") for child in site.children(True)) < 2:
            assert time.monotonic() < due, "The lanes did not start."
            time.sleep(0.5)
        print(f"| {connection.vendor} | of a core | by process |\n| --- | ---: | --- |")
        measure("no entrant", site, seconds)
        with transaction.atomic():
            add_entrants(f"http://127.0.0.1:{deaf.getsockname()[1]}/")
        measure(f"{ENTRANTS} entrants", site, seconds)
        assert not Match.objects.filter(attempt__gt=0).exists(), "It was not idle."


if __name__ == "__main__":
    main()
