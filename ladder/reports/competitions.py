"""A competition's bracket and standings, as its pages show them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from pokeladder.battle.play.game import GAMES_IN_A_MATCH, game_id
from pokeladder.battle.rules.sets import game_in_set
from pokeladder.competition.knockout import Series
from pokeladder.competition.record import Entry
from pokeladder.competition.standings import Standing
from pokeladder.ladder.competitions.results import record_of
from pokeladder.ladder.models import Competition, Entrant

LAST_ROUNDS = ("Final", "Semi-finals", "Quarter-finals")
RULINGS = {
    "seed": "Still level, so the higher seed wins",
    "voids": "Stopped after three void matches",
    "no_show": "Decided by a no-show",
    "disqualification": "Decided by a disqualification",
    "bye": "A bye",
}


@dataclass(frozen=True, slots=True)
class Player:
    entrant: Entrant
    entry: Entry
    standing: Standing | None
    walkovers_won: int
    walkovers_lost: int


@dataclass(frozen=True, slots=True)
class Side:
    player: Player | None
    wins: int
    has_won: bool


@dataclass(frozen=True, slots=True)
class ShownGame:
    # Its place in its series.
    number: int
    match: str
    # None until its match has finished.
    id: str | None
    result: str
    # The series' score after it, if it counts.
    score: str


@dataclass(frozen=True)
class ShownSeries:
    series: Series
    round: str
    sides: list[Side]
    is_of_sets: bool

    @property
    def is_paired(self) -> bool:
        return None not in self.series.entrants

    @property
    def ruling(self) -> str:
        return RULINGS.get(self.series.decided_by or "", "")

    @cached_property
    def games(self) -> list[ShownGame]:
        names = {s.player.entrant.pk: s.player.entrant.agent.name for s in self.sides if s.player}
        shown, counted = list[ShownGame](), list[int | None]()
        for match in self.series.matches:
            for place in range(GAMES_IN_A_MATCH):
                number = GAMES_IN_A_MATCH * (match.number - 1) + place + 1
                if match.state != "finished":
                    result = "Void" if match.state == "void" else "Not yet finished"
                    shown.append(ShownGame(number, match.id, None, result, ""))
                    continue
                winner, score = match.winners[place], ""
                if len(counted) < self.series.counted:
                    counted.append(winner)
                    score = "\N{EN DASH}".join(str(counted.count(pk)) for pk in names)
                result = "A draw" if winner is None else f"{names[winner]} won"
                shown.append(
                    ShownGame(number, match.id, self._replay(match.id, place), result, score)
                )
        return shown

    def _replay(self, match: str, place: int) -> str:
        """A set's begins with its first game."""
        id = game_id(match, place + 1)
        return game_in_set(id, 1) if self.is_of_sets else id


class Shown:
    def __init__(self, competition: Competition) -> None:
        self._is_of_sets = bool(competition.ladder.best_of)
        self.record = record = record_of(competition)
        entrants = Entrant.objects.filter(pk__in=[entry.id for entry in record.entrants])
        found = entrants.select_related("agent__owner").defer("latencies").in_bulk()
        standings = {row.entrant: row for row in record.standings}
        self._players = {
            entry.id: Player(
                found[entry.id],
                entry,
                standings.get(entry.id),
                sum(one.games for one in record.walkovers if one.winner == entry.id),
                sum(one.games for one in record.walkovers if one.loser == entry.id),
            )
            for entry in record.entrants
        }
        self.players = [self._players[pk] for pk in standings or self._players]
        self.champion = self._players.get(record.champion or 0)
        self.series = [self._series(one) for one in record.series]

    @property
    def rounds(self) -> list[tuple[str, list[ShownSeries]]]:
        return [(name, list(all)) for name, all in groupby(self.series, lambda one: one.round)]

    def _series(self, series: Series) -> ShownSeries:
        left = self.record.series[-1].round - series.round
        name = LAST_ROUNDS[left] if left < len(LAST_ROUNDS) else f"Round of {2 ** (left + 1)}"
        sides = [
            Side(self._players.get(pk or 0), wins, pk is not None and pk == series.winner)
            for pk, wins in zip(series.entrants, series.wins, strict=True)
        ]
        return ShownSeries(series, name, sides, self._is_of_sets)
