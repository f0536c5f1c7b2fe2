"""Each version of an agent on a ladder, with its totals and its ratings."""

from typing import Literal

from django.db import models
from django.urls import reverse
from django.utils import timezone

from pokeladder.battle.base.usage import UsageTotal
from pokeladder.battle.records.bundle import entrant_label
from pokeladder.bots.remote import protocol
from pokeladder.ladder.models.agents import LONGEST_LINE, Agent, Backend
from pokeladder.ladder.models.ladders import Ladder

FORFEITS_TO_PAUSE = 2
USAGE_COLUMNS = ("decisions", "cost_usd", "priced_decisions", "tokens", "counted_decisions")


class Entrant(models.Model):
    """One version of one agent on one ladder: the thing that has a rating."""

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="entrants")
    ladder = models.ForeignKey(Ladder, models.PROTECT, related_name="entrants")
    version = models.CharField(max_length=protocol.LONGEST_VERSION, blank=True)
    backend = models.ForeignKey(Backend, models.PROTECT, null=True, blank=True, related_name="+")
    partner_backend = models.ForeignKey(
        Backend, models.PROTECT, null=True, blank=True, related_name="+"
    )
    roster = models.ForeignKey("Roster", models.PROTECT, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    superseded = models.BooleanField(default=False)
    # By its owner, or by its forfeits. The operator's pause is apart, so that neither lifts both.
    paused = models.BooleanField(default=False)
    pause_reason = models.CharField(max_length=LONGEST_LINE, blank=True)
    operator_pause = models.CharField(
        "paused by the operator, because", max_length=LONGEST_LINE, blank=True
    )
    retired = models.BooleanField(default=False)
    excluded = models.CharField(
        "out of the fit, because",
        max_length=200,
        blank=True,
        help_text="Anyone can read this. While it is set, the entrant plays no new match, and its "
        "games count toward nobody's rating. Empty it to put them back.",
    )
    forfeits_in_a_row = models.PositiveIntegerField(default=0)
    # In a competition, after a hello that failed or named another version: when to ask it again.
    skipped_until = models.DateTimeField(null=True, blank=True)
    # For its owner alone.
    last_fault = models.TextField(blank=True)

    rating = models.FloatField(null=True, blank=True)
    low = models.FloatField(null=True, blank=True)
    high = models.FloatField(null=True, blank=True)
    rank_best = models.PositiveIntegerField(null=True, blank=True)
    rank_worst = models.PositiveIntegerField(null=True, blank=True)
    # Its results against the reference bots disagree with the rest.
    flagged = models.BooleanField(default=False)
    # Counted as each answer arrives, whether or not its match is ever rated.
    spent_usd = models.FloatField(default=0)

    # They count against its owner's caps, and in none of the totals below.
    knockout_games = models.PositiveBigIntegerField(default=0)

    # Running totals over finished matches. Forced decisions count in none of them.
    wins = models.PositiveBigIntegerField(default=0)
    losses = models.PositiveBigIntegerField(default=0)
    draws = models.PositiveBigIntegerField(default=0)
    # Where those three count sets: the games after each set's first.
    later_games = models.PositiveBigIntegerField(default=0)
    decisions = models.PositiveBigIntegerField(default=0)
    autopilots = models.PositiveBigIntegerField(default=0)
    cost_usd = models.FloatField(default=0)
    priced_decisions = models.PositiveBigIntegerField(default=0)
    tokens = models.PositiveBigIntegerField(default=0)
    counted_decisions = models.PositiveBigIntegerField(default=0)
    # Those for which we called a model, and the models that said that they answered.
    model_decisions = models.PositiveBigIntegerField(default=0)
    answering_models = models.JSONField(default=list, blank=True)
    # Those that would have fitted the tournament clock.
    timely_decisions = models.PositiveBigIntegerField(default=0)
    latencies = models.JSONField(default=dict, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint("agent", "ladder", "version", name="one_entrant_a_version")
        ]

    def __str__(self) -> str:
        return entrant_label(self.agent.name, self.version)

    def get_absolute_url(self) -> str:
        return reverse("entrant", args=[self.pk])

    @property
    def games(self) -> int:
        return self.wins + self.losses + self.draws

    @property
    def all_games(self) -> int:
        """What its owner's cap counts: knockouts too, and every game of a set."""
        return self.games + self.later_games + self.knockout_games

    @property
    def is_paused_by_owner(self) -> bool:
        return self.paused and (
            self.forfeits_in_a_row < FORFEITS_TO_PAUSE or bool(self.pause_reason)
        )

    @property
    def paused_by(self) -> Literal["operator", "owner", "site"] | None:
        if self.operator_pause:
            return "operator"
        return "owner" if self.is_paused_by_owner else "site" if self.paused else None

    @property
    def usage(self) -> UsageTotal:
        return UsageTotal(**{name: getattr(self, name) for name in USAGE_COLUMNS})

    @usage.setter
    def usage(self, total: UsageTotal) -> None:
        for name in USAGE_COLUMNS:
            setattr(self, name, getattr(total, name))


class Pair(models.Model):
    """Running totals between two entrants, from the side of the one with the lower id."""

    ladder = models.ForeignKey(Ladder, models.PROTECT, related_name="pairs")
    entrant = models.ForeignKey(Entrant, models.PROTECT, related_name="+")
    opponent = models.ForeignKey(Entrant, models.PROTECT, related_name="+")
    wins = models.PositiveBigIntegerField(default=0)
    losses = models.PositiveBigIntegerField(default=0)
    draws = models.PositiveBigIntegerField(default=0)
    # Over the matches, the sum of the product of its two scores: how far they go together.
    score_products = models.FloatField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint("entrant", "opponent", name="one_total_a_pair")]

    def __str__(self) -> str:
        return f"{self.entrant} against {self.opponent}"


class RatingPoint(models.Model):
    """An entrant's rating as it once stood."""

    entrant = models.ForeignKey(Entrant, models.CASCADE, related_name="history")
    anchor = models.ForeignKey(Entrant, models.CASCADE, related_name="+", db_index=False)
    at = models.DateTimeField(default=timezone.now)
    games = models.PositiveBigIntegerField()
    rating = models.FloatField()
    low = models.FloatField()
    high = models.FloatField()

    def __str__(self) -> str:
        return f"{self.entrant} after {self.games} games"
