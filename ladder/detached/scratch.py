"""A database for the length of a command, so that the site's own views can read a bundle."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.utils import ConnectionHandler


@contextmanager
def scratch_database(path: Path) -> Iterator[None]:
    """Meanwhile this thread reaches no other."""
    config = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": path,
        "OPTIONS": {"init_command": "PRAGMA synchronous=OFF"},
    }
    scratch = ConnectionHandler({DEFAULT_DB_ALIAS: config})[DEFAULT_DB_ALIAS]
    usual, connections[DEFAULT_DB_ALIAS] = connections[DEFAULT_DB_ALIAS], scratch
    try:
        with scratch.schema_editor() as editor:
            for model in apps.get_models():
                editor.create_model(model)
        yield
    finally:
        scratch.close()
        connections[DEFAULT_DB_ALIAS] = usual
