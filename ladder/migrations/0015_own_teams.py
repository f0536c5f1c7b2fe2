import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ladder", "0014_inbound_agents"),
    ]

    operations = [
        migrations.AddField(
            model_name="ladder",
            name="own_teams",
            field=models.BooleanField(
                default=False,
                help_text="Entrants bring their teams. The pool is for those that bring none.",
            ),
        ),
        migrations.AddField(
            model_name="match",
            name="brought",
            field=models.JSONField(blank=True, default=list, editable=False),
        ),
        migrations.CreateModel(
            name="Roster",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("teams", models.JSONField(default=list)),
                ("is_current", models.BooleanField(default=True)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="rosters",
                        to="ladder.agent",
                    ),
                ),
                (
                    "ladder",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="ladder.ladder",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="entrant",
            name="roster",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="ladder.roster",
            ),
        ),
        migrations.CreateModel(
            name="TeamRecord",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(db_index=True, max_length=16)),
                ("packed", models.TextField()),
                ("first_game", models.PositiveBigIntegerField()),
                ("wins", models.PositiveBigIntegerField(default=0)),
                ("losses", models.PositiveBigIntegerField(default=0)),
                ("draws", models.PositiveBigIntegerField(default=0)),
                (
                    "entrant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="team_records",
                        to="ladder.entrant",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="roster",
            constraint=models.UniqueConstraint(
                models.F("agent"),
                models.F("ladder"),
                models.F("number"),
                name="one_roster_a_number",
            ),
        ),
        migrations.AddConstraint(
            model_name="teamrecord",
            constraint=models.UniqueConstraint(
                models.F("entrant"), models.F("digest"), name="one_record_a_team"
            ),
        ),
    ]
