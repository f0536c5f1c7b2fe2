"""A competition, its entries and its series. Its games are played on a ladder of its own."""

from dataclasses import fields
from datetime import datetime, timedelta

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import F, Q
from django.urls import reverse
from django.utils import timezone

from pokeladder.competition import knockout, record
from pokeladder.ladder.models.agents import LONGEST_LINE
from pokeladder.ladder.models.entrants import Entrant
from pokeladder.ladder.models.ladders import Ladder

DEFAULT_TERMS = record.Terms()
# Each has a column of its name.
TERMS = [field.name for field in fields(record.Terms)]


def _within(least: int, most: int) -> list[MinValueValidator | MaxValueValidator]:
    return [MinValueValidator(least), MaxValueValidator(most)]


class CompetitionManager(models.Manager["Competition"]):
    def locked(self, at: datetime | None = None) -> models.QuerySet["Competition"]:
        """By the stored time, whether or not upkeep has noticed."""
        return self.filter(
            ~Q(stage=Competition.Stage.ENTRY) | Q(locks_at__lte=at or timezone.now())
        )

    def qualifying(self) -> models.QuerySet["Competition"]:
        """Those in which a match of the qualifier may begin now."""
        return self.alias(end=F("closes_at") + F("delay")).filter(
            stage=Competition.Stage.QUALIFIER, end__gt=timezone.now()
        )


class Competition(models.Model):
    class Stage(models.TextChoices):
        ENTRY = "entry"
        QUALIFIER = "qualifier"
        KNOCKOUT = "knockout"
        ENDED = "ended"

    class Qualifier(models.TextChoices):
        LADDER = "ladder", "A sealed ladder"
        ROUND_ROBIN = "round-robin", "A round robin"

    UNDER_WAY = (Stage.QUALIFIER, Stage.KNOCKOUT)

    ladder = models.OneToOneField(Ladder, models.PROTECT, editable=False)
    description = models.TextField(
        blank=True,
        max_length=record.LONGEST_DESCRIPTION,
        help_text="Plain text for its page: prizes, contacts, limits.",
    )
    locks_at = models.DateTimeField(
        "entry deadline", help_text="In UTC. Versions and teams lock, and the qualifier begins."
    )
    closes_at = models.DateTimeField(
        "qualifier closes", help_text="In UTC. The knockout follows once begun matches have ended."
    )
    qualifier = models.CharField(max_length=11, choices=Qualifier, default=DEFAULT_TERMS.qualifier)
    matches_a_pair = models.PositiveSmallIntegerField(
        default=DEFAULT_TERMS.matches_a_pair,
        validators=_within(1, record.MOST_MATCHES_A_PAIR),
        help_text="In a round robin. A match is two games.",
    )
    top = models.PositiveSmallIntegerField(
        default=DEFAULT_TERMS.top,
        validators=_within(2, record.MOST_SEEDS),
        help_text="How many go on to the knockout.",
    )
    best_of = models.PositiveSmallIntegerField(
        default=DEFAULT_TERMS.best_of,
        validators=_within(1, record.LONGEST_SERIES),
        help_text="The games in a series: an odd number.",
    )
    patience_seconds = models.PositiveIntegerField(
        default=DEFAULT_TERMS.patience_seconds,
        validators=_within(1, record.LONGEST_PATIENCE_SECONDS),
        help_text="An entrant that keeps others waiting for this long is a no-show.",
    )
    by_invitation = models.BooleanField(default=False)
    invited = models.ManyToManyField(settings.AUTH_USER_MODEL, blank=True, related_name="+")
    entries_per_account = models.PositiveSmallIntegerField(
        default=DEFAULT_TERMS.entries_per_account, validators=_within(1, record.MOST_ENTRIES_EACH)
    )
    holds_back = models.BooleanField("hold logs and teams back until the end", default=False)

    stage = models.CharField(max_length=9, choices=Stage, default=Stage.ENTRY, editable=False)
    # When upkeep next owes it a look. If that look comes late, nobody was watched.
    due_at = models.DateTimeField(null=True, editable=False)
    # Time that the qualifier lost through us, which is added to its end.
    delay = models.DurationField(default=timedelta, editable=False)
    # When each lane that the qualifier has matches for was last known to be up, as a timestamp.
    heard_at = models.JSONField(default=dict, editable=False)
    # Both are frozen as the qualifier ends.
    standings = models.JSONField(default=list, editable=False)
    walkovers = models.JSONField(default=list, editable=False)

    objects = CompetitionManager()

    def __str__(self) -> str:
        return self.ladder.name

    def get_absolute_url(self) -> str:
        return reverse("competition", args=[self.ladder.slug])

    @property
    def terms(self) -> record.Terms:
        return record.Terms(**{name: getattr(self, name) for name in TERMS})

    @property
    def is_locked(self) -> bool:
        return self.stage != self.Stage.ENTRY or self.locks_at <= timezone.now()

    @property
    def is_round_robin(self) -> bool:
        return self.qualifier == self.Qualifier.ROUND_ROBIN

    @property
    def is_holding_back(self) -> bool:
        return self.holds_back and self.stage != self.Stage.ENDED

    @property
    def most_knockout_games(self) -> int:
        """For one entrant, with every game of a set counted, as a cap does."""
        rounds = (self.top - 1).bit_length()
        # A series ends with a whole match.
        return rounds * (self.best_of + knockout.EXTRA_GAMES + 1) * (self.ladder.best_of or 1)

    @property
    def qualifier_ends_at(self) -> datetime:
        return self.closes_at + self.delay

    @property
    def is_qualifying(self) -> bool:
        return self.stage == self.Stage.QUALIFIER and timezone.now() < self.qualifier_ends_at


def competition_on(ladder: Ladder) -> Competition | None:
    return getattr(ladder, "competition", None)


class Entry(models.Model):
    """An entrant of the field, as it stood at the deadline."""

    competition = models.ForeignKey(Competition, models.PROTECT, related_name="entries")
    entrant = models.OneToOneField(Entrant, models.PROTECT)
    disqualified = models.CharField("disqualified, because", max_length=LONGEST_LINE, blank=True)
    # For how long it has kept others waiting, in the qualifier or in its latest series, less the
    # spell that began at `absent_since`.
    absent_seconds = models.FloatField(default=0)
    absent_since = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name_plural = "entries"

    def __str__(self) -> str:
        return str(self.entrant)

    def absence_at(self, moment: datetime) -> float:
        spell = (moment - self.absent_since).total_seconds() if self.absent_since else 0
        return self.absent_seconds + max(spell, 0)


class Series(models.Model):
    """Holds its matches and its rulings. Who plays in it, and who has won, is derived."""

    competition = models.ForeignKey(Competition, models.PROTECT, related_name="series")
    number = models.PositiveSmallIntegerField()
    no_show = models.ForeignKey(Entrant, models.PROTECT, null=True, blank=True, related_name="+")
    # The ids of its entrants that were disqualified before it was decided.
    disqualified = models.JSONField(default=list)

    class Meta:
        verbose_name_plural = "series"
        constraints = [models.UniqueConstraint("competition", "number", name="one_series_a_number")]

    def __str__(self) -> str:
        return f"series {self.number} of {self.competition}"
