"""On a ladder with own teams: those that owners have given, and the record of each one played."""

from django.db import models

from pokeladder.ladder.models.agents import Agent
from pokeladder.ladder.models.entrants import Entrant
from pokeladder.ladder.models.ladders import Ladder


class Roster(models.Model):
    """The teams that an owner gave an agent for one ladder. They are secret, and never change."""

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="rosters")
    ladder = models.ForeignKey(Ladder, models.PROTECT, related_name="+")
    # Goes into its entrants' versions. A hash there would let anyone test a guess at the teams.
    number = models.PositiveIntegerField()
    # Each {name, packed}.
    teams = models.JSONField(default=list)
    is_current = models.BooleanField(default=True)

    class Meta:
        constraints = [
            models.UniqueConstraint("agent", "ladder", "number", name="one_roster_a_number")
        ]

    def __str__(self) -> str:
        return f"teams{self.number}"

    @property
    def packed(self) -> list[str]:
        return sorted(team["packed"] for team in self.teams)


class TeamRecord(models.Model):
    """Running totals of one entrant with one team. Only a finished match makes one."""

    entrant = models.ForeignKey(Entrant, models.PROTECT, related_name="team_records")
    digest = models.CharField(max_length=16, db_index=True)
    packed = models.TextField()
    # The number, on its ladder, of the game that first showed it.
    first_game = models.PositiveBigIntegerField()
    wins = models.PositiveBigIntegerField(default=0)
    losses = models.PositiveBigIntegerField(default=0)
    draws = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint("entrant", "digest", name="one_record_a_team")]

    def __str__(self) -> str:
        return f"{self.entrant} with {self.digest}"
