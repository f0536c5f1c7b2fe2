"""A ladder to measure on: in a temporary folder, or in the empty database at DATABASE_URL."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from unittest.mock import patch

import psutil
from django.db import connection

from pokeladder.server.startup import open_site, set_up_django

if TYPE_CHECKING:
    from pokeladder.ladder.models import Entrant

POKELADDER = (sys.executable, "-m", "pokeladder")
OPPONENTS = ("random", "max-damage", "minimax", "heuristic")
PAIR = ("poke_env:MaxBasePowerPlayer", "poke_env:RandomPlayer")


@contextmanager
def scratch_site() -> Iterator[None]:
    """With the default ladder, whose reference bots have nothing to play."""
    with tempfile.TemporaryDirectory(prefix="pokeladder-benchmark-") as home:
        os.environ["POKELADDER_HOME"] = home
        set_up_django()
        if connection.introspection.table_names():
            sys.exit("DATABASE_URL must name an empty database, or be unset.")
        with patch("pokeladder.ladder.scheduling.placement.REFERENCE_MATCHES", 0):
            open_site()
        yield


def enter(name: str, **options: Any) -> "Entrant":
    """With no placement queued."""
    from pokeladder.bots.remote.checkup import Checkup
    from pokeladder.ladder.agents import lifecycle, registration
    from pokeladder.ladder.models import Ladder

    with patch("pokeladder.ladder.scheduling.placement.PLACEMENT_MATCHES", 0):
        agent = registration.register(name, Ladder.objects.all(), **options)
        lifecycle.record_checkup(agent.pk, agent.address, Checkup([]))
    return agent.entrants.get()


def queue(first: "Entrant", opponents: "list[Entrant]", matches: int) -> None:
    from pokeladder.ladder.models import Ladder, Match

    # Nothing is planned beside them.
    Ladder.objects.update(game_cap=0)
    start = Match.objects.count()
    Match.objects.bulk_create(
        Match(
            ladder=first.ladder,
            first=first,
            second=(second := opponents[deal % len(opponents)]),
            deal=deal,
            lane=Match.Lane.of(first.agent, second.agent),
        )
        for deal in range(start, start + matches)
    )


@contextmanager
def up() -> Iterator[psutil.Process]:
    command = [*POKELADDER, "up", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            yield psutil.Process(process.pid)
        finally:
            process.send_signal(signal.SIGINT)


def games_stored() -> int:
    from pokeladder.ladder.models import Ladder

    return Ladder.objects.get().games


def lane_megabytes(site: psutil.Process, lane: str) -> tuple[float, float]:
    """The resident memory of a lane's process, and of its simulator."""
    worker = next(child for child in site.children() if child.cmdline()[-1:] == [lane])
    simulator = sum(child.memory_info().rss for child in worker.children())
    return worker.memory_info().rss / 1e6, simulator / 1e6
