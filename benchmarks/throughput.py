"""Games a second and memory, poke-env's MaxBasePowerPlayer against its RandomPlayer.

python -m benchmarks.throughput [--format F] [--games N] [--rounds N] [SET-UP ...]

The set-ups take turns, since a machine's speed drifts. `warm` leaves out the first 40% of the
games and the last 50, and so does the CPU time; `whole` is from the start of the command. Memory is
the proportional set size of all the processes, as the median over each quarter of the games.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

import numpy as np
import psutil

from benchmarks import chat_server
from benchmarks.scratch import PAIR, POKELADDER, enter, games_stored, queue, scratch_site, up
from pokeladder.battle.rules.rules import DEFAULT_FORMAT

if TYPE_CHECKING:
    from pokeladder.ladder.models import Entrant

LAST_GAMES = 50
SAMPLE_SECONDS = 1
CLASSES = [agent.partition(":")[2] for agent in PAIR]
OWN_FILE = "import poke_env\n" + "".join(f"class {c}(poke_env.{c}): pass\n" for c in CLASSES)
OWN_FILE += "".join(
    f"class Noting{c}({c}):\n"
    "    def choose_move(self, battle):\n"
    "        self.last_turn = battle.turn\n"
    "        return super().choose_move(battle)\n"
    for c in CLASSES
)


@dataclass
class Run:
    started: float = field(default_factory=time.time)
    # When each game ended.
    times: list[float] = field(default_factory=list)
    # The time, the CPU seconds so far, and the megabytes.
    samples: list[tuple[float, float, float]] = field(default_factory=list)
    _cpu: dict[int, float] = field(default_factory=dict)

    def watch(self, root: psutil.Process, is_over: Callable[[], bool]) -> None:
        while not is_over():
            memory = 0
            for process in [root, *root.children(recursive=True)]:
                with suppress(psutil.Error):
                    self._cpu[process.pid] = sum(process.cpu_times()[:2])
                    memory += process.memory_full_info().pss
            self.samples.append((time.time(), sum(self._cpu.values()), memory / 1e6))
            time.sleep(SAMPLE_SECONDS)

    def output_of(self, command: list[str], folder: str | None = None) -> bytes:
        with tempfile.TemporaryFile() as output:
            with subprocess.Popen(command, cwd=folder, stdout=output) as process:
                self.watch(psutil.Process(process.pid), lambda: process.poll() is not None)
            if process.returncode:
                sys.exit(f"This failed: {shlex.join(command)}")
            output.seek(0)
            return output.read()

    def figures(self) -> list[float]:
        """Warm, whole, the CPU milliseconds of a game, and the memory in each quarter."""
        times = sorted(self.times)
        warm = times[len(times) * 2 // 5 : -min(LAST_GAMES, len(times) // 5)]
        moments, cpu, memory = np.transpose(self.samples)
        before, after = np.interp([warm[0], warm[-1]], moments, cpu)
        quarters = np.array_split(np.interp(times, moments, memory), 4)
        return [
            (len(warm) - 1) / (warm[-1] - warm[0]),
            len(times) / (times[-1] - self.started),
            1000 * (after - before) / (len(warm) - 1),
            *map(median, quarters),
        ]


def on_the_chat_server(format_id: str, games: int) -> Run:
    run = Run()
    run.times = json.loads(run.output_of(chat_server.command(format_id, games)))
    return run


def _play(agents: list[str], format_id: str, games: int, *options: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "mine.py").write_text(OWN_FILE)
        command = [*POKELADDER, "play", *agents, "--format", format_id, "--games", str(games)]
        run = Run()
        result = json.loads(run.output_of([*command, "--out", "logs", "--json", *options], folder))
        run.times = [path.stat().st_mtime for path in Path(folder, "logs").iterdir()]
    for player in result["players"]:
        if player["autopilots"]:
            print(f"{player['autopilots']} autopilots. The last: {player['last_fault']}")
    return run


def from_a_file(format_id: str, games: int) -> Run:
    return _play([f"mine.py:{name}" for name in CLASSES], format_id, games)


def keeping_notes(format_id: str, games: int) -> Run:
    return _play([f"mine.py:Noting{name}" for name in CLASSES], format_id, games)


def as_clients(format_id: str, games: int) -> Run:
    client = shlex.join(
        [sys.executable, str(Path(__file__).resolve().with_name("stock_client.py"))]
    )
    at_once = str(chat_server.BATTLES_AT_ONCE)
    agents = [f"showdown:{client} {{url}} {c} {format_id} --at-once {at_once}" for c in CLASSES]
    return _play(agents, format_id, games, "--games-at-once", at_once)


@cache
def _entrants() -> "list[Entrant]":
    return [enter(name, bot=agent) for name, agent in zip(CLASSES, PAIR, strict=True)]


def on_the_ladder(format_id: str, games: int) -> Run:
    from pokeladder.ladder.models import Game

    before, (first, second) = games_stored(), _entrants()
    queue(first, [second], games // 2)
    run = Run()
    with up() as site:
        run.watch(site, lambda: games_stored() >= before + games // 2 * 2)
    stored = Game.objects.filter(number__gt=before).values_list("ended_at", flat=True)
    run.times = [moment.timestamp() for moment in stored]
    return run


SET_UPS: dict[str, Callable[[str, int], Run]] = {
    "chat-server": on_the_chat_server,
    "own-file": from_a_file,
    "clients": as_clients,
    "with-notes": keeping_notes,
    "ladder": on_the_ladder,
}


def _row(name: str, figures: list[float]) -> str:
    warm, whole, cpu, *memory = figures
    speeds = f"warm {warm:5.1f}  whole {whole:5.1f}  CPU {cpu:5.1f} ms a game"
    return f"{name:12} {speeds}  MB {' '.join(f'{mb:5.0f}' for mb in memory)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "set_ups", nargs="*", default=[*SET_UPS][:3], metavar="SET-UP", help=", ".join(SET_UPS)
    )
    parser.add_argument("--format", default=DEFAULT_FORMAT)
    parser.add_argument("--games", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    if "ladder" in arguments.set_ups and arguments.format != DEFAULT_FORMAT:
        parser.error(f"the ladder is measured in {DEFAULT_FORMAT} only")
    rounds = defaultdict[str, list[list[float]]](list)
    with scratch_site() if "ladder" in arguments.set_ups else nullcontext():
        for _ in range(arguments.rounds):
            for name in arguments.set_ups:
                rounds[name].append(SET_UPS[name](arguments.format, arguments.games).figures())
                print(_row(name, rounds[name][-1]), flush=True)
    medians = {name: np.median(found, axis=0).tolist() for name, found in rounds.items()}
    if base := medians.pop("chat-server", None):
        print(f"Beside the chat server, in {arguments.format}, by the medians of the rounds:")
        for name, figures in medians.items():
            warm, whole = figures[0] / base[0], figures[1] / base[1]
            print(f"{name:12} warm {warm:.2f}  whole {whole:.2f}  CPU {base[2] / figures[2]:.2f}")


if __name__ == "__main__":
    main()
