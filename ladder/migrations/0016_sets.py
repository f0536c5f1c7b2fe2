from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("ladder", "0015_own_teams")]

    operations = [
        migrations.AddField(
            "ladder",
            "best_of",
            models.PositiveSmallIntegerField(blank=True, editable=False, null=True),
        ),
        migrations.AddField("entrant", "later_games", models.PositiveBigIntegerField(default=0)),
        migrations.AddField("game", "set_winners", models.CharField(blank=True, max_length=9)),
        migrations.AddField("game", "earlier_logs", models.BinaryField(null=True)),
        migrations.AddField(
            "autopilotturn", "game_in_set", models.PositiveSmallIntegerField(blank=True, null=True)
        ),
    ]
