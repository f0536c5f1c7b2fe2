"""A fixed number of threads for Django, and so of database connections."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

Result = TypeVar("Result")


class Threads:
    """Unlike ThreadPoolExecutor's, these cannot keep the process from ending."""

    def __init__(self, count: int, name: str) -> None:
        self._jobs = SimpleQueue[tuple[Callable[[], Any], Future[Any]]]()
        for _ in range(count):
            threading.Thread(target=self._serve, name=name, daemon=True).start()

    async def __call__(self, work: Callable[[], Result]) -> Result:
        outcome = Future[Result]()
        self._jobs.put((work, outcome))
        return await asyncio.wrap_future(outcome)

    def _serve(self) -> None:
        while True:
            _settle(*self._jobs.get())


def _settle(work: Callable[[], Result], outcome: Future[Result]) -> None:
    if outcome.set_running_or_notify_cancel():
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)
