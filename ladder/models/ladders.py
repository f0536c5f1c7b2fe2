"""A ladder: its rules, and when its entrants stop."""

import secrets
from dataclasses import fields
from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.rules.rules import DEFAULT_FORMAT, Rules
from pokeladder.battle.rules.setup import Setup
from pokeladder.battle.rules.talk import (
    DEFAULT_MESSAGE_CAP,
    MOST_MESSAGES,
)
from pokeladder.battle.rules.teams import Team, pool_digest
from pokeladder.battle.showdown.install import ENGINE_VERSION
from pokeladder.ladder.config.limits import DEFAULT_GAME_CAP, DEFAULT_TARGET_MARGIN, MOST_GAMES

DEFAULT_RULES = Rules()
# Each has a column of its name. The pool is stored whole, in `teams`.
STORED_RULES = [field.name for field in fields(Rules) if field.name != "pool"]


def new_secret() -> str:
    return secrets.token_hex(32)


def installed_engine() -> str:
    return ENGINE_VERSION


class Ladder(models.Model):
    """A set of rules and the games played under them. Ratings compare only within it."""

    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=100)
    format = models.CharField(max_length=100, default=DEFAULT_FORMAT)
    engine = models.CharField(max_length=20, default=installed_engine, editable=False)
    deadline_seconds = models.FloatField(
        default=DEFAULT_RULES.deadline_seconds,
        validators=[MinValueValidator(0.1), MaxValueValidator(3600)],
    )
    preview_seconds = models.FloatField(
        null=True, blank=True, validators=[MinValueValidator(0.1), MaxValueValidator(3600)]
    )
    bank_seconds = models.FloatField(null=True, blank=True, validators=[MinValueValidator(1)])
    turn_cap = models.PositiveIntegerField(
        default=DEFAULT_RULES.turn_cap, validators=[MinValueValidator(2), MaxValueValidator(1000)]
    )
    open_sheets = models.BooleanField("open team sheets", default=False)
    sealed = models.BooleanField(
        default=False, help_text="For open competition: each game gets a fresh deal of its own."
    )
    message_cap = models.PositiveSmallIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(MOST_MESSAGES)],
        help_text=f"In 2v2, for a team before each choice. Default: {DEFAULT_MESSAGE_CAP}.",
    )
    hidden_choices = models.BooleanField(
        default=False, help_text="In 2v2, no seat is told its partner's choice."
    )
    own_teams = models.BooleanField(
        default=False,
        help_text="Entrants bring their teams. The pool is for those that bring none.",
    )
    # With it, each of its rows of Game is a set, and so is each of the `games` that it counts.
    best_of = models.PositiveSmallIntegerField(null=True, blank=True, editable=False)
    # Each {name, packed}; empty if the format generates its teams.
    teams = models.JSONField(default=list, blank=True, editable=False)
    anchor = models.ForeignKey(
        "Entrant", models.PROTECT, null=True, blank=True, related_name="anchored_ladders"
    )
    target_margin = models.FloatField(
        "precision target",
        default=DEFAULT_TARGET_MARGIN,
        validators=[MinValueValidator(1), MaxValueValidator(1000)],
        help_text="An entrant plays until its 95% interval is ± this many points.",
    )
    game_cap = models.PositiveIntegerField(
        default=DEFAULT_GAME_CAP,
        validators=[MaxValueValidator(MOST_GAMES)],
        help_text="Or until it has this many games. Placement is played in any case.",
    )
    # Yields the list of teams on which every entrant meets the reference bots.
    deal_secret = models.CharField(max_length=64, default=new_secret, editable=False)
    games = models.PositiveBigIntegerField(default=0, editable=False)
    # Ratings are stale while `revision` is ahead of `fitted_revision`.
    revision = models.PositiveBigIntegerField(default=0, editable=False)
    fitted_revision = models.PositiveBigIntegerField(default=0, editable=False)
    # Counts the batches of matches planned, so that two processes never both queue one.
    plans = models.PositiveBigIntegerField(default=0, editable=False)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        stored = Ladder.objects.filter(pk=self.pk).first() if self.pk else None
        if stored and stored.rules != self.rules and self.matches.filter(begun=True).exists():
            raise UserError(f"{self.slug} has games, so its rules are frozen. Open a new ladder.")
        super().save(*args, **kwargs)

    def get_absolute_url(self) -> str:
        return reverse("leaderboard", args=[self.slug])

    @property
    def pool(self) -> list[Team]:
        return [Team(**team) for team in self.teams]

    @property
    def rules(self) -> Rules:
        return Rules(pool=pool_digest(self.pool), **{n: getattr(self, n) for n in STORED_RULES})

    @property
    def unit(self) -> str:
        return Rules(best_of=self.best_of).unit

    @property
    def setup(self) -> Setup:
        return Setup(self.rules, self.pool)
