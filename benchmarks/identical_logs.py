"""Plays on the faster dispatch, and replays each game on the stock simulator, line for line.

python -m benchmarks.identical_logs [--games N] [FORMAT ...]
"""

import argparse
import asyncio
import sys
from contextlib import aclosing

from pokeladder.battle.play.agent import Answer, Player
from pokeladder.battle.play.game import match_fixtures, play_game
from pokeladder.battle.records.verify import verify_log
from pokeladder.battle.rules.deal import draw, make_deal
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.setup import prepare
from pokeladder.battle.showdown.simulator import FAST_FORMATS, Simulator
from pokeladder.battle.view.observation import Observation

GAMES_AT_ONCE = 12


async def mostly_moves(observation: Observation) -> Answer:
    """Four times in five it keeps to moves, which are what raise events."""
    moves = [a for a in observation.actions if all(part.kind != "switch" for part in a.parts)]
    if moves and draw(observation.random_seed[:8], 5):
        return Answer(moves[draw(observation.random_seed, len(moves))].id)
    return Answer(observation.random_action().id)


async def differences(fast: Simulator, stock: Simulator, format_id: str, games: int) -> list[str]:
    assert await fast.call("fast") and not await stock.call("fast")
    player = Player("random", None, mostly_moves, builtin=True)
    setup, numbers, found = await prepare(fast, Rules(format_id), []), iter(range(games)), []

    async def play_games() -> None:
        for number in numbers:
            secret = f"identical logs {number}"
            deal = await make_deal(fast, setup, secret, secret)
            if number % 10 == 0 and deal != await make_deal(stock, setup, secret, secret):
                found.append(f"game {number}: its teams differ")
            fixture = match_fixtures("m", secret, setup.rules, deal, player, player)[0]
            if problem := await verify_log(stock, await play_game(fast, fixture)):
                found.append(f"game {number}: {problem}")

    await asyncio.gather(*(play_games() for _ in range(GAMES_AT_ONCE)))
    return found


async def measure(format_id: str, games: int) -> list[str]:
    async with (
        aclosing(await Simulator.start(fast=[format_id])) as fast,
        aclosing(await Simulator.start(stock=True)) as stock,
    ):
        return await differences(fast, stock, format_id, games)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=FAST_FORMATS)
    parser.add_argument("--games", type=int, default=2000)
    arguments = parser.parse_args()
    failed = False
    for format_id in arguments.formats:
        found = asyncio.run(measure(format_id, arguments.games))
        print(f"{format_id}: {arguments.games} games, {len(found)} differences", flush=True)
        print(*found[:1], sep="", end="\n" * bool(found), file=sys.stderr)
        failed |= bool(found)
    return failed


if __name__ == "__main__":
    sys.exit(main())
