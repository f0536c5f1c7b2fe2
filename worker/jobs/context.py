"""What all the work of one lane shares."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

import aiohttp

from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.battle.showdown.simulators import Simulators
from pokeladder.bots.hosting.baselines import Baselines
from pokeladder.bots.review.process import Reviewer
from pokeladder.worker.queue.batches import Batches
from pokeladder.worker.queue.database import Database
from pokeladder.worker.store.broadcast import Broadcaster
from pokeladder.worker.store.games import Ended
from pokeladder.worker.store.journal import Answered


class Stopping(Exception):
    """The lane is stopping, and so asks nothing more."""


@dataclass(frozen=True, slots=True)
class Context:
    # That of the engine which the work in hand is for.
    simulator: Simulator
    simulators: Simulators
    session: aiohttp.ClientSession
    # For our own web processes alone. It has no guard.
    gateways: aiohttp.ClientSession
    database: Database
    answers: Batches[Answered[Any]]
    games: Batches[Ended]
    broadcaster: Broadcaster
    stopping: asyncio.Event
    # A match between bots holds one or the other. Many that think would starve the lane's chores.
    playing: asyncio.Semaphore
    thinking: asyncio.Semaphore
    baselines: Baselines = field(default_factory=Baselines)
    reviewer: Reviewer = field(default_factory=Reviewer)
