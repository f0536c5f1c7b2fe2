"""Agents, the names that they have had, and their models."""

from typing import cast

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone

from pokeladder.battle.rules.talk import (
    DEFAULT_MODE,
    MODES,
    Mode,
)
from pokeladder.bots.models.spec import ModelSpec
from pokeladder.bots.remote import protocol
from pokeladder.bots.remote.address_guard import LONGEST_URL
from pokeladder.bots.remote.endpoint import new_signing_secret
from pokeladder.ladder.models.ladders import Ladder
from pokeladder.ladder.models.leased import Leased

LONGEST_NAME = 40
LONGEST_LINE = 200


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
