"""Work that counts toward no rating: visitors' games, and runs of the situations."""

import secrets

from django.db import models
from django.urls import reverse
from django.utils import timezone

from pokeladder.ladder.models.entrants import Entrant
from pokeladder.ladder.models.ladders import new_secret
from pokeladder.ladder.models.leased import Leased


def new_exhibition_key() -> str:
    return secrets.token_hex(16)


class Exhibition(Leased):
    """An unrated game, with a person as p1."""

    key = models.CharField(max_length=32, default=new_exhibition_key, unique=True)
    entrant = models.ForeignKey(Entrant, models.PROTECT, related_name="exhibitions")
    secret = models.CharField(max_length=64, default=new_secret, editable=False)
    # A keyed hash of their address, for the rate limit.
    visitor = models.CharField(max_length=64)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    touched_at = models.DateTimeField(default=timezone.now)
    # It is the person's move while they have been asked more than they have answered.
    asked = models.PositiveIntegerField(default=0)
    answered = models.PositiveIntegerField(default=0)
    question = models.TextField(blank=True)
    answers = models.JSONField(default=list)
    journal = models.TextField(default="{}")
    # Attempts since the last that got anywhere.
    failures = models.PositiveSmallIntegerField(default=0)
    # With no log, it ended through our failure.
    ended = models.BooleanField(default=False, db_index=True)
    compressed_log = models.BinaryField(null=True)

    def __str__(self) -> str:
        return f"a visitor against {self.entrant}"

    def get_absolute_url(self) -> str:
        return reverse("table", args=[self.key])


class SituationRun(Leased):
    """An entrant's pass over one edition of the situations."""

    class State(models.TextChoices):
        RUNNING = "running"
        STOPPED = "stopped"
        FINISHED = "finished"

    entrant = models.ForeignKey(Entrant, models.PROTECT, related_name="situation_runs")
    sheets = models.CharField(max_length=8)
    edition = models.CharField(max_length=16)
    state = models.CharField(max_length=8, choices=State, default=State.RUNNING, db_index=True)
    # Why it stopped, in words that anyone may read.
    problem = models.CharField(max_length=200, blank=True)
    # Attempts since the last that got an answer.
    failures = models.PositiveSmallIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["entrant", "sheets", "edition"], name="one_run_each")
        ]

    def __str__(self) -> str:
        return f"the situations of {self.entrant}"


class SituationAnswer(models.Model):
    run = models.ForeignKey(SituationRun, models.CASCADE, related_name="answers")
    situation = models.CharField(max_length=64, db_index=True)
    # As a game log holds one, in JSON.
    decision = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "situation"], name="one_answer_each")]

    def __str__(self) -> str:
        return self.situation
