"""Writes the database as it stood at one moment, and holds up no writer meanwhile."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import IO, Any

from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from django.utils.crypto import salted_hmac

from pokeladder.battle.base.errors import UserError
from pokeladder.ladder.backups import file, schema

ROWS_AT_ONCE = 500


def secret_key_check() -> str:
    return salted_hmac("backups", "1", algorithm="sha256").hexdigest()


def back_up(target: IO[bytes], on_row: Callable[[], object]) -> int:
    """Returns the number of rows. It migrates nothing, so it can come before an upgrade's."""
    with one_moment():
        migrations = sorted(MigrationRecorder(connection).applied_migrations())
        if not any(app == "ladder" for app, _ in migrations):
            raise UserError(
                "That database holds no ladder. Check DATABASE_URL and POKELADDER_HOME."
            )
        models = schema.models_after(migrations, "The database")
        backends = models.get("ladder_backend")
        has_keys = backends and backends._base_manager.exclude(sealed_key="").exists()
        header = file.Header(
            pokeladder_backup=1,
            release=version("pokeladder"),
            made_at=timezone.now().isoformat(timespec="seconds"),
            migrations=migrations,
            secret_key_check=secret_key_check() if has_keys else None,
        )
        tables = (
            file.Table(name, list(schema.fields_of(model)), _rows(model, on_row))
            for name, model in sorted(models.items())
        )
        return file.write(target, header, tables)


def _rows(model: Any, on_row: Callable[[], object]) -> Iterator[file.Row]:
    columns = map(schema.selection, schema.fields_of(model).values())
    for row in model._base_manager.order_by().values_list(*columns).iterator(ROWS_AT_ONCE):
        on_row()
        yield list(map(schema.encode, row))


@contextmanager
def one_moment() -> Iterator[None]:
    """Every read within it sees the database as it stood at the first."""
    connection.ensure_connection()
    if connection.vendor == "sqlite":
        # Our usual IMMEDIATE would take the write lock. The next connection has it again.
        connection.transaction_mode = None  # type: ignore[attr-defined]
    try:
        with transaction.atomic():
            if connection.vendor == "postgresql":
                with connection.cursor() as cursor:
                    cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield
    finally:
        connection.close()
