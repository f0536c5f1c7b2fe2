import argparse
import asyncio
from contextlib import AsyncExitStack
from math import isfinite
from pathlib import Path
from typing import Any

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.log import dump_log
from pokeladder.bots.arguments import AGENT_HELP
from pokeladder.files.log_folder import require_writable, save
from pokeladder.rating.sequential import Verdict
from pokeladder.series.budget import Budget
from pokeladder.series.comparison import Trials
from pokeladder.series.games import PlayedGame
from pokeladder.series.scores import Tally
from pokeladder.series.study import Side, Study, Terms
from pokeladder.terminal.console import note, number, progress, report
from pokeladder.terminal.rule_arguments import (
    add_cost_argument,
    add_rule_arguments,
    add_series_arguments,
    add_team_argument,
    given_teams,
    start,
)

# 1 and 2 are taken by errors.
EXIT_CODES: dict[Verdict | None, int] = {"above": 0, "below": 3, None: 4}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help=AGENT_HELP)
    parser.add_argument("new", metavar="NEW", help="likewise")
    parser.add_argument(
        "--against",
        nargs="+",
        action="extend",
        default=[],
        metavar="AGENT",
        help="a panel, which both play on identical deals, in place of each other",
    )
    parser.add_argument(
        "--margin",
        type=number(float, 1, 1000),
        default=50,
        metavar="POINTS",
        help="the least difference that must not be missed (default: %(default)s)",
    )
    parser.add_argument(
        "--no-worse",
        action="store_true",
        help="pass unless NEW is weaker: the test is between 0 and -POINTS, not 0 and +POINTS",
    )
    parser.add_argument(
        "--max-games",
        type=number(int, 4),
        default=2000,
        metavar="N",
        help="or sets, in a best-of-three format (default: %(default)s)",
    )
    add_cost_argument(parser)
    add_team_argument(parser, "--team-a", "OLD's")
    add_team_argument(parser, "--team-b", "NEW's")
    add_series_arguments(parser)
    add_rule_arguments(parser)
    parser.epilog = "Exits with 0 if NEW passes, 3 if it fails, and 4 if a limit came first."


def run(arguments: argparse.Namespace) -> int:
    if arguments.out:
        require_writable(arguments.out)
        if any(arguments.out.glob("00001-*.json")):
            raise UserError(f"{arguments.out} already holds games. Choose another --out.")
    trials, verdict = asyncio.run(_compare(arguments))
    report(arguments, *_results(arguments, trials, verdict))
    return EXIT_CODES[verdict]


async def _compare(arguments: argparse.Namespace) -> tuple[Trials, Verdict | None]:
    def on_game(index: int, role: str, game: PlayedGame) -> None:
        for log in game.logs if arguments.out else ():
            name = "-".join(filter(None, [f"{index + 1:05d}", role, log.game_id]))
            save(arguments.out / f"{name}.json", dump_log(log))
        bar.update()

    async with AsyncExitStack() as stack:
        simulator, setup = await start(arguments, stack)
        sides = [
            Side(agent, role, teams=tuple(await given_teams(simulator, setup, paths)))
            for agent, role, paths in (
                (arguments.old, "old", arguments.team_a),
                (arguments.new, "new", arguments.team_b),
                *((agent, "panel", list[Path]()) for agent in arguments.against),
            )
        ]
        budget = None if arguments.max_cost is None else Budget(arguments.max_cost)
        study = Study(Terms(setup, arguments.seed, arguments.games_at_once), stack, budget)
        everyone = [await study.contender(side) for side in sides]
        trials = Trials(study, sides, Tally(setup.rules.format, arguments.seed, everyone), on_game)
        bounds = (-arguments.margin, 0) if arguments.no_worse else (0, arguments.margin)
        bar = stack.enter_context(progress(None, setup.rules.unit))
        try:
            return trials, await trials.decide(simulator, bounds, arguments.max_games)
        except BaseException:
            if trials.test.trials:
                note(f"Stopped after {_results(arguments, trials, None)[1]}")
            raise


def _results(
    arguments: argparse.Namespace, trials: Trials, verdict: Verdict | None
) -> tuple[dict[str, Any], str]:
    tally, found, margin = trials.tally, trials.test.difference(), arguments.margin
    units = "sets" if tally.best_of else "games"
    word, meaning = {
        (False, "above"): ("stronger", "NEW is stronger than OLD"),
        (False, "below"): ("not_stronger", f"NEW gains less than {margin:g} points, if anything"),
        (True, "above"): ("no_worse", f"NEW loses less than {margin:g} points, if anything"),
        (True, "below"): ("weaker", "NEW is weaker than OLD"),
    }.get((arguments.no_worse, verdict or ""), ("undecided", f"it would take more {units} to tell"))
    usage = tally.usage
    unpriced = [
        s.contender.name for s in tally.players if s.usage.priced_decisions < s.usage.decisions
    ]
    cost = usage.cost.shown("${:,.2f}") if usage.decisions else "$0.00"
    cost += f" (some or all not reported by {' or '.join(unpriced)})" * bool(unpriced)
    tested = trials.test.trials * trials.games_in_a_trial
    document = tally.document(bots_cost=0) | {
        "verdict": word,
        "difference": found.points,
        "low": found.low if isfinite(found.low) else None,
        "high": found.high if isfinite(found.high) else None,
        "margin": margin,
        "games_tested": tested,
        "cost_usd": None if unpriced else usage.cost_usd,
    }
    lines = [
        str(tally),
        f"NEW - OLD: {found.points:+.0f} points, 95% interval {found.low:+.0f} to {found.high:+.0f}"
        + f" (the first {tested} {units} decided it)" * (tested < tally.games and bool(verdict)),
        f"Cost: {cost}",
        f"Verdict: {word.replace('_', ' ')}; {meaning}.",
    ]
    return document, "\n".join(lines)
