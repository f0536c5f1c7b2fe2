"""Plays on the faster dispatch, and holds every line and request to the stock simulator's.

python -m benchmarks.identical_logs [--games N] [FORMAT ...]
"""

import argparse
import asyncio
import sys
from contextlib import aclosing

from battle.agent import Answer, Player
from battle.deal import draw, make_deal
from battle.game import match_fixtures, play_game
from battle.observation import Observation
from battle.rules import Rules
from battle.setup import prepare
from battle.simulator import FAST_FORMATS, Simulator, Update

GAMES_AT_ONCE = 8


class Twin(Simulator):
    """Gives each input to a stock simulator too."""

    stock: Simulator
    differences: list[str]

    async def write(self, table: int, lines: list[str]) -> Update:
        ours, theirs = await asyncio.gather(
            super().write(table, lines), self.stock.write(table, lines)
        )
        for update in (ours, theirs):
            update.log[:] = [line for line in update.log if not line.startswith("|t:|")]
        if ours != theirs:
            self.differences.append(f"after {lines}:\n{ours}\n{theirs}")
        if ours.ended:
            await self.stock.call("drop", table=table)
        return ours


async def _at_random(observation: Observation) -> Answer:
    """Four times in five it keeps to moves, which are what raise events."""
    moves = [a for a in observation.actions if all(part.kind != "switch" for part in a.parts)]
    if moves and draw(observation.random_seed[:8], 5):
        return Answer(moves[draw(observation.random_seed, len(moves))].id)
    return Answer(observation.random_action().id)


async def differences(format_ids: list[str], games: int) -> list[str]:
    player = Player("random", None, _at_random, builtin=True)
    async with (
        aclosing(await Twin.start()) as twin,
        aclosing(await Simulator.start(stock=True)) as twin.stock,
    ):
        twin.differences = []
        assert await twin.call("fast") and not await twin.stock.call("fast")
        setups = [await prepare(twin, Rules(format_id), []) for format_id in format_ids]
        wanted = ((setup, number) for setup in setups for number in range(games))

        async def play_games() -> None:
            for setup, number in wanted:
                secret = f"identical logs {number}"
                deal = await make_deal(twin, setup, secret, secret)
                if deal != await make_deal(twin.stock, setup, secret, secret):
                    twin.differences.append(f"the teams of game {number}")
                fixture = match_fixtures("m", secret, setup.rules, deal, player, player)[0]
                await play_game(twin, fixture)

        await asyncio.gather(*(play_games() for _ in range(GAMES_AT_ONCE)))
        return twin.differences


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=FAST_FORMATS)
    parser.add_argument("--games", type=int, default=2000)
    arguments = parser.parse_args()
    failed = False
    for format_id in arguments.formats:
        found = asyncio.run(differences([format_id], arguments.games))
        print(f"{format_id}: {arguments.games} games, {len(found)} differences", flush=True)
        print(*found[:1], sep="", end="\n" * bool(found), file=sys.stderr)
        failed |= bool(found)
    return failed


if __name__ == "__main__":
    sys.exit(main())
