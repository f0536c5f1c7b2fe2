"""Readies Django and the database, for the commands that need them."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory

import django
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from django.db.models import F
from filelock import FileLock

from pokeladder.battle.base.errors import MissingEngine, UserError
from pokeladder.battle.showdown import engines
from pokeladder.battle.showdown.install import install_engine
from pokeladder.battle.situations.suite import SUITE_ENGINE
from pokeladder.ladder.web.scripts import ASSETS


def set_up_django() -> None:
    # Not a default: another project's settings may be named in the user's shell.
    if not settings.configured:
        os.environ["DJANGO_SETTINGS_MODULE"] = "pokeladder.ladder.settings"
    django.setup()


def set_up_django_apart() -> None:
    """With none of the operator's settings, and a database that lives in memory alone."""
    usual = dict(os.environ)
    with TemporaryDirectory() as home:
        for name in usual:
            if name.startswith("POKELADDER_") or name == "REDIS_URL":
                del os.environ[name]
        os.environ.update(POKELADDER_HOME=home, DATABASE_URL="sqlite://:memory:")
        try:
            set_up_django()
        finally:
            del os.environ["POKELADDER_HOME"], os.environ["DATABASE_URL"]
            os.environ.update(usual)


@contextmanager
def database_errors() -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        where = (
            "DATABASE_URL" if connection.vendor != "sqlite" else connection.settings_dict["NAME"]
        )
        reason = str(error).strip().partition("\n")[0]
        raise UserError(f"Cannot use the database ({where}): {reason}") from error


def install_packages() -> None:
    install_engine()
    ASSETS.install()


def install_other_engines() -> None:
    """Those of the ladders and the situations. One that cannot be had holds up only its own."""
    from pokeladder.ladder.models import Ladder

    for name in sorted({SUITE_ENGINE, *Ladder.objects.values_list("engine", flat=True)}):
        try:
            engines.install(name)
        except MissingEngine as error:
            print(f"{error}\nUntil then, its games are not played or replayed.", file=sys.stderr)
    connection.close()


def require_open_site() -> None:
    set_up_django()
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise UserError("The database is not up to date. Run `pokeladder prepare` first.")
    connection.close()


def open_site() -> None:
    """Brings the database up to date, and opens the default ladder and every other."""
    set_up_django()
    from pokeladder.ladder.agents.backends import adopt_new_harnesses
    from pokeladder.ladder.models import Ladder
    from pokeladder.ladder.replays.simulator import format_name
    from pokeladder.ladder.scheduling.placement import open_default_ladder, open_ladder

    with FileLock(settings.HOME / "migrate.lock"):
        call_command("migrate", verbosity=0, interactive=False)
        default = open_default_ladder()
        for ladder in Ladder.objects.exclude(pk=default.pk):
            open_ladder(ladder)
        adopt_new_harnesses()
        # An earlier release named a ladder by its format's id.
        for ladder in Ladder.objects.filter(name=F("format")):
            # Its engine is installed or repaired only after this, so a later start names it.
            with suppress(MissingEngine):
                Ladder.objects.filter(pk=ladder.pk).update(name=format_name(ladder.rules))
