"""What a snapshot says of itself, and which of its games have a replay."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Literal

from django.utils import timezone

from pokeladder.ladder.detached.citation import bibtex
from pokeladder.ladder.models import Game, Ladder, Match
from pokeladder.ladder.reports.standings import standings

Origin = Literal["ladder", "bundle", "crossplay"]


@dataclass(frozen=True)
class Snapshot:
    """The templates know it as `snapshot`."""

    ladder: Ladder
    origin: Origin
    # Of its bundle.
    sha256: str
    matches_each: int
    # By entrant: its begun matches that were waiting for it.
    held: list[tuple[str, int]] = field(default_factory=list)
    made_on: date = field(default_factory=lambda: timezone.now().date())

    @property
    def bibtex(self) -> str:
        return bibtex(self.ladder, self.made_on, self.sha256)

    @cached_property
    def games(self) -> list[Game]:
        return [*self.rated_games, *self.knockout_games]

    @cached_property
    def knockout_games(self) -> list[Game]:
        """Each series' first few matches, and its last."""
        finished = self.ladder.matches.filter(series__isnull=False, state=Match.State.FINISHED)
        rows = finished.order_by("series", "number_in_series").values_list("series", "pk")
        chosen = []
        for _, of_a_series in groupby(rows if self.matches_each else (), itemgetter(0)):
            matches = [pk for _, pk in of_a_series]
            chosen += [*matches[: self.matches_each], matches[-1]]
        games = Game.objects.filter(match__in=chosen).select_related("p1__agent", "p2__agent")
        return list(games.order_by("match", "id"))

    @cached_property
    def rated_games(self) -> list[Game]:
        """Each entrant's first few matches, in an order that owes nothing to their results."""
        matches = self.ladder.matches.filter(series=None).values_list(
            "key", "first", "second", "pk"
        )
        met, chosen = Counter[int](), []
        for _, *pair, pk in sorted(matches, key=lambda m: hashlib.sha256(m[0].encode()).digest()):
            met.update(pair)
            if any(met[one] <= self.matches_each and one not in self.rungs for one in pair):
                chosen.append(pk)
        games = Game.objects.filter(match__in=chosen).select_related("p1__agent", "p2__agent")
        return list(games.order_by("number"))

    @cached_property
    def rungs(self) -> set[int]:
        """They would be most of the sample, and nobody comes to watch them."""
        return {row.id for row in standings(self.ladder) if row.rung and not row.anchor}

    @cached_property
    def games_by_id(self) -> dict[str, Game]:
        """A set stands under the id of each of its games."""
        return {id: game for game in self.games for id in game.game_ids}
