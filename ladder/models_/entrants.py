import secrets
import zlib
from typing import Any, cast

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone

from battle.bundle import entrant_label
from battle.errors import UserError
from battle.install import ENGINE_VERSION
from battle.rules import DEFAULT_FORMAT, Rules
from battle.setup import Setup
from battle.talk import DEFAULT_MESSAGE_CAP, DEFAULT_MODE, MODES, MOST_MESSAGES, Mode
from battle.teams import Team, pool_digest
from bots.endpoint import new_signing_secret
from bots.guard import LONGEST_URL
from bots.models.spec import ModelSpec
from bots.protocol import DEFAULT_GAMES_AT_ONCE, LONGEST_VERSION, MOST_GAMES_AT_ONCE
from ladder.limits import DEFAULT_GAME_CAP, DEFAULT_TARGET_MARGIN, MOST_GAMES

LONGEST_NAME = 40
DEFAULT_RULES = Rules()


def new_secret() -> str:
    return secrets.token_hex(32)


def new_match_key() -> str:
    # The letter keeps a spreadsheet from reading a key such as 12e4 as a number.
    return "m" + secrets.token_hex(8)[1:]


def new_exhibition_key() -> str:
    return secrets.token_hex(16)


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
        return Rules(
            format=self.format,
            engine=self.engine,
            deadline_seconds=self.deadline_seconds,
            preview_seconds=self.preview_seconds,
            bank_seconds=self.bank_seconds,
            turn_cap=self.turn_cap,
            open_sheets=self.open_sheets,
            pool=pool_digest(self.pool),
            sealed=self.sealed,
            message_cap=self.message_cap,
            hidden_choices=self.hidden_choices,
        )

    @property
    def setup(self) -> Setup:
        return Setup(self.rules, self.pool)


class Agent(models.Model):
    """An endpoint, a language model or a built-in bot."""

    class Status(models.TextChoices):
        CHECKING = "checking"
        FAILED_CHECK = "failed_check"
        READY = "ready"
        UNREACHABLE = "unreachable"
        REFUSED = "refused"
        TOO_MANY_VERSIONS = "too_many_versions"

    AWAY = (Status.UNREACHABLE, Status.REFUSED)

    name = models.CharField(max_length=LONGEST_NAME)
    # Casefolded here, since SQLite and PostgreSQL disagree about the case of accented letters.
    name_key = models.CharField(max_length=3 * LONGEST_NAME, unique=True, editable=False)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True)
    ladders = models.ManyToManyField(Ladder, related_name="agents")
    bot = models.CharField(max_length=LONGEST_NAME, blank=True)
    is_reference = models.BooleanField(default=False)
    url = models.CharField("URL", max_length=LONGEST_URL, blank=True)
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
        default=DEFAULT_GAMES_AT_ONCE,
        validators=[MinValueValidator(1), MaxValueValidator(MOST_GAMES_AT_ONCE)],
    )
    # The owner's caps, across its versions and ladders.
    dollar_cap = models.FloatField(null=True, blank=True)
    game_cap = models.PositiveIntegerField(null=True, blank=True)
    # What it has spent on checks and on visitors' games.
    checks_usd = models.FloatField(default=0)
    open_to_visitors = models.BooleanField(default=False)
    version = models.CharField(max_length=LONGEST_VERSION, blank=True)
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

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("agent", args=[self.pk])

    @property
    def address(self) -> str:
        """What a check is made on. If this changes meanwhile, the check says nothing."""
        return f"{self.backend.version} {self.backend.sealed_key}" if self.backend else self.url

    @property
    def mode(self) -> Mode:
        return cast(Mode, self.talk) or ("silent" if self.bot else DEFAULT_MODE)

    @property
    def is_rotating(self) -> bool:
        return self.old_secret_until is not None and timezone.now() < self.old_secret_until

    @property
    def signing_secrets(self) -> list[str]:
        return [self.signing_secret, self.old_secret] if self.is_rotating else [self.signing_secret]


