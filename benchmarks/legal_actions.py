"""Random games, counting invalid choices, hangs and logs that do not verify.

python benchmarks/legal_actions.py [--games N] [FORMAT ...]
"""

import argparse
import asyncio
import sys
from collections import Counter
from contextlib import aclosing

from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.battle.play.game import match_fixtures, play_game
from pokeladder.battle.play.log import dump_log, parse_log
from pokeladder.battle.records.verify import verify_log
from pokeladder.battle.rules.deal import make_deal
from pokeladder.battle.rules.formats import MAIN_FORMATS
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.setup import prepare
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.bots.reference import reference_player

HANG_SECONDS = 120
GAMES_AT_ONCE = 8
FAILURES = ("invalid choices", "hangs", "unverified")
COLUMNS = ("games", "decisions", "hidden refusals", *FAILURES)


async def measure(format_id: str, games: int) -> Counter[str]:
    counts: Counter[str] = Counter()
    numbers, player = iter(range(games)), reference_player("random")
    async with aclosing(await Simulator.start()) as simulator:
        setup = await prepare(simulator, Rules(format_id), [])

        async def play_games() -> None:
            for number in numbers:
                secret = f"legal actions {number}"
                deal = await make_deal(simulator, setup, secret, secret)
                fixture = match_fixtures(str(number), secret, setup.rules, deal, player, player)[0]
                counts["games"] += 1
                try:
                    log = await asyncio.wait_for(play_game(simulator, fixture), HANG_SECONDS)
                except TimeoutError:
                    counts["hangs"] += 1
                    continue
                counts["decisions"] += len(log.decisions)
                for refusal in filter(None, (decision.refused for decision in log.decisions)):
                    hidden = refusal.startswith("[Unavailable choice]")
                    counts["hidden refusals" if hidden else "invalid choices"] += 1
                    if not hidden:
                        print(f"{format_id}, game {number}: {refusal}", file=sys.stderr)
                problem = await verify_log(simulator, parse_log(dump_log(log)))
                counts["unverified"] += problem is not None

        await asyncio.gather(*(play_games() for _ in range(GAMES_AT_ONCE)))
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=(*MAIN_FORMATS, TWO_AGAINST_TWO))
    parser.add_argument("--games", type=int, default=2000)
    arguments = parser.parse_args()
    print("| format |", " | ".join(COLUMNS), "|\n| --- |", " | ".join("---:" for _ in COLUMNS), "|")
    failures = 0
    for format_id in arguments.formats:
        counts = asyncio.run(measure(format_id, arguments.games))
        print(f"| `{format_id}` |", " | ".join(f"{counts[c]:,}" for c in COLUMNS), "|", flush=True)
        failures += sum(counts[failure] for failure in FAILURES)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
