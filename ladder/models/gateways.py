"""Which web processes are up, and which inbound agents each has at hand. None of it lasts."""

from django.db import models

from pokeladder.ladder.models.agents import Agent
from pokeladder.ladder.models.ladders import new_secret


class Gateway(models.Model):
    # Lets a worker in.
    key = models.CharField(primary_key=True, max_length=64, default=new_secret)
    # As a worker reaches it: HOST:PORT.
    address = models.CharField(max_length=100)
    until = models.DateTimeField()

    def __str__(self) -> str:
        return self.address

    @property
    def path(self) -> str:
        return f"/connect/workers/{self.key}"


class Presence(models.Model):
    gateway = models.ForeignKey(Gateway, models.CASCADE, related_name="presences")
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="presences")
    format = models.CharField(max_length=100)
    # It could begin a match at once.
    is_free = models.BooleanField()

    def __str__(self) -> str:
        return f"{self.agent} at {self.gateway}"
