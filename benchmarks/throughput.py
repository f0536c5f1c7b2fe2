"""Games a second, poke-env's MaxBasePowerPlayer against its RandomPlayer, in each set-up.

python -m benchmarks.throughput [--games N] [--rounds N] [SET-UP ...]

The set-ups take turns, since a machine's speed drifts. `warm` leaves out the first 40% of the
games and the last 50; `whole` is from the start of the command.
"""

import argparse
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

from benchmarks import chat_server
from benchmarks.scratch import PAIR, POKELADDER, enter, games_stored, queue, scratch_site, up

if TYPE_CHECKING:
    from pokeladder.ladder.models import Entrant

LAST_GAMES = 50
OWN_FILE = "from poke_env import MaxBasePowerPlayer, RandomPlayer\n"


def play(games: int, source: str = "poke_env") -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "mine.py").write_text(OWN_FILE)
        agents = [agent.replace("poke_env", source) for agent in PAIR]
        command = [*POKELADDER, "play", *agents, "--games", str(games), "--out", "logs"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return [path.stat().st_mtime for path in Path(folder, "logs").iterdir()]


@cache
def _entrants() -> "list[Entrant]":
    return [enter(agent.partition(":")[2], bot=agent) for agent in PAIR]


def ladder(games: int) -> list[float]:
    from pokeladder.ladder.models import Game

    before, (first, second) = games_stored(), _entrants()
    queue(first, [second], games // 2)
    with up():
        while games_stored() < before + games // 2 * 2:
            time.sleep(1)
    stored = Game.objects.filter(number__gt=before).values_list("ended_at", flat=True)
    return [moment.timestamp() for moment in stored]


SET_UPS: dict[str, Callable[[int], list[float]]] = {
    "chat-server": chat_server.finishing_times,
    "play": play,
    "ladder": ladder,
    "own-file": lambda games: play(games, "mine.py"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set_ups", nargs="*", default=list(SET_UPS), metavar="SET-UP")
    parser.add_argument("--games", type=int, default=1500)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    rates = defaultdict[str, list[float]](list)
    with scratch_site():
        for _ in range(arguments.rounds):
            for name in arguments.set_ups:
                started = time.time()
                times = sorted(SET_UPS[name](arguments.games))
                warm = times[len(times) * 2 // 5 : -LAST_GAMES]
                rates[name].append((len(warm) - 1) / (warm[-1] - warm[0]))
                whole = len(times) / (times[-1] - started)
                print(f"{name:12} warm {rates[name][-1]:5.1f}  whole {whole:5.1f}", flush=True)
    medians = {name: median(found) for name, found in rates.items()}
    for name, base in (("play", "chat-server"), ("own-file", "chat-server"), ("ladder", "play")):
        if name in medians and base in medians:
            ratio = medians[name] / medians[base]
            print(f"{name} {medians[name]:.1f} / {base} {medians[base]:.1f} = {ratio:.2f}")


if __name__ == "__main__":
    main()
