import argparse
import asyncio
import json
from contextlib import aclosing
from dataclasses import asdict
from pathlib import Path
from textwrap import fill, indent
from typing import Any

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.seats import FOUR_SEATS
from pokeladder.battle.base.usage import UsageTotal
from pokeladder.battle.play.asking import Decision
from pokeladder.battle.rules.rules import CLOCKS
from pokeladder.battle.situations.explaining import explain
from pokeladder.battle.situations.posing import observe
from pokeladder.battle.situations.scoring import Change, change, score
from pokeladder.battle.situations.suite import (
    SHEETS,
    SPLITS,
    SUITE_ENGINE,
    categories,
    edition,
    find,
    select,
)
from pokeladder.bots.arguments import AGENT_HELP
from pokeladder.bots.remote.protocol import clean_text
from pokeladder.files.log_folder import save
from pokeladder.series.reasking import Reasked, ask_again, find_game
from pokeladder.series.situation_runs import Run, answer_all, read_run
from pokeladder.terminal.console import add_at_once_argument, note, number, progress, report, table
from pokeladder.terminal.rule_arguments import start_simulator

LONGEST_TEXT = 20_000
MOST_MISSES_NAMED = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def action(work: Any, summary: str) -> argparse.ArgumentParser:
        added = actions.add_parser(work.__name__[1:], help=summary, description=summary)
        added.set_defaults(work=work)
        return added

    running = action(_run, "score an agent, by category")
    comparing = action(_compare, "say what a second run fixed and spoiled")
    showing = action(_show, "print a situation and its answer")
    asking = action(_ask, "put a turn of a recorded game to an agent again")
    for each in (running, asking):
        each.add_argument("agent", metavar="AGENT", help=AGENT_HELP)
        each.add_argument("--deadline", type=number(float, 0.05, 3600), metavar="SECONDS")
    for each in (running, showing):
        each.add_argument("--sheets", choices=SHEETS, default="shown", help="the foe's sets")
    running.add_argument("--split", choices=SPLITS, help="(default: both)")
    running.add_argument("--category", choices=categories(), help="(default: all)")
    running.add_argument("--sample", type=number(int, 1), metavar="N", help="always the same N")
    add_at_once_argument(running, "--at-once")
    running.add_argument("--out", type=Path, metavar="FILE", help="keep the run, or resume it")
    running.add_argument("--against", type=Path, metavar="FILE", help="an earlier run")
    comparing.add_argument("old", type=Path, metavar="OLD")
    comparing.add_argument("new", type=Path, metavar="NEW")
    showing.add_argument("id", metavar="ID")
    asking.add_argument("path", metavar="PATH", help="a log or its URL, a folder or a bundle")
    asking.add_argument("--turn", type=number(int, 0), required=True, help="team preview is 0")
    asking.add_argument("--side", choices=FOUR_SEATS, default="p1", help="(default: %(default)s)")
    asking.add_argument("--game", metavar="ID", help="if PATH holds more than one")


def run(arguments: argparse.Namespace) -> None:
    document, text = asyncio.run(arguments.work(arguments))
    report(arguments, document, clean_text(text, LONGEST_TEXT))


async def _run(arguments: argparse.Namespace) -> tuple[dict[str, Any], str]:
    out, earlier = arguments.out, arguments.against and read_run(arguments.against)
    wanted = select(arguments.split, arguments.category, arguments.sample)
    this = read_run(out) if out and out.exists() else Run(1, edition(), arguments.sheets)
    if (
        this.finished
        or this.sheets != arguments.sheets
        or this.answers.keys() - {s.id for s in wanted}
    ):
        kind = "a finished run" if this.finished else "a part of a run with other settings"
        raise UserError(f"{out} already holds {kind}. Choose another --out.")
    if earlier and not earlier.answers.keys() & {situation.id for situation in wanted}:
        raise UserError(f"{arguments.against} has none of these situations.")

    def keep() -> None:
        if out:
            save(out, json.dumps(this.document()).encode())

    def on_answer() -> None:
        keep()
        bar.update()

    keep()
    seconds = arguments.deadline or CLOCKS["standard"].deadline_seconds
    try:
        with progress(len(wanted) - len(this.answers), "situation") as bar:
            async with aclosing(await start_simulator(SUITE_ENGINE)) as simulator:
                agent, at_once = arguments.agent, arguments.at_once
                await answer_all(simulator, agent, this, wanted, at_once, seconds, on_answer)
    except BaseException:
        keep()
        if this.answers:
            resume = " The same command resumes it." if out else ""
            note(f"Stopped with {score(this.answers)} right.{resume}")
        raise
    keep()
    if not earlier:
        return this.document(), _scored(this)
    changed = change(earlier.answers, this.answers)
    compared = {"fixed": changed.fixed, "spoiled": changed.spoiled}
    return this.document() | compared, f"{_scored(this)}\n\n{_compared(earlier, this, changed)}"


