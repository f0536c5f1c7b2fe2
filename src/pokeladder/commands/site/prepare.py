import argparse

from pokeladder.server.startup import database_errors, install_packages, open_site
from pokeladder.terminal.console import add_json_argument, report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_json_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    install_packages()
    open_site()
    from pokeladder.ladder.models import Ladder

    with database_errors():
        slugs = list(Ladder.objects.values_list("slug", flat=True))
    report(arguments, {"ladders": slugs}, f"The database is up to date. Open: {', '.join(slugs)}.")
    return 0
