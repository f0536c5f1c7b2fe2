import argparse
import re
from dataclasses import fields
from datetime import UTC, datetime, timedelta

from pokeladder.battle.base.errors import UserError
from pokeladder.commands.site.ladders import add_ladder_arguments, new_ladder
from pokeladder.competition import record
from pokeladder.competition.record import LONGEST_DESCRIPTION, MOST_ENTRIES_EACH, Terms
from pokeladder.server.startup import open_site
from pokeladder.terminal.console import number, report, table

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 24 * 3600}
LATEST_YEAR = 3000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, dest="action", metavar="ACTION")
    actions.add_parser("list", help="list the competitions, and how each stands")
    create = actions.add_parser(
        "create",
        help="open a competition, which then runs by itself",
        epilog="A TIME is a date and time such as 2031-05-01T18:00, in UTC unless it has an "
        "offset, or a SPAN from now. A SPAN is a number and a unit: 90s, 30m, 12h or 7d.",
    )
    add_ladder_arguments(create, "its name in URLs, and its ladder's in `register --ladder`")
    group, defaults = create.add_argument_group("competition"), Terms()
    group.add_argument(
        "--locks",
        type=_time,
        required=True,
        metavar="TIME",
        help="entry closes, versions and teams lock, and the qualifier begins",
    )
    group.add_argument(
        "--closes", type=_time, required=True, metavar="TIME", help="the qualifier closes"
    )
    group.add_argument(
        "--qualifier",
        choices=["ladder", "round-robin"],
        default=defaults.qualifier,
        help="(default: %(default)s)",
    )
    for name, least, most, meaning in (
        ("matches_a_pair", 1, record.MOST_MATCHES_A_PAIR, "in a round robin"),
        ("top", 2, record.MOST_SEEDS, "how many go on to the knockout"),
        ("best_of", 1, record.LONGEST_SERIES, "the games in a series: an odd number"),
        ("entries_per_account", 1, MOST_ENTRIES_EACH, "the operator's agents have no limit"),
    ):
        group.add_argument(
            f"--{name.replace('_', '-')}",
            # `best_of` is also a rule, which a format of sets brings.
            dest=f"term_{name}",
            type=number(int, least, most),
            metavar="N",
            help=f"{meaning} (default: {getattr(defaults, name)})",
        )
    group.add_argument(
        "--patience",
        type=_patience,
        default=defaults.patience_seconds,
        metavar="SPAN",
        help="an entrant that keeps others waiting for this long is a no-show (default: 1h)",
    )
    group.add_argument(
        "--by-invitation", action="store_true", help="only invited accounts may enter"
    )
    group.add_argument(
        "--invite",
        action="append",
        default=[],
        metavar="ACCOUNT",
        help="repeatable, and implies --by-invitation; invite others later in the admin",
    )
    group.add_argument("--hold-back", action="store_true", help="hide logs and teams until the end")
    group.add_argument("--description", default="", metavar="TEXT", help="for its page")


def _span(text: str) -> int | None:
    found = re.fullmatch(r"\+?([0-9]{1,6}(?:\.[0-9]+)?) ?([smhd])", text.strip())
    return round(float(found[1]) * SECONDS[found[2]]) if found else None


def _patience(text: str) -> int:
    if not 1 <= (seconds := _span(text) or 0) <= record.LONGEST_PATIENCE_SECONDS:
        raise argparse.ArgumentTypeError(f"{text!r} is not a span from 1s to 24h, such as 30m")
    return seconds


def _time(text: str) -> datetime | timedelta:
    if (seconds := _span(text)) is not None:
        return timedelta(seconds=seconds)
    try:
        moment = datetime.fromisoformat(text.strip())
        if moment.year <= LATEST_YEAR:
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 2031-05-01T18:00, or 7d")


def run(arguments: argparse.Namespace) -> None:
    open_site()
    from pokeladder.ladder.competitions.results import record_of
    from pokeladder.ladder.models import Competition

    competitions = Competition.objects.select_related("ladder").order_by("pk")
    if arguments.action == "create":
        _create(arguments)
        competitions = competitions.filter(ladder__slug=arguments.slug)
    records = [record_of(competition) for competition in competitions]
    rows = [
        [
            *(one.slug, one.stage, f"{one.locks_at:%Y-%m-%d %H:%M}"),
            *(f"{one.closes_at:%Y-%m-%d %H:%M}", len(one.entrants)),
            one.champions_name or "",
        ]
        for one in records
    ]
    headers = ["competition", "stage", "locks (UTC)", "closes (UTC)", "entrants", "champion"]
    text = table(rows, "llllrl", headers)
    if arguments.action == "create":
        text += f"\nIts page is /competitions/{arguments.slug}/. `pokeladder up` runs it."
    described = [record.RECORD.dump_python(one, mode="json") for one in records]
    report(arguments, {"competitions": described}, text)


def _create(arguments: argparse.Namespace) -> None:
    from django.contrib.auth.models import User
    from django.db import transaction

    from pokeladder.ladder.competitions import organising
    from pokeladder.ladder.models import Competition

    if len(arguments.description) > LONGEST_DESCRIPTION:
        raise UserError(f"A description is up to {LONGEST_DESCRIPTION:,} characters.")
    if not "".join(arguments.description.split()).isprintable():
        raise UserError("A description holds only printable characters and line breaks.")
    invited = User.objects.filter(username__in=filter(str.isprintable, arguments.invite))
    if unknown := set(arguments.invite) - {user.username for user in invited}:
        raise UserError(f"There is no account called {min(unknown)!r} to invite.")
    terms = {f.name: n for f in fields(Terms) if (n := getattr(arguments, f"term_{f.name}", None))}
    if arguments.qualifier == "ladder" and "matches_a_pair" in terms:
        raise UserError("--matches-a-pair is for --qualifier round-robin.")
    if arguments.qualifier != "ladder" and (arguments.target, arguments.game_cap) != (None, None):
        raise UserError("--target and --game-cap are for --qualifier ladder.")
    arguments.name = arguments.name or arguments.slug
    ladder, setup = new_ladder(arguments)
    now = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=1)
    locks_at, closes_at = (
        now + time if isinstance(time, timedelta) else time
        for time in (arguments.locks, arguments.closes)
    )
    competition = Competition(
        description=arguments.description,
        locks_at=locks_at,
        closes_at=closes_at,
        qualifier=arguments.qualifier,
        patience_seconds=arguments.patience,
        by_invitation=arguments.by_invitation or bool(arguments.invite),
        holds_back=arguments.hold_back,
        **terms,
    )
    with transaction.atomic():
        organising.create(competition, ladder, setup)
        competition.invited.set(invited)
