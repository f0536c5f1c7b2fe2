"""Adds rotation and rate counts, and gives each account's agents its proof token."""

from typing import Any

from django.db import migrations, models
from django.utils.crypto import salted_hmac


def give_proofs(apps: Any, schema_editor: Any) -> None:
    agents = apps.get_model("ladder", "Agent").objects.using(schema_editor.connection.alias)
    owned = agents.filter(owner__isnull=False)
    for owner, joined in set(owned.values_list("owner", "owner__date_joined")):
        digest = salted_hmac(
            "proof", f"{owner} {joined.timestamp():.3f}", algorithm="sha256"
        ).hexdigest()
        agents.filter(owner=owner).update(proof=f"proof_{digest[:32]}")


class Migration(migrations.Migration):
    dependencies = [
        ("ladder", "0007_sealed_ladders"),
    ]

    operations = [
        migrations.CreateModel(
            name="RateCount",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("count", models.PositiveIntegerField(default=0)),
                ("ends_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.AddField(
            model_name="agent",
            name="old_secret",
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.AddField(
            model_name="agent",
            name="old_secret_until",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="agent",
            name="proof",
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.RunPython(give_proofs, migrations.RunPython.noop),
    ]
