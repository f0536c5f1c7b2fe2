"""The queue of matches, what is kept while one is played, and its games."""

import secrets
import zlib
from copy import copy

from django.db import models
from django.urls import reverse
from django.utils import timezone

from pokeladder.battle.rules.sets import game_in_set
from pokeladder.ladder.models.agents import Agent
from pokeladder.ladder.models.competitions import Series
from pokeladder.ladder.models.entrants import Entrant
from pokeladder.ladder.models.ladders import Ladder, new_secret
from pokeladder.ladder.models.leased import Leased

# The first line of a game's log.
GAME_BEGINS = "|gametype|"


def new_match_key() -> str:
    # The letter keeps a spreadsheet from reading a key such as 12e4 as a number.
    return "m" + secrets.token_hex(8)[1:]


class Match(Leased):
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
    # In a knockout. Its games are never numbered, and so are no part of the ladder's results.
    series = models.ForeignKey(
        Series, models.PROTECT, null=True, blank=True, related_name="matches", db_index=False
    )
    number_in_series = models.PositiveSmallIntegerField(null=True, blank=True)
    # Once a match has begun it is played out or forfeited, never dropped.
    begun = models.BooleanField(default=False)
    # With own teams, each entrant's {packed, fault}, fixed as it begins. Empty between bots.
    brought = models.JSONField(default=list, blank=True, editable=False)
    failures_in_a_row = models.PositiveSmallIntegerField(default=0)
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
            models.Index(
                fields=["series"], name="match_series", condition=models.Q(series__isnull=False)
            ),
        ]

    def __str__(self) -> str:
        return self.key

    @property
    def entrants(self) -> tuple[Entrant, Entrant]:
        return self.first, self.second


class Game(models.Model):
    """A single game, or a whole set. `winner` and `turns` are then the set's."""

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
    # Of a set, the last game's, which states the set's result.
    compressed_log = models.BinaryField()
    # For a set alone: its other logs, one to a line, compressed; and 1, 2 or - for each game.
    earlier_logs = models.BinaryField(null=True)
    set_winners = models.CharField(max_length=9, blank=True)
    # Only on a copy that `find` makes, which is no row.
    set_id = ""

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

    @property
    def logs_json(self) -> list[bytes]:
        """Of all of its games, in order."""
        return stored_logs(self.earlier_logs, self.compressed_log)

    @property
    def game_ids(self) -> list[str]:
        id = self.set_id or self.id
        return [game_in_set(id, n + 1) for n in range(len(self.set_winners))] or [self.id]

    @property
    def set_score(self) -> tuple[int, int]:
        """The games that p1 and p2 won."""
        return self.set_winners.count("1"), self.set_winners.count("2")

    @classmethod
    def find(cls, games: "models.QuerySet[Game]", id: str) -> "Game | None":
        """By its own id, or that of a game in its set.

        A set stands for its last game. For an earlier one, a copy has that game's id and log.
        """
        found = games.filter(pk__in=[id, id.rpartition("-")[0]]).first()
        if found is None or id in (found.id, found.game_ids[-1]):
            return found
        if id not in found.game_ids:
            return None
        earlier = copy(found)
        earlier.id, earlier.set_id = id, found.id
        earlier.compressed_log = zlib.compress(found.logs_json[found.game_ids.index(id)])
        return earlier


def stored_logs(earlier: bytes | memoryview | None, last: bytes | memoryview) -> list[bytes]:
    return [*(zlib.decompress(earlier).split(b"\n") if earlier else ()), zlib.decompress(last)]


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
    # A known provider's outage, which leads to a forfeit only in a competition.
    excused = models.BooleanField(default=False)
    # If it waits for a higher dollar cap: how much of the cap has to be free.
    needs_usd = models.FloatField(null=True, blank=True)
    # Its entrant is back and has a place free, but the other has none.
    rival_is_busy = models.BooleanField(default=False)
    # When `seconds` was last brought up to date; null once the match has moved again.
    counted_at = models.DateTimeField(null=True, default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"{self.game_id} waiting for {self.entrant}"


class AutopilotTurn(models.Model):
    entrant = models.ForeignKey(Entrant, models.CASCADE, related_name="autopilot_turns")
    game = models.ForeignKey(Game, models.CASCADE, related_name="+", db_index=False)
    game_in_set = models.PositiveSmallIntegerField(null=True, blank=True)
    turn = models.PositiveSmallIntegerField()
    cause = models.CharField(max_length=20)

    def __str__(self) -> str:
        return f"{self.played_in} turn {self.turn}"

    @property
    def played_in(self) -> str:
        return game_in_set(self.game_id, self.game_in_set) if self.game_in_set else self.game_id


class Broadcast(models.Model):
    """What a spectator may see of a match's game in progress."""

    match = models.OneToOneField(Match, models.CASCADE, related_name="+")
    number = models.PositiveSmallIntegerField()
    turn = models.PositiveSmallIntegerField()
    log = models.TextField()

    def __str__(self) -> str:
        return f"{self.match} game {self.number}"

    @property
    def present_game(self) -> str:
        """`log` runs on through the games of a set."""
        return self.log[max(self.log.rfind(GAME_BEGINS), 0) :]

    @property
    def game_in_set(self) -> int:
        return max(self.log.count(GAME_BEGINS), 1)