class Backend(models.Model):
    """One version of a model-backed agent: its settings, and the key for their base URL."""

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="backends")
    version = models.CharField(max_length=LONGEST_VERSION)
    settings = models.JSONField(default=dict)
    sealed_key = models.TextField(blank=True)
    # False for good once any of its costs has rested on its owner's word.
    metered = models.BooleanField(default=True)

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


class Entrant(models.Model):
    """One version of one agent on one ladder: the thing that has a rating."""

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="entrants")
    ladder = models.ForeignKey(Ladder, models.PROTECT, related_name="entrants")
    version = models.CharField(max_length=LONGEST_VERSION, blank=True)
    backend = models.ForeignKey(Backend, models.PROTECT, null=True, blank=True, related_name="+")
    partner_backend = models.ForeignKey(
        Backend, models.PROTECT, null=True, blank=True, related_name="+"
    )
    created_at = models.DateTimeField(default=timezone.now)
    superseded = models.BooleanField(default=False)
    paused = models.BooleanField(default=False)
    retired = models.BooleanField(default=False)
    forfeits_in_a_row = models.PositiveIntegerField(default=0)
    # For its owner alone.
    last_fault = models.TextField(blank=True)

    rating = models.FloatField(null=True, blank=True)
    low = models.FloatField(null=True, blank=True)
    high = models.FloatField(null=True, blank=True)
    rank_best = models.PositiveIntegerField(null=True, blank=True)
    rank_worst = models.PositiveIntegerField(null=True, blank=True)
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
    def is_fit_to_start(self) -> bool:
        members = filter(None, (self.agent, self.agent.partner))
        is_out = self.paused or self.superseded or self.retired
        return not is_out and all(agent.status == Agent.Status.READY for agent in members)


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


class Match(models.Model):
    """Two games on one deal, the entrants changing seats. This table is the queue."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        WAITING = "waiting"
        FINISHED = "finished"
        VOID = "void"

    class Lane(models.TextChoices):
        """Kept in separate processes, since a busy event loop inflates measured latency."""

        COMPUTING = "computing"
        WAITING = "waiting"

        @classmethod
        def of(cls, *agents: Agent) -> "Match.Lane":
            return cls.COMPUTING if all(agent.bot for agent in agents) else cls.WAITING

    UNPLAYED = (State.QUEUED, State.RUNNING, State.WAITING)

    key = models.CharField(max_length=16, default=new_match_key, unique=True)
    ladder = models.ForeignKey(Ladder, models.PROTECT, related_name="matches")
    first = models.ForeignKey(Entrant, models.PROTECT, related_name="+")
    second = models.ForeignKey(Entrant, models.PROTECT, related_name="+")
    # A place in the ladder's list of teams.
    deal = models.PositiveIntegerField()
    # Yields the dice, and every random choice of ours.
    secret = models.CharField(max_length=64, default=new_secret, editable=False)
    lane = models.CharField(max_length=10, choices=Lane)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    # Chosen after placement, for what it would tell. Until it begins, it may be withdrawn.
    planned = models.BooleanField(default=False)
    # Once a match has begun it is played out or forfeited, never dropped.
    begun = models.BooleanField(default=False)
    attempt = models.PositiveIntegerField(default=0)
    failures_in_a_row = models.PositiveSmallIntegerField(default=0)
    # While running, the end of the lease; while queued, the earliest time to claim it.
    held_until = models.DateTimeField(default=timezone.now)
    given_up_by = models.ForeignKey(
        Entrant, models.PROTECT, null=True, blank=True, related_name="+"
    )
    last_failure = models.TextField(blank=True)

    class Meta:
        verbose_name_plural = "matches"
        constraints = [models.UniqueConstraint("first", "second", "deal", name="one_match_a_deal")]
        indexes = [
            models.Index(fields=["state", "lane", "deal"], name="match_queue"),
            models.Index(fields=["ladder", "deal"], name="match_deals"),
            models.Index(fields=["ladder", "state"], name="match_states"),
        ]

    def __str__(self) -> str:
        return self.key

    @property
    def entrants(self) -> tuple[Entrant, Entrant]:
        return self.first, self.second


class Game(models.Model):
    id = models.CharField(max_length=20, primary_key=True)
    match = models.ForeignKey(Match, models.PROTECT, related_name="games")
    ladder = models.ForeignKey(Ladder, models.PROTECT, related_name="+", db_index=False)
    # Its place among the ladder's games. Null, and so secret, until its whole match has ended.
    number = models.PositiveBigIntegerField(null=True, blank=True)
    p1 = models.ForeignKey(Entrant, models.PROTECT, related_name="+", db_index=False)
    p2 = models.ForeignKey(Entrant, models.PROTECT, related_name="+", db_index=False)
    winner = models.CharField(max_length=2, blank=True)
    end = models.CharField(max_length=10)
    turns = models.PositiveSmallIntegerField()
    ended_at = models.DateTimeField(default=timezone.now)
    compressed_log = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint("ladder", "number", name="one_game_a_number")]
        indexes = [
            models.Index(fields=["p1", "number"], name="games_as_p1"),
            models.Index(fields=["p2", "number"], name="games_as_p2"),
            models.Index(fields=["p1", "p2", "number"], name="games_of_a_pair"),
        ]

    def __str__(self) -> str:
        return self.id

    def get_absolute_url(self) -> str:
        return reverse("game", args=[self.id])

    @property
    def log_json(self) -> bytes:
        return zlib.decompress(self.compressed_log)


class JournalEntry(models.Model):
    """An outside agent's answer in a game that is under way."""

    match = models.ForeignKey(Match, models.CASCADE, related_name="journal")
    game_id = models.CharField(max_length=20)
    side = models.CharField(max_length=2)
    number = models.PositiveIntegerField()
    # ASCII JSON in a text column: an agent's memory may hold what PostgreSQL's JSON refuses.
    outcome = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint("game_id", "side", "number", name="one_answer_a_decision")
        ]

    def __str__(self) -> str:
        return f"{self.game_id} {self.side} #{self.number}"


