"""Ladders, the agents on them, and the totals and ratings of each version."""

import secrets
from dataclasses import fields
from typing import Any, Literal, cast

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.usage import UsageTotal
from pokeladder.battle.records.bundle import entrant_label
from pokeladder.battle.rules.rules import DEFAULT_FORMAT, Rules
from pokeladder.battle.rules.setup import Setup
from pokeladder.battle.rules.talk import (
    DEFAULT_MESSAGE_CAP,
    DEFAULT_MODE,
    MODES,
    MOST_MESSAGES,
    Mode,
)
from pokeladder.battle.rules.teams import Team, pool_digest
from pokeladder.battle.showdown.install import ENGINE_VERSION
from pokeladder.bots.models.spec import ModelSpec
from pokeladder.bots.remote import protocol
from pokeladder.bots.remote.address_guard import LONGEST_URL
from pokeladder.bots.remote.endpoint import new_signing_secret
from pokeladder.ladder.config.limits import DEFAULT_GAME_CAP, DEFAULT_TARGET_MARGIN, MOST_GAMES
from pokeladder.ladder.models.leased import Leased

LONGEST_NAME = 40
LONGEST_LINE = 200
FORFEITS_TO_PAUSE = 2
USAGE_COLUMNS = ("decisions", "cost_usd", "priced_decisions", "tokens", "counted_decisions")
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
    def setup(self) -> Setup:
        return Setup(self.rules, self.pool)


class AgentManager(models.Manager["Agent"]):
    def owned_by(self, owner_id: int) -> models.QuerySet["Agent"]:
        return self.filter(owner=owner_id).exclude(closed=Agent.Closed.DELETED)


