"""Random games, with each `state` held against the simulator's insides.

python -m benchmarks.state_truth [--games N] [--verbose] [FORMAT ...]
"""

import argparse
import asyncio
import gc
import sys
from contextlib import aclosing

from pokeladder.battle.showdown.simulator import Simulator
from tests.support.truth import CHECKED_FORMATS, wrong_claims

GAMES_AT_ONCE = 50
TURN_CAP = 40


async def measure(format_id: str, games: int, verbose: bool) -> str:
    positions = 0
    firsts: dict[tuple[int, str], object] = {}
    async with aclosing(await Simulator.start()) as simulator:
        for first in range(0, games, GAMES_AT_ONCE):
            seeds = range(games)[first : first + GAMES_AT_ONCE]
            wrong, checked = await wrong_claims(
                simulator, seeds, format=format_id, turn_cap=TURN_CAP
            )
            positions += checked
            gc.collect()
            for seed, side, turn, what, *rest in wrong:
                firsts.setdefault((seed, what), (side, turn, *rest))
    for (seed, what), found in firsts.items() if verbose else ():
        print(f"{format_id}, game {seed}, {what}: {found}", file=sys.stderr)
    wrong_games = len({seed for seed, _ in firsts})
    return f"| `{format_id}` | {games:,} | {positions:,} | {wrong_games:,} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=CHECKED_FORMATS)
    parser.add_argument("--games", type=int, default=100)
    parser.add_argument("--verbose", action="store_true", help="print each kind of difference")
    arguments = parser.parse_args()
    # A batch keeps millions of objects, and the collector would go through them again and again.
    gc.disable()
    print("| format | games | positions | games with a difference |\n| --- | ---: | ---: | ---: |")
    for format_id in arguments.formats:
        print(asyncio.run(measure(format_id, arguments.games, arguments.verbose)), flush=True)


if __name__ == "__main__":
    main()
