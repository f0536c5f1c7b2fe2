"""Runs the real claim loop inside a test, against the test database."""

import asyncio
from collections import defaultdict
from contextlib import contextmanager
from functools import cache
from threading import Event, Thread
from unittest.mock import patch

from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.bots.reference import BASELINES
from pokeladder.bots.remote.address_guard import LOOPBACK, Guard
from pokeladder.bots.remote.checkup import Checkup
from pokeladder.ladder.agents import lifecycle, registration
from pokeladder.ladder.models import Entrant, Ladder, Match
from pokeladder.ladder.scheduling import budget
from pokeladder.worker.lane import run_lane
from pokeladder.worker.upkeep import upkeep
from tests.support.processes import until
from tests.support.providers import KEY


class _LentSimulator(Simulator):
    """A real one, kept for the next lane, since starting it costs more than most tests' games."""

    idle = defaultdict(list)

    @classmethod
    async def start(cls, engine):
        return cls.idle[engine].pop() if cls.idle[engine] else await super().start(engine)

    async def aclose(self):
        if self.alive:
            self.idle[self.engine].append(self)
        else:
            await super().aclose()


@cache
def _event_loop():
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, daemon=True).start()
    return loop


@contextmanager
def lane_running(lane=Match.Lane.WAITING, guard=None, simulators=_LentSimulator, uncapped=0):
    """Gives `until`, doing the ladder's upkeep as it waits.

    An entrant that needs a cap plays what is queued for it, and no more unless short of `uncapped`.
    """
    stop = Event()

    def upkept(condition):
        assert not worker.done(), worker.exception()
        upkeep()
        return condition()

    with (
        patch("pokeladder.worker.lane.Simulator", simulators),
        patch.object(budget, "GAMES_WITHOUT_A_CAP", uncapped),
    ):
        loop = run_lane(lane, guard or Guard(LOOPBACK), stop.is_set)
        worker = asyncio.run_coroutine_threadsafe(loop, _event_loop())
        try:
            yield lambda condition: until(lambda: upkept(condition))
        finally:
            stop.set()
            worker.result()
        upkeep()


def enter(ladder, name, server=None, matches=None, version=None, **options):
    """An entrant that has passed its check: with its placement, or else so many `matches`."""
    url = server.url if server else ""
    agent = registration.register(name, [ladder], url=url, **options)
    lifecycle.record_checkup(agent.pk, agent.address, Checkup([], version))
    entrant = agent.entrants.get()
    return entrant if matches is None else place(entrant, matches)


def place(entrant, matches):
    """Makes its placement this long, going round four bots as earlier releases did."""
    Match.objects.filter(first=entrant).delete()
    bots = Entrant.objects.filter(ladder=entrant.ladder_id, agent__is_reference=True)
    bots = list(bots.filter(agent__bot__in=[*BASELINES, "heuristic"]).order_by("pk"))
    fields = {
        "ladder_id": entrant.ladder_id,
        "first": entrant,
        "lane": Match.Lane.of(entrant.agent),
    }
    Match.objects.bulk_create(
        Match(second=bots[n % len(bots)], deal=n // len(bots), **fields) for n in range(matches)
    )
    return entrant


def enter_model(ladder, name, spec, **options):
    return enter(ladder, name, version=spec.version, model=(spec, KEY), **options)


def set_rules(ladder, **rules):
    Ladder.objects.filter(pk=ladder.pk).update(**rules)


def fresh(row):
    return type(row).objects.get(pk=row.pk)


def all_finished():
    return not Match.objects.exclude(state=Match.State.FINISHED).exists()
