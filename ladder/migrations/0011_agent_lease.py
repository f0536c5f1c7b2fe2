import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("ladder", "0010_situations")]

    operations = [
        migrations.AddField("agent", "attempt", models.PositiveIntegerField(default=0)),
        migrations.AddField(
            "agent", "held_until", models.DateTimeField(default=django.utils.timezone.now)
        ),
    ]
