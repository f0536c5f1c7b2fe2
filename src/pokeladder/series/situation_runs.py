"""A run of the situations from the command line, and the file that keeps it."""

import asyncio
import json
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import asdict, dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter

from pokeladder.battle.base.bounded import Limit, read_or_refuse
from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.usage import Usage, add_usage
from pokeladder.battle.play.agent import Player, Unreachable
from pokeladder.battle.play.asking import Decision
from pokeladder.battle.rules.pastes import decode
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.battle.situations.posing import dismiss, observe, pose
from pokeladder.battle.situations.scoring import score
from pokeladder.battle.situations.suite import Sheets, Situation, edition, suite
from pokeladder.terminal.agent_arguments import posable


@dataclass(slots=True)
class Run:
    schema: Literal[1]
    edition: str
    sheets: Sheets
    agent: str = ""
    version: str | None = None
    finished: bool = False
    answers: dict[str, Decision] = field(default_factory=dict)
    # What was spent on answers that an outage broke off.
    broken_off: Usage | None = None

    @property
    def usages(self) -> list[Usage | None]:
        return [
            *(answer.usage for answer in self.answers.values()),
            *filter(None, [self.broken_off]),
        ]

    def document(self) -> dict[str, Any]:
        scored, usage = asdict(score(self.answers)), reduce(add_usage, self.usages, None)
        whole: dict[str, Any] = _RUN.dump_python(self, mode="json", exclude_none=True)
        return scored | {"usage": usage and asdict(usage)} | whole


_RUN = TypeAdapter(Run)
RUN_FILE = Limit("a run of the situations", 32, is_json=True)


def read_run(path: Path) -> Run:
    text = decode(read_or_refuse(path, RUN_FILE)) or ""
    try:
        run = _RUN.validate_python(json.loads(text.lstrip("\ufeff")))
    except (ValueError, RecursionError):
        raise UserError(f"{path} is not a run. `situations run --out FILE` writes one.") from None
    if run.edition != edition() or not run.answers.keys() <= suite().keys():
        raise UserError(f"{path} is a run of other situations than this release has.")
    return run


async def answer_all(
    simulator: Simulator,
    agent: str,
    run: Run,
    situations: list[Situation],
    at_once: int,
    seconds: float,
    on_answer: Callable[[], object],
) -> None:
    """Adds to `run`. If it fails, the answers that were already on their way are still kept."""
    failures: list[Exception] = []

    async def work(player: Player, waiting: list[Situation]) -> None:
        while waiting and not failures:
            situation = waiting.pop(0)
            try:
                seen = (await observe(simulator, situation, run.sheets))[situation.side]
                run.answers[situation.id] = (await pose(player, seen, seconds)).decision
                on_answer()
                await dismiss(player, seen)
            except Unreachable as error:
                run.broken_off = add_usage(run.broken_off, error.usage)
                failures.append(UserError(f"{player.name} is unreachable. {error}"))
            except Exception as error:
                failures.append(error)

    for format_id in sorted({situation.format for situation in situations}):
        waiting = [
            one for one in situations if one.format == format_id and one.id not in run.answers
        ]
        async with AsyncExitStack() as stack:
            player = await posable(agent, format_id, at_once, stack)
            if run.answers and (run.agent, run.version) != (player.name, player.version):
                was = " ".join(filter(None, (run.agent, run.version)))
                raise UserError(f"This run was begun by {was}, which is another agent or version.")
            run.agent, run.version = player.name, player.version
            await asyncio.gather(*(work(player, waiting) for _ in range(at_once)))
        if failures:
            raise failures[0]
    run.finished = True
