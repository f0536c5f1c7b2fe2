"""Memory over a long run of bot games through `pokeladder up`, and the space that they take.

python -m benchmarks.endurance [--games N]
"""

import argparse
import time
from statistics import median

from django.db import connection

from benchmarks.scratch import PAIR, enter, games_stored, lane_megabytes, queue, scratch_site, up

STAGES = 10


def database_bytes() -> int:
    """Tables, indexes and unused space alike."""
    query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    with connection.cursor() as cursor:
        is_sqlite = connection.vendor == "sqlite"
        cursor.execute(query if is_sqlite else "SELECT pg_database_size(current_database())")
        return int(cursor.fetchone()[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=20_000)
    a_stage = parser.parse_args().games // STAGES // 2 * 2
    with scratch_site():
        first, second = (enter(agent.partition(":")[2], bot=agent) for agent in PAIR)
        empty = database_bytes()
        print("| games | worker MB | simulator MB | web MB |\n| ---: | ---: | ---: | ---: |")
        with up() as site:
            for stage in range(1, STAGES + 1):
                queue(first, [second], a_stage // 2)
                samples = []
                while games_stored() < stage * a_stage:
                    time.sleep(1)
                    if games_stored():
                        web = site.memory_info().rss / 1e6
                        samples.append((*lane_megabytes(site, "computing"), web))
                sizes = " | ".join(f"{median(column):.0f}" for column in zip(*samples, strict=True))
                print(f"| {stage * a_stage:,} | {sizes} |", flush=True)
        each = (database_bytes() - empty) / games_stored()
        print(f"{each:,.0f} bytes a game in {connection.vendor}")


if __name__ == "__main__":
    main()
