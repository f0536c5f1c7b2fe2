import argparse
import asyncio
import re
from dataclasses import asdict
from typing import TYPE_CHECKING

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.rules.setup import Setup
from pokeladder.ladder.config.limits import DEFAULT_GAME_CAP, DEFAULT_TARGET_MARGIN, MOST_GAMES
from pokeladder.server.startup import open_site
from pokeladder.terminal.console import number, report, table
from pokeladder.terminal.rule_arguments import add_rule_arguments, set_up

if TYPE_CHECKING:
    from pokeladder.ladder.models import Ladder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, dest="action", metavar="ACTION")
    actions.add_parser("list", help="list the ladders and their rules")
    create = actions.add_parser("create", help="open a ladder; its rules can never be changed")
    add_ladder_arguments(create, "its name in URLs; also the default --format")
    create.set_defaults(format=None)


def add_ladder_arguments(create: argparse.ArgumentParser, slug_is: str) -> None:
    create.add_argument("slug", metavar="SLUG", help=slug_is)
    create.add_argument("--name", help="as shown on the site")
    create.add_argument(
        "--target",
        type=number(float, 1, 1000),
        metavar="POINTS",
        help="entrants play until their interval is this wide on each side "
        f"(default: {DEFAULT_TARGET_MARGIN})",
    )
    create.add_argument(
        "--game-cap",
        type=number(int, 0, MOST_GAMES),
        metavar="N",
        help=f"or until they have this many games (default: {DEFAULT_GAME_CAP})",
    )
    add_rule_arguments(create)


def run(arguments: argparse.Namespace) -> None:
    open_site()
    from pokeladder.ladder.models import Ladder
    from pokeladder.ladder.scheduling.placement import create_ladder

    if arguments.action == "create":
        create_ladder(*new_ladder(arguments))
    shown = Ladder.objects.filter(slug=arguments.slug) if "slug" in arguments else Ladder.objects
    ladders = list(shown.all())
    described = [
        {"slug": ladder.slug, "name": ladder.name, "games": ladder.games}
        | {"fingerprint": ladder.rules.fingerprint, "rules": asdict(ladder.rules)}
        for ladder in ladders
    ]
    rows = [
        [
            *(
                ladder.slug,
                ladder.format,
                ladder.engine,
                len(ladder.teams) or "generated",
                ladder.games,
            ),
            f"{ladder.rules.clock}{'; open sheets' * ladder.open_sheets}"
            f"{'; sealed' * ladder.sealed}{'; hidden choices' * ladder.hidden_choices}"
            f"{'; own teams' * ladder.own_teams}"
            + (f"; sets, best of {ladder.best_of}" if ladder.best_of else ""),
        ]
        for ladder in ladders
    ]
    text = table(rows, "lllrrl", ["ladder", "format", "engine", "teams", "games", "rules"])
    report(arguments, {"ladders": described}, text)


def new_ladder(arguments: argparse.Namespace) -> tuple["Ladder", Setup]:
    """Not yet saved."""
    from pokeladder.ladder.models import Ladder
    from pokeladder.ladder.replays.simulator import format_name

    slug, name = arguments.slug, arguments.name or ""
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,50}", slug):
        raise UserError(f"{slug!r} is not a slug: use up to 50 ASCII letters, digits, - and _.")
    if len(name) > 100 or not name.isprintable():
        raise UserError("A ladder's name is up to 100 printable characters.")
    if Ladder.objects.filter(slug=slug).exists():
        raise UserError(f"The ladder {slug} exists, and its rules are frozen. Choose another slug.")
    arguments.format = arguments.format or slug
    limits = {"target_margin": arguments.target, "game_cap": arguments.game_cap}
    setup = asyncio.run(set_up(arguments))
    # Two ladders may share a format, and then the slug tells them apart.
    name = name or format_name(setup.rules) + f" ({slug})" * (slug != setup.rules.format)
    ladder = Ladder(
        slug=slug, name=name[:100], **{k: v for k, v in limits.items() if v is not None}
    )
    return ladder, setup
