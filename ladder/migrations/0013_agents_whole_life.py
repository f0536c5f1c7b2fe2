"""Adds what stops an agent and keeps its cap, and stops those whose accounts are already gone."""

from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def stop_what_should_be_stopped(apps: Any, schema_editor: Any) -> None:
    agents, backends, entrants = (
        apps.get_model("ladder", name).objects.using(schema_editor.connection.alias)
        for name in ("Agent", "Backend", "Entrant")
    )
    agents.filter(owner__is_active=False).update(closed="disabled")
    # Only an account's agents have a proof token.
    erased = dict.fromkeys(("url", "signing_secret", "old_secret", "problem"), "")
    agents.filter(owner=None).exclude(proof="").update(
        closed="deleted", old_secret_until=None, contact_at=None, findings=[], **erased
    )
    backends.filter(agent__closed="deleted").update(sealed_key="")
    entrants.filter(agent__closed="deleted").update(retired=True, last_fault="")
    # Nobody else could have paused an agent that has no owner.
    entrants.filter(agent__owner=None, paused=True, forfeits_in_a_row__lt=2).update(
        paused=False, operator_pause="No reason was given."
    )


class Migration(migrations.Migration):
    dependencies = [
        ("ladder", "0012_exclusions_and_flags"),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="awaits_its_server",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="agent",
            name="closed",
            field=models.CharField(
                blank=True,
                choices=[("disabled", "Disabled"), ("deleted", "Deleted")],
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="description",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="agent",
            name="link",
            field=models.CharField(blank=True, max_length=500),
        ),
        migrations.AddField(
            model_name="agent",
            name="reserved_usd",
            field=models.FloatField(default=0),
        ),
        migrations.AddField(
            model_name="backend",
            name="dearest_call_usd",
            field=models.FloatField(default=0),
        ),
        migrations.AddField(
            model_name="backend",
            name="worst_call_usd",
            field=models.FloatField(default=0),
        ),
        migrations.AddField(
            model_name="entrant",
            name="operator_pause",
            field=models.CharField(
                blank=True, max_length=200, verbose_name="paused by the operator, because"
            ),
        ),
        migrations.AddField(
            model_name="entrant",
            name="pause_reason",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="wait",
            name="needs_usd",
            field=models.FloatField(blank=True, null=True),
        ),
        migrations.CreateModel(
            name="FormerName",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=40, unique=True)),
                ("name_key", models.CharField(db_index=True, max_length=120)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="former_names",
                        to="ladder.agent",
                    ),
                ),
            ],
        ),
        migrations.RunPython(stop_what_should_be_stopped, migrations.RunPython.noop),
    ]
