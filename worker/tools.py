"""What all the work of one lane shares."""

import asyncio
from dataclasses import dataclass

import aiohttp

from battle.simulator import Simulator
from worker.batches import Batches
from worker.broadcast import Broadcaster
from worker.database import Database
from worker.journal import Answered
from worker.storing import Ended


class Stopping(Exception):
    """The lane is stopping, and so asks nothing more."""


@dataclass(frozen=True, slots=True)
class Tools:
    simulator: Simulator
    session: aiohttp.ClientSession
    database: Database
    answers: Batches[Answered]
    games: Batches[Ended]
    broadcaster: Broadcaster
    stopping: asyncio.Event
    # A match between bots holds one or the other. Many that think would starve the lane's chores.
    playing: asyncio.Semaphore
    thinking: asyncio.Semaphore