class Agent(Leased):
    """An endpoint, a language model, a built-in bot, or one that connects to us."""

    class Status(models.TextChoices):
        CHECKING = "checking"
        FAILED_CHECK = "failed_check"
        READY = "ready"
        UNREACHABLE = "unreachable"
        REFUSED = "refused"
        TOO_MANY_VERSIONS = "too_many_versions"

    class Closed(models.TextChoices):
        """It is never called. Its begun matches wait if it is disabled, and are lost if deleted."""

        DISABLED = "disabled"
        DELETED = "deleted"

    AWAY = (Status.UNREACHABLE, Status.REFUSED)

    name = models.CharField(max_length=LONGEST_NAME)
    # Casefolded here, since SQLite and PostgreSQL disagree about the case of accented letters.
    name_key = models.CharField(max_length=3 * LONGEST_NAME, unique=True, editable=False)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True)
    closed = models.CharField(max_length=10, choices=Closed, blank=True)
    description = models.CharField(max_length=LONGEST_LINE, blank=True)
    # To its code or paper.
    link = models.CharField(max_length=LONGEST_URL, blank=True)
    ladders = models.ManyToManyField(Ladder, related_name="agents")
    bot = models.CharField(max_length=LONGEST_NAME, blank=True)
    is_reference = models.BooleanField(default=False)
    url = models.CharField("URL", max_length=LONGEST_URL, blank=True)
    is_inbound = models.BooleanField("connects to us", default=False, editable=False)
    # A hash of the secret in its connect URL.
    connect_digest = models.CharField(max_length=64, blank=True, editable=False)
    # The model that its owner last chose. It plays once it has passed its check.
    backend = models.ForeignKey("Backend", models.PROTECT, null=True, blank=True, related_name="+")
    # In 2v2 it is a team. These never change; with no partner, it takes both seats.
    talk = models.CharField(max_length=20, blank=True, choices=[(mode, mode) for mode in MODES])
    partner = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="teams")
    signing_secret = models.CharField(max_length=64, default=new_signing_secret)
    # After a rotation, requests are signed with this one too, for a while.
    old_secret = models.CharField(max_length=64, blank=True)
    old_secret_until = models.DateTimeField(null=True, blank=True)
    # Its owner's proof token, kept here to outlive the account. The operator's agents have none.
    proof = models.CharField(max_length=64, blank=True)
    games_at_once = models.PositiveSmallIntegerField(
        default=protocol.DEFAULT_GAMES_AT_ONCE,
        validators=[MinValueValidator(1), MaxValueValidator(protocol.MOST_GAMES_AT_ONCE)],
    )
    # The owner's caps, across its versions and ladders.
    dollar_cap = models.FloatField(null=True, blank=True)
    game_cap = models.PositiveIntegerField(null=True, blank=True)
    # What it has spent on checks and on visitors' games.
    checks_usd = models.FloatField(default=0)
    # Set aside for decisions under way, and for good if their worker never said what they cost.
    reserved_usd = models.FloatField(default=0)
    open_to_visitors = models.BooleanField(default=False)
    version = models.CharField(max_length=protocol.LONGEST_VERSION, blank=True)
    status = models.CharField(max_length=20, choices=Status, default=Status.CHECKING)
    status_since = models.DateTimeField(default=timezone.now)
    # When a worker should next check it or try its hello.
    contact_at = models.DateTimeField(null=True, blank=True, db_index=True)
    # Before this, its server has asked not to be called.
    left_alone_until = models.DateTimeField(null=True, blank=True)
    # When it last answered a check, or a hello after being away.
    answered_at = models.DateTimeField(null=True, blank=True)
    # For its owner alone: why it cannot be reached, and what its last check found.
    problem = models.TextField(blank=True)
    findings = models.JSONField(default=list, blank=True)
    # Its check failed for want of an answer, and is made again at `contact_at`.
    awaits_its_server = models.BooleanField(default=False)

    objects = AgentManager()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("agent", args=[self.pk])

    @property
    def address(self) -> str:
        """What a check is made on. If this changes meanwhile, the check says nothing."""
        return f"{self.backend.version} {self.backend.sealed_key}" if self.backend else self.url

    @property
    def needs_a_check(self) -> bool:
        is_retrying = self.status == self.Status.FAILED_CHECK and self.awaits_its_server
        return self.status == self.Status.CHECKING or is_retrying

    @property
    def mode(self) -> Mode:
        return cast(Mode, self.talk) or ("silent" if self.bot else DEFAULT_MODE)

    @property
    def is_rotating(self) -> bool:
        return self.old_secret_until is not None and timezone.now() < self.old_secret_until

    @property
    def signing_secrets(self) -> list[str]:
        return [self.signing_secret, self.old_secret] if self.is_rotating else [self.signing_secret]


class FormerName(models.Model):
    """Logs may hold it, so no other agent can have it."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="former_names")
    name = models.CharField(max_length=LONGEST_NAME, unique=True)
    name_key = models.CharField(max_length=3 * LONGEST_NAME, db_index=True)

    def __str__(self) -> str:
        return self.name


class Backend(models.Model):
    """One version of a model-backed agent: its settings, and the key for their base URL."""

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="backends")
    version = models.CharField(max_length=protocol.LONGEST_VERSION)
    settings = models.JSONField(default=dict)
    sealed_key = models.TextField(blank=True)
    # False for good once any of its costs has rested on its owner's word.
    metered = models.BooleanField(default=True)
    # The most that one call has cost, and the most that one could have. 0 until one is made.
    dearest_call_usd = models.FloatField(default=0)
    worst_call_usd = models.FloatField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint("agent", "version", name="one_backend_a_version")]

    def __str__(self) -> str:
        return self.version

    @property
    def harness(self) -> str:
        """With the version that it had when this was entered."""
        return self.version.split("+")[-2]

    @property
    def spec(self) -> ModelSpec:
        return ModelSpec.model_validate(self.settings)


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

    # Running totals over finished matches. Forced decisions count in none of them.
    wins = models.PositiveBigIntegerField(default=0)
    losses = models.PositiveBigIntegerField(default=0)
    draws = models.PositiveBigIntegerField(default=0)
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
