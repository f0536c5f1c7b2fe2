"""One of poke-env's own players, as a client of any server.

python -m benchmarks.stock_client URL CLASS FORMAT [--at-once N] [--games N] [--accept] [--sheets]
"""

import argparse
import asyncio

import poke_env


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("url", "player", "format"):
        parser.add_argument(name)
    parser.add_argument("--at-once", type=int, default=1)
    parser.add_argument("--games", type=int, default=10**9)
    parser.add_argument("--accept", action="store_true", help="wait for challenges")
    parser.add_argument("--sheets", action="store_true", help="accept open team sheets")
    arguments = parser.parse_args()
    player = getattr(poke_env, arguments.player)(
        server_configuration=poke_env.ServerConfiguration(arguments.url, ""),
        battle_format=arguments.format,
        max_concurrent_battles=arguments.at_once,
        accept_open_team_sheet=arguments.sheets,
    )
    games = arguments.games
    asyncio.run(player.accept_challenges(None, games) if arguments.accept else player.ladder(games))


if __name__ == "__main__":
    main()
