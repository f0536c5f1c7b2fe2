"""The pages and the scheduling step, at 100,000 stored games and again at 1,000,000.

python -m benchmarks.scale [--games SMALL LARGE]

Fifty entrants and the four bots share the games. The stored rows are copies of one real game, log
included, so the larger database takes about 5 GB. A copy of the smaller one is kept, and the two
are timed in turns, since a machine's speed drifts.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import combinations, cycle, islice
from statistics import median
from typing import TYPE_CHECKING, Any

from django.db import connection, transaction
from django.db.models import F
from django.test import Client
from django.test.utils import CaptureQueriesContext

from benchmarks.scratch import OPPONENTS, enter, games_stored, queue, scratch_site, up

if TYPE_CHECKING:
    from pokeladder.ladder.models import Entrant

ENTRANTS = 50
TURNS = 9
TIMINGS_A_TURN = 3


def _copy_row(model: Any, where: str, count: int, start: int, **changes: str) -> None:
    """`changes` are SQL in `i`, which counts from `start`."""
    quote = connection.ops.quote_name
    columns = [field.column for field in model._meta.concrete_fields]
    values = ", ".join(changes.get(column, f"original.{quote(column)}") for column in columns)
    table = model._meta.db_table
    with connection.cursor() as cursor:
        cursor.execute(
            f"WITH RECURSIVE series(i) AS (SELECT {start} UNION ALL "
            f"SELECT i + 1 FROM series WHERE i < {start + count - 1}) "
            f"INSERT INTO {table} ({', '.join(map(quote, columns))}) "
            f"SELECT {values} FROM {table} original, series WHERE original.{where}"
        )


@transaction.atomic
def add_matches(first: "Entrant", second: "Entrant", count: int) -> None:
    from pokeladder.ladder.models import Entrant, Game, Ladder, Match, Pair

    start, game = games_stored() // 2 + 1, Game.objects.filter(number=1).values("id", "match").get()
    match_id, key = "i + 100000000", "'x' || i"
    seats = {"first_id": str(first.pk), "second_id": str(second.pk)}
    _copy_row(Match, f"id = {game['match']}", count, start, id=match_id, key=key, deal="i", **seats)
    for n, (p1, p2) in enumerate([(first, second), (second, first)], 1):
        changes = {"id": f"{key} || '-{n}'", "match_id": match_id, "number": f"2 * i - 2 + {n}"}
        changes |= {"p1_id": str(p1.pk), "p2_id": str(p2.pk)}
        _copy_row(Game, f"id = '{game['id']}'", count, start, **changes)
    even = {"wins": F("wins") + count, "losses": F("losses") + count}
    pair, _ = Pair.objects.get_or_create(ladder=first.ladder, entrant=second, opponent=first)
    Pair.objects.filter(pk=pair.pk).update(**even, score_products=F("score_products") + count / 4)
    Entrant.objects.filter(pk__in=[first.pk, second.pk]).update(**even)
    Ladder.objects.update(games=F("games") + 2 * count, revision=F("revision") + 1)


def scheduling_step() -> None:
    """A refit, a plan and a claim, from cold, and then undone."""
    from pokeladder.ladder.models import Ladder, Match
    from pokeladder.ladder.results import fitting
    from pokeladder.ladder.scheduling import planning
    from pokeladder.worker.queue.claims import claim
    from pokeladder.worker.upkeep import upkeep

    fitting.fit_totals.cache_clear()
    planning._plan.cache_clear()
    with transaction.atomic():
        Ladder.objects.update(revision=F("revision") + 1)
        upkeep()
        assert claim(Match.Lane.COMPUTING, 24)
        transaction.set_rollback(True)


@contextmanager
def copy_of_the_database() -> Iterator[str]:
    copy = f"{connection.settings_dict['NAME']}_smaller"
    if connection.vendor == "sqlite":
        connection.cursor().execute("VACUUM INTO %s", [copy])
        yield copy
        return
    original = connection.settings_dict["NAME"]
    quoted, template = map(connection.ops.quote_name, (copy, original))
    connection.cursor().execute(f"CREATE DATABASE {quoted} TEMPLATE {template}")
    try:
        yield copy
    finally:
        use(original)
        connection.cursor().execute(f"DROP DATABASE {quoted}")


def use(database: str) -> None:
    connection.close()
    connection.settings_dict["NAME"] = database


def measure(work: Callable[[], object], databases: list[str]) -> list[tuple[float, int]]:
    """On each database, the median milliseconds and the queries."""
    times, counts = defaultdict(list), {}
    for database in databases * TURNS:
        use(database)
        # This one also warms the new connection.
        with CaptureQueriesContext(connection) as queries:
            work()
        counts[database] = len(queries)
        for _ in range(TIMINGS_A_TURN):
            started = time.perf_counter()
            work()
            times[database].append(1000 * (time.perf_counter() - started))
    return [(median(times[database]), counts[database]) for database in databases]


def page(path: str) -> Callable[[], None]:
    def get() -> None:
        assert Client().get(path, HTTP_HOST="localhost").status_code == 200

    return get


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, nargs=2, default=[100_000, 1_000_000])
    sizes = parser.parse_args().games
    with scratch_site():
        from pokeladder.ladder.models import Entrant, Ladder
        from pokeladder.ladder.results.fitting import refit_stale_ladders

        bots = list(Entrant.objects.filter(agent__name__in=OPPONENTS).order_by("pk"))
        early = enter("early", bot="random")
        queue(early, bots, len(bots))
        with up():
            while games_stored() < 2 * len(bots):
                time.sleep(0.2)
        Entrant.objects.filter(pk=early.pk).update(retired=True)
        Ladder.objects.update(game_cap=sizes[1], target_margin=1)
        field = [enter(f"agent {number}", bot="random") for number in range(ENTRANTS)]
        pairs = [(entrant, bot) for entrant in field for bot in bots]
        pairs += [(b, a) for a, b in islice(combinations(field, 2), 0, None, 6)]
        works = {
            "leaderboard": page("/"),
            "an entrant's page": page(f"/entrants/{field[0].pk}/"),
            "a bot's page": page(f"/entrants/{bots[1].pk}/"),
            "its games against an early entrant": page(
                f"/entrants/{bots[1].pk}/?opponent={early.pk}"
            ),
            "that entrant's page": page(f"/entrants/{early.pk}/"),
            "scheduling step": scheduling_step,
        }

        def grow_to(size: int) -> None:
            each = -((games_stored() - size) // (2 * len(pairs)))
            for first, second in cycle(pairs):
                if (left := (size - games_stored()) // 2) < 1:
                    break
                add_matches(first, second, min(each, left))
            if connection.vendor == "postgresql":
                # As autovacuum would have, while the games came in.
                connection.cursor().execute("VACUUM ANALYZE")
            refit_stale_ladders()

        grow_to(sizes[0])
        with copy_of_the_database() as smaller:
            grow_to(sizes[1])
            databases = [smaller, connection.settings_dict["NAME"]]
            results = {name: measure(work, databases) for name, work in works.items()}
    print(f"| {connection.vendor} | {sizes[0]:,}, ms | {sizes[1]:,}, ms | ratio | queries |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for name, ((small, before), (large, after)) in results.items():
        print(f"| {name} | {small:.0f} | {large:.0f} | {large / small:.2f} | {before}, {after} |")


if __name__ == "__main__":
    main()
