from django.db import models
from django.utils import timezone


class Leased(models.Model):
    """A row that one worker at a time works on."""

    # Every write of that worker's checks this, so one that has been replaced writes nothing.
    attempt = models.PositiveIntegerField(default=0)
    # While it is held, the end of the lease; otherwise the earliest time to take it.
    held_until = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True
