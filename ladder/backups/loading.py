"""Loads a backup in one transaction, into tables shaped as they were when it was made.

The migrations since then run afterwards, as they would have on the original.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from pokeladder.battle.base.errors import UserError
from pokeladder.ladder.backups import file, schema
from pokeladder.ladder.backups.saving import ROWS_AT_ONCE, secret_key_check
from pokeladder.ladder.models import Match

# `migrate` alone fills these.
BOOKKEEPING = {"django_migrations", "django_content_type", "auth_permission"}
BYTES_AT_ONCE = 16 * 2**20
BAD_VALUE = (DataError, IntegrityError, ValidationError, ValueError, TypeError, OverflowError)


def needs_another_secret_key(header: file.Header) -> bool:
    return header.secret_key_check not in (None, secret_key_check())


def load(backup: file.Reader, on_row: Callable[[], object], *, replace: bool) -> None:
    models = schema.models_after(backup.header.migrations, "The backup")
    # Foreign keys run in circles, so they are checked at the end.
    with connection.constraint_checks_disabled(), transaction.atomic():
        _require_room(replace)
        _make_empty_tables(backup.header.migrations, models)
        try:
            _fill(backup, models, on_row)
        except BAD_VALUE as error:
            backup.check_the_rest()
            reason = " ".join(str(error).split())[:400]
            raise UserError(
                f"This database refuses a row of the backup, so nothing was changed: {reason}"
            ) from error
        _execute(connection.ops.sequence_reset_sql(no_style(), list(models.values())))
        if connection.vendor == "postgresql":
            _execute(f"ANALYZE {_quoted(table)}" for table in models)


def _require_room(replace: bool) -> None:
    tables = set(schema.own_tables()) - BOOKKEEPING
    if not replace and any(map(_has_rows, tables)):
        raise UserError(
            "The database is not empty. Restore into a new one, or stop the ladder and add "
            "--replace to erase this one."
        )
    playing = Match.objects.filter(state=Match.State.RUNNING, held_until__gt=timezone.now())
    if Match._meta.db_table in tables and playing.exists():
        raise UserError("A worker is playing on this database. Stop the ladder, and try again.")


def _has_rows(table: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT 1 FROM {_quoted(table)} LIMIT 1")
        return cursor.fetchone() is not None


def _make_empty_tables(migrations: list[schema.Migration], tables: Iterable[str]) -> None:
    drop = connection.SchemaEditorClass.sql_delete_table
    _execute(drop % {"table": _quoted(table)} for table in schema.own_tables())
    executor = MigrationExecutor(connection)
    # Given targets of its own, it would take one that it had passed for a wish to go back.
    whole = executor.migration_plan(executor.loader.graph.leaf_nodes())
    plan = [step for step in whole if (step[0].app_label, step[0].name) in migrations]
    executor.migrate(migrations, plan)
    if connection.vendor == "postgresql":
        # A migration that adds a foreign key makes it immediate for the rest of the transaction.
        _execute(["SET CONSTRAINTS ALL DEFERRED"])
    # Any row that a migration adds is in the backup too.
    _execute(f"DELETE FROM {_quoted(table)}" for table in tables)


def _fill(backup: file.Reader, models: dict[str, Any], on_row: Callable[[], object]) -> None:
    unfilled = dict(models)
    for table in backup.tables():
        fields = schema.fields_of(unfilled.pop(table.name)) if table.name in unfilled else {}
        if not fields or sorted(fields) != sorted(table.columns):
            raise file.Damaged(f"the table {table.name[:80]!r} is not as its migrations left it")
        try:
            _insert(table, _decoded(table, fields, on_row))
        except BAD_VALUE as error:
            raise ValueError(f"{table.name}: {error}") from error
    if unfilled:
        raise file.Damaged(f"the table {min(unfilled)} is missing")
    connection.check_constraints()


def _decoded(
    table: file.Table, fields: dict[str, Any], on_row: Callable[[], object]
) -> Iterator[file.Row]:
    decoders = [
        (place, decode)
        for place, column in enumerate(table.columns)
        if (decode := schema.decoder(fields[column]))
    ]
    for row in table.rows:
        for place, decode in decoders:
            if row[place] is not None:
                row[place] = decode(row[place])
        on_row()
        yield row


def _insert(table: file.Table, rows: Iterator[file.Row]) -> None:
    target = f"{_quoted(table.name)} ({', '.join(map(_quoted, table.columns))})"
    marks = ", ".join(["%s"] * len(table.columns))
    with connection.cursor() as cursor, connection.wrap_database_errors:
        # In batches, or the drivers would buffer whatever the database has yet to take.
        while batch := _batch(rows):
            if connection.vendor == "postgresql":
                with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                    for row in batch:
                        copy.write_row(row)
            else:
                cursor.executemany(f"INSERT INTO {target} VALUES ({marks})", batch)


def _batch(rows: Iterator[file.Row]) -> list[file.Row]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(len(value) for value in row if isinstance(value, str | bytes))
        if len(batch) >= ROWS_AT_ONCE or size >= BYTES_AT_ONCE:
            break
    return batch


def _execute(statements: Iterable[str]) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


def _quoted(name: str) -> str:
    return connection.ops.quote_name(name)
