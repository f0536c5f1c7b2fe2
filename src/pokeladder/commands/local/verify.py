import argparse
import asyncio
from contextlib import aclosing
from pathlib import Path

from pokeladder.battle.base.errors import MissingEngine, UserError
from pokeladder.battle.records.verify import verify_log
from pokeladder.battle.showdown.simulators import installing_simulators
from pokeladder.bots.remote.protocol import clean_text
from pokeladder.competition.record import Record
from pokeladder.files.archives import read_logs
from pokeladder.terminal.console import note, progress, report

MOST_PROBLEMS = 1000
LONGEST_PROBLEM = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH")


def run(arguments: argparse.Namespace) -> int:
    verified, ratings, problems, competitions = asyncio.run(_verify(arguments.paths))
    if not verified and not problems and not competitions:
        raise UserError(f"There are no game logs in {', '.join(map(str, arguments.paths))}.")
    text = f"{verified} game{'s' * (verified != 1)} replayed exactly"
    text += f", and {ratings} ratings refitted exactly" * bool(ratings)
    text += f"; {len(problems)} failed." if problems else "."
    document: dict[str, object] = {"verified": verified, "ratings": ratings, "problems": problems}
    # A game that does not replay may be the one that decided it.
    if competitions and not problems:
        document["competitions"] = [
            {"slug": one.slug, "champion": one.champions_name} for one in competitions
        ]
        for one in competitions:
            found = f"The games give the standings and the bracket of {one.name}, and its champion"
            text += "\n" + clean_text(
                f"{found}: {one.champions_name or 'nobody'}.", LONGEST_PROBLEM
            )
    report(arguments, document, text)
    return 1 if problems else 0


async def _verify(paths: list[Path]) -> tuple[int, int, list[dict[str, str]], list[Record]]:
    verified, ratings, problems, competitions = 0, 0, [], []
    # Games of sets, by id: those that are here, and those that a later game's score speaks of.
    found, counted_on = set[str](), set[str]()
    async with aclosing(installing_simulators(stock=True)) as simulators:
        with progress(None, "game") as bar:
            for entry in (entry for path in paths for entry in read_logs(path)):
                problem = entry.problem
                if entry.log and entry.log.set:
                    found.add(entry.log.game_id)
                if entry.log and not problem:
                    try:
                        simulator = await simulators.get(entry.log.engine)
                        problem = await verify_log(simulator, entry.log, in_full=True)
                    except MissingEngine as error:
                        problem = str(error)
                if problem:
                    problems.append({"source": entry.source, "problem": problem[:LONGEST_PROBLEM]})
                    note(clean_text(f"{entry.source}: {problem}", LONGEST_PROBLEM))
                    if len(problems) >= MOST_PROBLEMS:
                        note(f"Stopped at {MOST_PROBLEMS:,} problems. The rest was not checked.")
                        break
                else:
                    verified += entry.log is not None
                    ratings += entry.ratings
                    if entry.log and entry.log.set:
                        counted_on.update(entry.log.set.game_ids)
                    if entry.competition:
                        competitions.append(entry.competition)
                    elif not entry.log and not entry.ratings:
                        note(f"{entry.source} states no ratings, so none were checked.")
                bar.update()
    if missing := counted_on - found:
        first = clean_text(min(missing), LONGEST_PROBLEM)
        note(
            f"Earlier games of sets are missing: {len(missing)}, such as {first}. "
            "The scores of those sets were not checked."
        )
    return verified, ratings, problems, competitions
