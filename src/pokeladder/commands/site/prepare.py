import argparse

from pokeladder.server.startup import install_other_engines, install_packages, open_site
from pokeladder.terminal.console import report


def run(arguments: argparse.Namespace) -> None:
    install_packages()
    open_site()
    install_other_engines()
    from pokeladder.ladder.models import Ladder

    slugs = list(Ladder.objects.values_list("slug", flat=True))
    report(arguments, {"ladders": slugs}, f"The database is up to date. Open: {', '.join(slugs)}.")
