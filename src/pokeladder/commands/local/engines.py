import argparse
import asyncio
from contextlib import aclosing
from pathlib import Path
from textwrap import fill

from pokeladder.battle.base.errors import MissingEngine, UserError
from pokeladder.battle.rules.formats import playable_formats
from pokeladder.battle.showdown import engines
from pokeladder.battle.showdown.checkouts import add_checkout
from pokeladder.battle.showdown.install import ENGINE_VERSION
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.terminal.console import report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, dest="action", metavar="ACTION")
    add = actions.add_parser("add", help="install a version of Showdown, and print its name")
    add.add_argument(
        "source",
        metavar="VERSION_OR_PATH",
        help=f"an exact version on npm, such as {engines.OLDEST_RELEASE}, or a checkout's folder",
    )
    actions.add_parser("list", help="list the installed engines, with their formats")


def run(arguments: argparse.Namespace) -> None:
    if arguments.action == "add":
        name = _add(arguments.source)
        text = f"Showdown {name} is ready. Choose it with --engine {name}"
        report(arguments, {"engine": name}, text)
    else:
        _list(arguments)


def _add(source: str) -> str:
    if engines.NAME.fullmatch(source):
        engines.install(source)
        return source
    if not source or not Path(source).is_dir():
        raise UserError(
            f"{source!r} is neither an exact version, such as {engines.OLDEST_RELEASE}, "
            "nor a folder."
        )
    return add_checkout(Path(source))


def _list(arguments: argparse.Namespace) -> None:
    usual, listed, texts = asyncio.run(_formats(ENGINE_VERSION)), [], []
    for name in engines.installed():
        is_default, formats, problem = name == ENGINE_VERSION, usual, None
        try:
            formats = usual if is_default else asyncio.run(_formats(name))
        except MissingEngine as error:
            formats, problem = [], str(error)
        listed.append(
            {"engine": name, "default": is_default, "formats": formats, "problem": problem}
        )
        texts.append(f"{name}: {problem}" if problem else _described(name, formats, usual))
    report(arguments, {"engines": listed}, "\n\n".join(texts))


async def _formats(engine: str) -> list[str]:
    async with aclosing(await Simulator.start(engine)) as simulator:
        return sorted(await playable_formats(simulator))


def _described(name: str, formats: list[str], usual: list[str]) -> str:
    if name == ENGINE_VERSION:
        heading, parts = f"{name}, the default, has {len(formats)} formats.", [", ".join(formats)]
    else:
        heading, parts = f"{name} has {len(formats)} formats.", []
        for words, ids in (
            ("Beyond the default's", sorted({*formats} - {*usual})),
            ("Of the default's, it lacks", sorted({*usual} - {*formats})),
        ):
            parts.append(f"{words}: {', '.join(ids) or 'none'}")
    lines = (fill(part, 100, initial_indent="  ", subsequent_indent="    ") for part in parts)
    return "\n".join([heading, *lines])
