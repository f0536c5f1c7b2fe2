"""The reviews that a page has asked for. This table is their queue, and keeps them once made."""

from django.db import models
from django.utils import timezone

from pokeladder.ladder.models.entrants import Entrant
from pokeladder.ladder.models.leased import Leased
from pokeladder.ladder.models.matches import Game


class GameReview(Leased):
    """It follows from its game's log, so a release that reviews otherwise may delete them all."""

    game = models.OneToOneField(Game, models.CASCADE, related_name="+")
    # Its game's, so that an entrant's newest reviews are found among any number of games.
    p1 = models.ForeignKey(Entrant, models.CASCADE, related_name="+", db_index=False)
    p2 = models.ForeignKey(Entrant, models.CASCADE, related_name="+", db_index=False)
    number = models.PositiveBigIntegerField(null=True, blank=True)
    asked_at = models.DateTimeField(default=timezone.now, db_index=True)
    # In JSON, with a line for each game of a set. Empty until it is made.
    findings = models.TextField(blank=True)
    waiting = models.BooleanField(default=True, db_index=True)
    # Once it no longer waits, more than 0 means that it was given up.
    failures = models.PositiveSmallIntegerField(default=0)

    class Meta:
        indexes = [
            models.Index(fields=["p1", "number"], name="reviews_as_p1"),
            models.Index(fields=["p2", "number"], name="reviews_as_p2"),
        ]

    def __str__(self) -> str:
        return f"the review of {self.game_id}"
