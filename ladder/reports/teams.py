"""The teams that finished matches have shown, and how each has fared."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import F, QuerySet, Sum

from pokeladder.battle.rules.own_teams import species_of
from pokeladder.battle.showdown.dex import Dex
from pokeladder.ladder.models import Ladder, TeamRecord


@dataclass(frozen=True, slots=True)
class PlayedTeam:
    id: str
    species: list[str]
    packed: str
    from_pool: bool
    wins: int
    losses: int
    draws: int

    @property
    def games(self) -> int:
        return self.wins + self.losses + self.draws

    @property
    def win_rate(self) -> float:
        return (self.wins + self.draws / 2) / self.games


@dataclass(frozen=True, slots=True)
class SpeciesUsage:
    name: str
    games: int
    # Of all the games that are counted.
    share: float
    win_rate: float


def by_team(records: QuerySet[TeamRecord]) -> QuerySet[TeamRecord, Any]:
    """The most played first."""
    totals = records.values("digest", "packed").annotate(
        won=Sum("wins"), lost=Sum("losses"), drawn=Sum("draws")
    )
    return totals.order_by((F("won") + F("lost") + F("drawn")).desc(), "digest")


def played_teams(totals: Iterable[dict[str, Any]], ladder: Ladder, dex: Dex) -> list[PlayedTeam]:
    pool = {team.packed for team in ladder.pool}
    return [
        PlayedTeam(
            *(row["digest"], species_of(row["packed"], dex), row["packed"], row["packed"] in pool),
            *(int(row["won"]), int(row["lost"]), int(row["drawn"])),
        )
        for row in totals
    ]


def species_usage(teams: list[PlayedTeam]) -> list[SpeciesUsage]:
    """The most played first."""
    with_it = defaultdict[str, list[PlayedTeam]](list)
    for team in teams:
        for name in set(team.species):
            with_it[name].append(team)
    every_game, found = sum(team.games for team in teams), []
    for name, its in with_it.items():
        games, points = sum(t.games for t in its), sum(t.wins + t.draws / 2 for t in its)
        found.append(SpeciesUsage(name, games, games / every_game, points / games))
    return sorted(found, key=lambda usage: (-usage.games, usage.name))
