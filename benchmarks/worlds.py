"""Simulated players and matches, whose true ratings are known."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit, ndtri

from pokeladder.rating.bradley_terry import ANCHOR_RATING, POINTS_PER_LOG, fit
from pokeladder.rating.intervals import ratings
from pokeladder.rating.results import Floats, Indexes, Results, from_match_totals

DEAL_QUANTILES = ndtri((np.arange(200) + 0.5) / 200)


@dataclass
class World:
    """Players are numbered, and player 0 is the anchor."""

    strengths: Floats
    random: np.random.Generator
    # The standard deviation, in points, of a deal's edge to one of its teams, which each player
    # has once; and of its edge to one of the players, in both games.
    team_edge: float = 0
    player_edge: float = 0
    totals: dict[tuple[int, int], Floats] = field(default_factory=dict)

    def scores(self, gaps: Floats) -> Floats:
        """Two rows: a player's scores in the two games of a match, for each gap."""
        team, player = self.random.normal(size=(2, len(gaps)))
        edges = self.player_edge * player + self.team_edge * np.array([team, -team])
        won = self.random.random(edges.shape) < expit((gaps + edges) / POINTS_PER_LOG)
        return np.asarray(won, float)

    def play(self, matches: Indexes | list[tuple[int, int]]) -> None:
        one, other = np.sort(matches).T
        first, second = self.scores(self.strengths[one] - self.strengths[other])
        for i, j, a, b in zip(one.tolist(), other.tolist(), first, second, strict=True):
            self.totals[i, j] = self.totals.get((i, j), 0) + np.array([2, a + b, a * b])

    def results(self) -> Results[int]:
        return from_match_totals(
            (*pair, n, y, products) for pair, (n, y, products) in self.totals.items()
        )

    def truth(self) -> Floats:
        """The ratings that endless games between the same pairs would give.

        Edges that decide games pull these together: a rating is strength as the deals let it show.
        """
        if not self.team_edge and not self.player_edge:
            return ANCHOR_RATING + self.strengths - float(self.strengths[0])
        edges = np.hypot(self.team_edge, self.player_edge) * DEAL_QUANTILES
        rows = []
        for (one, other), (games, *_) in self.totals.items():
            chance = expit((self.strengths[one] - self.strengths[other] + edges) / POINTS_PER_LOG)
            rows.append((one, other, games, games * chance.mean(), games * chance.mean() ** 2 / 2))
        limit = ratings(fit(from_match_totals(rows), 0, prior=0))
        return np.array([limit[player].rating for player in range(len(self.strengths))])


def round_robin(players: int, matches: int) -> Indexes:
    return np.repeat(np.transpose(np.triu_indices(players, 1)), matches, axis=0)


def random_rounds(players: int, rounds: int, random: np.random.Generator) -> Indexes:
    """In each round everyone plays one match."""
    return np.concatenate([random.permutation(players).reshape(-1, 2) for _ in range(rounds)])