class Wait(models.Model):
    """A spell for which a match stood still because one entrant could not be reached."""

    match = models.ForeignKey(Match, models.CASCADE, related_name="waits")
    entrant = models.ForeignKey(Entrant, models.PROTECT, related_name="+")
    game_id = models.CharField(max_length=20)
    began_at = models.DateTimeField(default=timezone.now)
    seconds = models.FloatField(default=0)
    # A known provider's outage, which never leads to a forfeit.
    excused = models.BooleanField(default=False)
    # When `seconds` was last brought up to date; null once the wait is over.
    counted_at = models.DateTimeField(null=True, default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"{self.game_id} waiting for {self.entrant}"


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


class AutopilotTurn(models.Model):
    entrant = models.ForeignKey(Entrant, models.CASCADE, related_name="autopilot_turns")
    game = models.ForeignKey(Game, models.CASCADE, related_name="+", db_index=False)
    turn = models.PositiveSmallIntegerField()
    cause = models.CharField(max_length=20)

    def __str__(self) -> str:
        return f"{self.game_id} turn {self.turn}"


class Broadcast(models.Model):
    """What a spectator may see of a match's game in progress."""

    match = models.OneToOneField(Match, models.CASCADE, related_name="+")
    number = models.PositiveSmallIntegerField()
    turn = models.PositiveSmallIntegerField()
    log = models.TextField()

    def __str__(self) -> str:
        return f"{self.match} game {self.number}"


class Exhibition(models.Model):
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
    attempt = models.PositiveIntegerField(default=0)
    # Attempts since the last that got anywhere.
    failures = models.PositiveSmallIntegerField(default=0)
    held_until = models.DateTimeField(default=timezone.now)
    # With no log, it ended through our failure.
    ended = models.BooleanField(default=False, db_index=True)
    compressed_log = models.BinaryField(null=True)

    def __str__(self) -> str:
        return f"a visitor against {self.entrant}"

    def get_absolute_url(self) -> str:
        return reverse("table", args=[self.key])


class SituationRun(models.Model):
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
    attempt = models.PositiveIntegerField(default=0)
    # Attempts since the last that got an answer.
    failures = models.PositiveSmallIntegerField(default=0)
    held_until = models.DateTimeField(default=timezone.now)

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
