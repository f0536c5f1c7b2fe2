"""Makes the situations again, or proves those that there are.

python -m benchmarks.situations prove
python -m benchmarks.situations make [TEMPLATE ...]

`make` replaces the named templates' positions, or all. That is a new edition of the suite.
"""

import argparse
import json
import sys
import time
from typing import Any

from benchmarks.situations.workshop import Workshop
from pokeladder.battle.situations.suite import SUITE, suite

A_TEMPLATE = 10
MOST_GAMES = 1500


def make(workshop: Workshop, wanted: list[str]) -> None:
    templates: list[dict[str, Any]] = workshop.ask(templates=True)
    order = [about["template"] for about in templates]
    for about in templates:
        name, started = about["template"], time.monotonic()
        if wanted and name not in wanted:
            continue
        found = workshop.ask(mine=name, count=A_TEMPLATE, games=MOST_GAMES)
        rows = [json.loads(line) for line in SUITE.read_bytes().splitlines()]
        rows = [row for row in rows if row["template"] != name and row["template"] in order]
        rows += [{"id": f"{name}-{n}", **about, **one} for n, one in enumerate(found, 1)]
        rows.sort(key=lambda row: order.index(row["template"]))
        SUITE.write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows))
        print(f"{name:<26}{len(found):>3} in {time.monotonic() - started:.0f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["make", "prove"])
    parser.add_argument("templates", nargs="*")
    arguments = parser.parse_args()
    with Workshop(stock=arguments.action == "prove") as workshop:
        if arguments.action == "make":
            make(workshop, arguments.templates)
            return
        wrong = [one.id for one in suite().values() if workshop.prove(one) != one.proof]
    print(f"{len(suite()) - len(wrong)} of {len(suite())} proved.", *wrong)
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
