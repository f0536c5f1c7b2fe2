"""API tokens, and the counts behind rate limits."""

from django.conf import settings
from django.db import models
from django.utils import timezone


class Token(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    digest = models.CharField(max_length=64, unique=True)
    start = models.CharField(max_length=8)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.start}…"


class RateCount(models.Model):
    """How often someone has done a limited thing, in the hour since they first did."""

    # A keyed hash of the thing and of who did it.
    key = models.CharField(max_length=64, primary_key=True)
    count = models.PositiveIntegerField(default=0)
    ends_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"{self.count} until {self.ends_at}"
