"""The tables as some set of migrations left them, and their values in a form common to both
databases. No model is named here, so a new table or column needs no change."""

import base64
from collections.abc import Callable, Collection
from datetime import timedelta
from typing import Any

from django.apps import apps
from django.db import connection, models
from django.db.migrations.loader import MigrationLoader
from django.db.models.functions import Cast
from django.utils.duration import duration_iso_string

from pokeladder.battle.base.errors import UserError

Migration = tuple[str, str]

# JSON travels as its text, which keeps JSON's null apart from SQL's.
KEPT_AS_THEY_ARE = (
    *(models.BooleanField, models.IntegerField, models.FloatField),
    *(models.CharField, models.TextField, models.JSONField),
)


def own_tables() -> list[str]:
    """In the database now, with any that a later release has made."""
    prefixes = ("django_", *(f"{app.label}_" for app in apps.get_app_configs() if app.models))
    return [name for name in connection.introspection.table_names() if name.startswith(prefixes)]


def models_after(migrations: Collection[Migration], holder: str) -> dict[str, Any]:
    """By table."""
    loader = MigrationLoader(None)
    if unknown := sorted(set(migrations) - set(loader.graph.nodes)):
        raise UserError(
            f"{holder} comes from a later release: it has the migration {'.'.join(unknown[0])}. "
            "Upgrade Pokéladder first."
        )
    state = loader.graph.make_state(nodes=list(migrations))
    found = state.apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in found if not model._meta.proxy}


def fields_of(model: Any) -> dict[str, Any]:
    """By column."""
    fields = model._meta.local_concrete_fields
    return {field.column: field for field in fields if not field.generated}


def selection(field: Any) -> Any:
    is_json = isinstance(field, models.JSONField)
    return Cast(field.attname, models.TextField()) if is_json else field.attname


def encode(value: object) -> object:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    return duration_iso_string(value) if isinstance(value, timedelta) else str(value)


def decoder(field: Any) -> Callable[[Any], Any] | None:
    """From what `encode` gave to what the database's driver takes, if the two differ."""
    while field.is_relation:
        field = field.target_field
    if isinstance(field, KEPT_AS_THEY_ARE):
        return None
    if isinstance(field, models.BinaryField):
        return lambda value: base64.b64decode(value, validate=True)
    return lambda value: field.get_db_prep_save(field.to_python(value), connection)