def _scored(this: Run) -> str:
    scored, usage = score(this.answers), UsageTotal.of(this.usages)
    lines = [f"{this.agent}, with the foe's sets {this.sheets}: {scored}", ""]
    for counts in (scored.by_category, scored.by_split):
        lines += [table([(name, str(count)) for name, count in counts.items()], "ll"), ""]
    if scored.unanswered:
        lines.append(f"{scored.unanswered} got no usable answer, and count as wrong.")
    if usage.tokens or usage.cost_usd:
        tokens, cost = usage.token_count.shown("{:,.0f}"), usage.cost.shown("${:.4f}")
        lines.append(f"Tokens: {tokens}. Cost: {cost}.")
    missed = [id for id, answer in this.answers.items() if not score({id: answer}).correct]
    if missed:
        named = ", ".join(sorted(missed[:MOST_MISSES_NAMED]))
        lines.append(f"`pokeladder situations show ID` explains a miss, such as: {named}")
    return "\n".join(lines).rstrip()


async def _compare(arguments: argparse.Namespace) -> tuple[dict[str, Any], str]:
    old, new = read_run(arguments.old), read_run(arguments.new)
    changed = change(old.answers, new.answers)
    if not changed.after.total:
        raise UserError("The two runs have no situation in common.")
    return asdict(changed), _compared(old, new, changed)


def _compared(old: Run, new: Run, changed: Change) -> str:
    before, after = changed.before, changed.after
    lines = [
        f"From {old.agent} (sets {old.sheets}) to {new.agent} (sets {new.sheets}), on the "
        f"{after.total} situations of both: {before.correct} right, then {after.correct}.",
        "",
    ]
    rows = []
    for name, count in after.by_category.items():
        fixed, spoiled = (
            sum(find(id).category == name for id in ids) for ids in (changed.fixed, changed.spoiled)
        )
        counts = f"{before.by_category[name].correct} to {count.correct} of {count.total}"
        rows.append([name, counts, f"{fixed} fixed", f"{spoiled} spoiled"])
    lines.append(table(rows, "lrrr"))
    for word, ids in (("Fixed", changed.fixed), ("Spoiled", changed.spoiled)):
        listed = f"{word} {len(ids)}{': ' * bool(ids)}{', '.join(ids)}."
        lines += ["", fill(listed, 100, break_on_hyphens=False)]
    return "\n".join(lines)


async def _show(arguments: argparse.Namespace) -> tuple[dict[str, Any], str]:
    situation = find(arguments.id)
    async with aclosing(await start_simulator(SUITE_ENGINE)) as simulator:
        observations = await observe(simulator, situation, arguments.sheets)
    seen, plays = observations[situation.side], explain(situation, observations)
    about = {name: getattr(situation, name) for name in ("id", "category", "split", "lesson")}
    document = about | {"text": seen.text, "log": seen.log, "plays": [asdict(p) for p in plays]}
    verdicts = [f"{'right' if p.accepted else 'wrong'}  {p.label}. {p.why}" for p in plays]
    return document, "\n".join([seen.text, "", situation.lesson, *verdicts])


async def _ask(arguments: argparse.Namespace) -> tuple[dict[str, Any], str]:
    log = find_game(arguments.path, arguments.game)
    async with aclosing(await start_simulator(log.engine, stock=True)) as simulator:
        answers = await ask_again(
            simulator, arguments.agent, log, arguments.side, arguments.turn, arguments.deadline
        )
    decisions = [{"then": asdict(each.then), "now": asdict(each.now)} for each in answers]
    document = {"game_id": log.game_id, "decisions": decisions}
    return document, "\n\n".join(map(_reasked, answers))


def _reasked(answer: Reasked) -> str:
    labels = {action.id: action.label for action in answer.observation.actions}

    def told(when: str, decision: Decision) -> str:
        label = labels.get(decision.action, "It only spoke to its partner")
        details = [decision.thought, *(f"{s.name}: {s.text}" for s in decision.stages or ())]
        heading = f"{when}: {label}{' (autopilot)' * (decision.source == 'autopilot')}"
        return "\n".join([heading, *(indent(detail, "    ") for detail in details if detail)])

    parts = [answer.observation.text, "", told("Then", answer.then), told("Now", answer.now)]
    return "\n".join([*parts, *filter(None, [answer.fault])])
