from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ladder", "0011_agent_lease"),
    ]

    operations = [
        migrations.AddField(
            model_name="entrant",
            name="excluded",
            field=models.CharField(
                blank=True,
                help_text="Anyone can read this. While it is set, the entrant plays no new match, and its games count toward nobody's rating. Empty it to put them back.",
                max_length=200,
                verbose_name="out of the fit, because",
            ),
        ),
        migrations.AddField(
            model_name="entrant",
            name="flagged",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField("wait", "rival_is_busy", models.BooleanField(default=False)),
    ]
