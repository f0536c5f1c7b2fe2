import datetime

import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ladder", "0016_sets"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="entrant",
            name="knockout_games",
            field=models.PositiveBigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="entrant",
            name="skipped_until",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="match",
            name="number_in_series",
            field=models.PositiveSmallIntegerField(blank=True, null=True),
        ),
        migrations.CreateModel(
            name="Competition",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "description",
                    models.TextField(
                        blank=True,
                        help_text="Plain text for its page: prizes, contacts, limits.",
                        max_length=5000,
                    ),
                ),
                (
                    "locks_at",
                    models.DateTimeField(
                        help_text="In UTC. Versions and teams lock, and the qualifier begins.",
                        verbose_name="entry deadline",
                    ),
                ),
                (
                    "closes_at",
                    models.DateTimeField(
                        help_text="In UTC. The knockout follows once begun matches have ended.",
                        verbose_name="qualifier closes",
                    ),
                ),
                (
                    "qualifier",
                    models.CharField(
                        choices=[("ladder", "A sealed ladder"), ("round-robin", "A round robin")],
                        default="ladder",
                        max_length=11,
                    ),
                ),
                (
                    "matches_a_pair",
                    models.PositiveSmallIntegerField(
                        default=5,
                        help_text="In a round robin. A match is two games.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100),
                        ],
                    ),
                ),
                (
                    "top",
                    models.PositiveSmallIntegerField(
                        default=8,
                        help_text="How many go on to the knockout.",
                        validators=[
                            django.core.validators.MinValueValidator(2),
                            django.core.validators.MaxValueValidator(64),
                        ],
                    ),
                ),
                (
                    "best_of",
                    models.PositiveSmallIntegerField(
                        default=9,
                        help_text="The games in a series: an odd number.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(999),
                        ],
                    ),
                ),
                (
                    "patience_seconds",
                    models.PositiveIntegerField(
                        default=3600,
                        help_text="An entrant that keeps others waiting for this long is a no-show.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(86400),
                        ],
                    ),
                ),
                ("by_invitation", models.BooleanField(default=False)),
                (
                    "entries_per_account",
                    models.PositiveSmallIntegerField(
                        default=1,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100),
                        ],
                    ),
                ),
                (
                    "holds_back",
                    models.BooleanField(
                        default=False, verbose_name="hold logs and teams back until the end"
                    ),
                ),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("entry", "Entry"),
                            ("qualifier", "Qualifier"),
                            ("knockout", "Knockout"),
                            ("ended", "Ended"),
                        ],
                        default="entry",
                        editable=False,
                        max_length=9,
                    ),
                ),
                ("due_at", models.DateTimeField(editable=False, null=True)),
                ("delay", models.DurationField(default=datetime.timedelta, editable=False)),
                ("heard_at", models.JSONField(default=dict, editable=False)),
                ("standings", models.JSONField(default=list, editable=False)),
                ("walkovers", models.JSONField(default=list, editable=False)),
                (
                    "invited",
                    models.ManyToManyField(
                        blank=True, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "ladder",
                    models.OneToOneField(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="ladder.ladder",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "disqualified",
                    models.CharField(
                        blank=True, max_length=200, verbose_name="disqualified, because"
                    ),
                ),
                ("absent_seconds", models.FloatField(default=0)),
                ("absent_since", models.DateTimeField(blank=True, null=True)),
                (
                    "competition",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="entries",
                        to="ladder.competition",
                    ),
                ),
                (
                    "entrant",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, to="ladder.entrant"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "entries",
            },
        ),
        migrations.CreateModel(
            name="Series",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveSmallIntegerField()),
                ("disqualified", models.JSONField(default=list)),
                (
                    "competition",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="series",
                        to="ladder.competition",
                    ),
                ),
                (
                    "no_show",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="ladder.entrant",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "series",
            },
        ),
        migrations.AddField(
            model_name="match",
            name="series",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="matches",
                to="ladder.series",
            ),
        ),
        migrations.AddIndex(
            model_name="match",
            index=models.Index(
                condition=models.Q(("series__isnull", False)),
                fields=["series"],
                name="match_series",
            ),
        ),
        migrations.AddConstraint(
            model_name="series",
            constraint=models.UniqueConstraint(
                models.F("competition"), models.F("number"), name="one_series_a_number"
            ),
        ),
    ]
