import argparse
import asyncio
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import aclosing, closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import IO, TypeVar

from pokeladder.battle.base.errors import MissingEngine, UserError
from pokeladder.battle.play.asking import Decision
from pokeladder.battle.play.log import GameLog, LoggedPlayer
from pokeladder.battle.records.bundle import entrant_label
from pokeladder.battle.records.replaying import Round, rounds
from pokeladder.battle.records.verify import verify_log
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.battle.showdown.simulators import installing_simulators
from pokeladder.bots.remote.protocol import clean_text, decide_message
from pokeladder.files.archives import read_logs
from pokeladder.files.log_folder import whole_file
from pokeladder.files.step_arrays import Row, StepArrays, step_rows
from pokeladder.terminal.console import note, progress, report

# A log does not hold the first four, and the rest stand beside the observation.
NOT_OBSERVED = ("deadline_ms", "bank_ms", "memory", "error", "game_id", "actions")

Record = TypeVar("Record")
# What is written of one decision.
Describe = Callable[[GameLog, LoggedPlayer, Round, Decision], Record]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a log, folder or bundle"
    )
    parser.add_argument("--player", metavar="NAME", help="only this agent's, or NAME@VERSION's")
    parser.add_argument("--out", type=Path, metavar="FILE", help="(default: standard output)")
    parser.add_argument(
        "--arrays", action="store_true", help="write BattleEnv's steps, as numpy's .npz"
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.json and not arguments.out:
        raise UserError("--json needs --out, since the decisions would share standard output.")
    if arguments.arrays and not arguments.out:
        raise UserError("--arrays needs --out, such as --out steps.npz.")
    with _output(arguments.out) as out:
        counts = (_write_arrays if arguments.arrays else _write_lines)(arguments, out)
        if not counts["games"] and not counts["problems"]:
            whose = f" of {arguments.player!r}" if arguments.player else ""
            raise UserError(f"There are no games{whose} in {', '.join(map(str, arguments.paths))}.")
    text = f"Exported {counts['decisions']} decisions from {counts['games']} games"
    text += f", as {counts['steps']} steps" if arguments.arrays else ""
    text += f"; {counts['problems']} could not be." if counts["problems"] else "."
    if arguments.out:
        report(arguments, counts, text)
    else:
        note(text)
    return 1 if counts["problems"] else 0


@contextmanager
def _output(path: Path | None) -> Iterator[IO[bytes]]:
    if path is None:
        yield sys.stdout.buffer
        sys.stdout.flush()
        return
    if path.exists():
        raise UserError(f"{path} already exists. Choose another --out.")
    try:
        with whole_file(path) as out:
            yield out
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None


def _write_lines(arguments: argparse.Namespace, out: IO[bytes]) -> dict[str, int]:
    def write(lines: list[str]) -> None:
        out.writelines(map(str.encode, lines))

    return asyncio.run(_export(arguments.paths, arguments.player, _line, write))


def _write_arrays(arguments: argparse.Namespace, out: IO[bytes]) -> dict[str, int]:
    def describe(log: GameLog, _: LoggedPlayer, now: Round, decision: Decision) -> list[Row]:
        return step_rows(log, now.observations[decision.side], decision)

    def write(decisions: list[list[Row]]) -> None:
        arrays.add_game([row for rows in decisions for row in rows])

    with closing(StepArrays(arguments.out.parent)) as arrays:
        counts = asyncio.run(_export(arguments.paths, arguments.player, describe, write))
        arrays.save(out)
    return counts | {"steps": arrays.steps}


async def _export(
    paths: list[Path],
    wanted: str | None,
    describe: Describe[Record],
    write: Callable[[list[Record]], None],
) -> dict[str, int]:
    counts = {"games": 0, "decisions": 0, "problems": 0}
    async with aclosing(installing_simulators()) as simulators:
        with progress(None, "game") as bar:
            for entry in (entry for path in paths for entry in read_logs(path, whole=False)):
                log, problem = entry.log, entry.problem
                players = {p.side: p for p in log.players if _is(p, wanted)} if log else {}
                if log and players and not problem:
                    try:
                        simulator = await simulators.get(log.engine)
                        records = await _records(simulator, log, players, describe)
                    except (UserError, MissingEngine) as error:
                        problem = str(error)
                    else:
                        write(records)
                        counts["games"] += 1
                        counts["decisions"] += len(records)
                if problem:
                    counts["problems"] += 1
                    note(clean_text(f"{entry.source}: {problem}", 1000))
                bar.update()
    return counts


def _is(player: LoggedPlayer, wanted: str | None) -> bool:
    label = entrant_label(player.name, player.version)
    return wanted in (None, label) or (wanted or "").casefold() == player.name.casefold()


async def _records(
    simulator: Simulator, log: GameLog, players: dict[str, LoggedPlayer], describe: Describe[Record]
) -> list[Record]:
    if problem := await verify_log(simulator, log):
        raise UserError(problem)
    return [
        describe(log, players[decision.side], now, decision)
        async for now in rounds(simulator, log)
        for decision in now.decisions
        if decision.was_asked and decision.side in players
    ]


def _line(log: GameLog, player: LoggedPlayer, now: Round, decision: Decision) -> str:
    whole = asdict(decision) | {
        "action": now.whole_action(decision),
        "say": now.said_with(decision),
    }
    answer = {k: v for k, v in whole.items() if v is not None and k not in ("side", "turn")}
    observation = now.observations[decision.side]
    record = {
        "game_id": log.game_id,
        "player": asdict(player),
        "observation": decide_message(observation, NOT_OBSERVED),
        "actions": [asdict(action) for action in observation.actions],
        "answer": answer,
        "result": log.result_for(decision.side),
    }
    return json.dumps(record, separators=(",", ":")) + "\n"
