"""Win rates between agents, with every deal played from both sides.

python benchmarks/crossplay.py [--games N] [--pair AGENT AGENT ...] [FORMAT ...]
"""

import argparse
import json
import subprocess
import sys
from itertools import combinations

from pokeladder.battle.rules.formats import MAIN_FORMATS
from pokeladder.bots.reference import QUICK_BOTS, RUNGS


def win_rate(agent: str, opponent: str, format_id: str, games: int) -> float:
    """Wins alone: a draw counts for neither."""
    command = [sys.executable, "-m", "pokeladder", "play", agent, opponent, "--json"]
    command += ["--format", format_id, "--games", str(games), "--seed", "crossplay"]
    players = json.loads(subprocess.check_output(command))["players"]
    for player in players:
        if player["autopilots"]:
            print(f"{format_id}: {player}", file=sys.stderr)
    return float(players[0]["wins"] / games)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=MAIN_FORMATS)
    parser.add_argument("--games", type=int, default=1000)
    parser.add_argument("--pair", nargs=2, action="append", help="default: quick bots, no rungs")
    arguments = parser.parse_args()
    bots = [bot for bot in QUICK_BOTS if bot not in RUNGS]
    pairs = arguments.pair or [pair[::-1] for pair in combinations(bots, 2)]
    print("| format |", " | ".join(f"`{agent}` beats `{other}`" for agent, other in pairs), "|")
    print("| --- |", " | ".join("---:" for _ in pairs), "|")
    for format_id in arguments.formats:
        rates = (win_rate(agent, other, format_id, arguments.games) for agent, other in pairs)
        print(f"| `{format_id}` |", " | ".join(f"{rate:.1%}" for rate in rates), "|", flush=True)


if __name__ == "__main__":
    main()
