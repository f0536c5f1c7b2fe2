"""What the tests of best-of-three sets share.

python -m tests.support.sets URL ladder|accept SETS    is a stock poke-env client
"""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.setup import prepare_alone

BO3 = "gen9championsvgc2026regmbbo3"


def counting(message):
    """Its choice turns on its memory, so a set that lost any of it would go another way."""
    count = message["memory"] or 0
    action = message["actions"][count % len(message["actions"])]["id"]
    return {"action": action, "memory": count + 1, "usage": {"cost_usd": 0.01}}


@cache
def _setup():
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, prepare_alone(Rules(BO3), [])).result()


def open_bo3_ladder(**rules):
    """Less the games between its bots. With `best_of=None`, as the second release stored one."""
    from pokeladder.ladder.models import Ladder, Match
    from pokeladder.ladder.scheduling.placement import create_ladder

    setup, ladder = _setup(), Ladder(slug="bo3", name="Best of three", game_cap=0)
    create_ladder(ladder, replace(setup, rules=replace(setup.rules, **rules)))
    Match.objects.filter(ladder=ladder).delete()
    return ladder


async def _stock_client(url, how, sets):
    from poke_env import AccountConfiguration, ServerConfiguration
    from poke_env.player import RandomPlayer

    player = RandomPlayer(
        AccountConfiguration("Stock", None),
        battle_format=BO3,
        server_configuration=ServerConfiguration(url, ""),
    )
    await (player.ladder(sets) if how == "ladder" else player.accept_challenges(None, sets))
    foes = [foe for battle in player.battles.values() for foe in battle.opponent_team.values()]
    print(f"finished {player.n_finished_battles}, sheets {all(foe.moves for foe in foes)}")


if __name__ == "__main__":
    asyncio.run(_stock_client(sys.argv[1], sys.argv[2], int(sys.argv[3])))
