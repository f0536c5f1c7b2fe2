"""How often a position rebuilt from one player's view plays the next turn as the real one did.

python -m benchmarks.rebuilds [--games N] [--teams FOLDER] [--show N] [FORMAT ...]

The rebuilt battle is given the foe's true sets and picks, both real choices and the real dice. It
matches if every line of the log is the same, with HP within 2% of full. Half of the games are
between random players, who meet more odd effects, and half between `minimax` and `heuristic`.
"""

import argparse
import asyncio
import json
import subprocess
from contextlib import aclosing
from pathlib import Path
from typing import Any

from benchmarks.identical_logs import mostly_moves
from pokeladder.battle.play.agent import Answer, Player
from pokeladder.battle.play.game import match_fixtures, play_game
from pokeladder.battle.rollouts.view import describe_view
from pokeladder.battle.rules.deal import make_deal
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.setup import Setup, prepare
from pokeladder.battle.rules.teams import read_team_files
from pokeladder.battle.showdown.install import find_node, install_engine
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.reference import reference_player

FORMATS = ("gen9randombattle", "gen9championsvgc2026regmb")
Json = dict[str, Any]


async def _viewed_game(simulator: Simulator, setup: Setup, number: int) -> Json:
    """Its input log, and for each accepted choice of a side, its view or None."""
    views: dict[tuple[str, int], Json] = {}

    def viewed(bot: str) -> Player:
        choose = reference_player(bot).agent if number % 2 else mostly_moves

        async def agent(seen: Observation) -> Answer:
            if seen.phase != "preview":
                view = describe_view(seen.dex, seen.format, seen.log, seen.request)
                views[seen.side, seen.number] = json.loads(json.dumps(view))
            return await choose(seen)

        return Player(bot, None, agent, builtin=True)

    secret = f"rebuilds {number}"
    deal = await make_deal(simulator, setup, secret, secret)
    fixtures = match_fixtures(
        "m", secret, setup.rules, deal, viewed("minimax"), viewed("heuristic")
    )
    log = await play_game(simulator, fixtures[0])
    asked = {side: [d for d in log.decisions if d.side == side] for side in log.rules.seats}
    return {
        "inputs": log.input_log,
        "views": {
            side: [views.get((side, n)) for n, d in enumerate(decisions, 1) if not d.refused]
            for side, decisions in asked.items()
        },
    }


async def findings(simulator: Simulator, setup: Setup, games: int) -> list[Json]:
    """One for each position. Its `difference` is None if it matched."""
    played = await asyncio.gather(*(_viewed_game(simulator, setup, n) for n in range(games)))
    command = [find_node(), str(Path(__file__).with_suffix(".js")), str(install_engine())]
    by_game = json.loads(subprocess.check_output(command, input=json.dumps(played).encode()))
    return [{"game": game} | found for game, each in enumerate(by_game) for found in each]


async def measure(format_id: str, games: int, teams: list[Path]) -> list[Json]:
    async with aclosing(await Simulator.start()) as simulator:
        setup = await prepare(simulator, Rules(format_id), read_team_files(teams))
        return await findings(simulator, setup, games)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=FORMATS)
    parser.add_argument("--games", type=int, default=200)
    parser.add_argument("--teams", type=Path, action="append", default=[])
    parser.add_argument("--show", type=int, default=0, help="print this many differences")
    arguments = parser.parse_args()
    for format_id in arguments.formats:
        found = asyncio.run(measure(format_id, arguments.games, arguments.teams))
        missed = [each for each in found if each["difference"]]
        print(f"{format_id}: {1 - len(missed) / len(found):.1%} of {len(found):,} positions match")
        for each in missed[: arguments.show]:
            print(f"  game {each['game']}, turn {each['turn']}, {each['side']}:", end=" ")
            print(*each["difference"].values(), sep="  ~  ")


if __name__ == "__main__":
    main()
