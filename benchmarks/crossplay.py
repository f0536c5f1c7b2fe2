"""Win rates between the reference bots: python benchmarks/crossplay.py [FORMAT ...]"""

import argparse
import json
import subprocess
import sys
from itertools import combinations

from battle.rules import DEFAULT_FORMAT
from bots.reference import REFERENCE_BOTS


def win_rate(bot: str, opponent: str, format_id: str, games: int) -> float:
    """Wins alone: a draw counts for neither."""
    command = [sys.executable, "-m", "pokeladder", "play", bot, opponent, "--json"]
    command += ["--format", format_id, "--games", str(games), "--seed", "crossplay"]
    wins: int = json.loads(subprocess.check_output(command))["players"][0]["wins"]
    return wins / games


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=[DEFAULT_FORMAT])
    parser.add_argument("--games", type=int, default=1000)
    arguments = parser.parse_args()
    pairs = [(later, earlier) for earlier, later in combinations(REFERENCE_BOTS, 2)]
    print("| format |", " | ".join(f"`{bot}` beats `{other}`" for bot, other in pairs), "|")
    print("| --- |", " | ".join("---:" for _ in pairs), "|")
    for format_id in arguments.formats:
        rates = (f"{win_rate(*pair, format_id, arguments.games):.1%}" for pair in pairs)
        print(f"| `{format_id}` |", " | ".join(rates), "|", flush=True)


if __name__ == "__main__":
    main()
