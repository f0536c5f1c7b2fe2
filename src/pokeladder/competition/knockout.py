"""From seeds and games to a bracket and its champion. Where sets are played, a game is a set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from typing import Literal

from pokeladder.battle.play.game import GAMES_IN_A_MATCH

# For a series that is level after all of its games. The first of them to be won decides it.
EXTRA_GAMES = 10
VOIDS_TO_STOP = 3

Decided = Literal["games", "seed", "voids", "no_show", "disqualification", "bye"]


@dataclass(frozen=True, slots=True)
class SeriesMatch:
    # Its place in its series, from 1, which is fixed before it is played.
    number: int
    id: str
    state: Literal["unplayed", "finished", "void"]
    # Once it is finished, who won each game. None is a draw.
    winners: list[int | None]


@dataclass(frozen=True, slots=True)
class Facts:
    """What has happened in one series."""

    matches: list[SeriesMatch] = field(default_factory=list)
    no_show: int | None = None
    disqualified: list[int] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Series:
    # Both from 1. Series are numbered through the bracket, round by round.
    number: int
    round: int
    # In the bracket's order. None is a bye, or a place that is not yet filled.
    entrants: tuple[int | None, int | None]
    matches: list[SeriesMatch] = field(default_factory=list)
    no_show: int | None = None
    disqualified: list[int] = field(default_factory=list)
    # Over the games that count, which are the first ones in their order.
    wins: tuple[int, int] = (0, 0)
    draws: int = 0
    # None while it is open. A series can be decided with no winner, if nobody is left in it.
    decided_by: Decided | None = None
    winner: int | None = None

    @property
    def counted(self) -> int:
        return sum(self.wins) + self.draws

    @property
    def is_being_played(self) -> bool:
        return self.decided_by is None and None not in self.entrants

    @property
    def facts(self) -> Facts:
        return Facts(self.matches, self.no_show, self.disqualified)


def first_round(seeds: int) -> list[int]:
    """Seeds from 1, in the bracket's order: the best two can meet only in the final."""
    order = [1]
    while len(order) < seeds:
        order = [seed for best in order for seed in (best, 2 * len(order) + 1 - best)]
    return order


def bracket(seeds: Sequence[int], best_of: int, facts: Mapping[int, Facts]) -> list[Series]:
    """`seeds` is best first, and `facts` is by the number of the series."""
    # Each place has who fills it, and whether that is settled.
    places = [(seeds[s - 1] if s <= len(seeds) else None, True) for s in first_round(len(seeds))]
    found: list[Series] = []
    while len(places) > 1:
        start, round_ = len(found), found[-1].round + 1 if found else 1
        for (one, is_known), (other, is_known_too) in zip(places[::2], places[1::2], strict=True):
            series = Series(len(found) + 1, round_, (one, other))
            if one is not None and other is not None:
                higher = min(one, other, key=seeds.index)
                series = _played(series, higher, best_of, facts.get(series.number, Facts()))
            elif is_known and is_known_too:
                series = replace(series, decided_by="bye", winner=other if one is None else one)
            found.append(series)
        places = [(series.winner, series.decided_by is not None) for series in found[start:]]
    return found


def champion(seeds: Sequence[int], series: Sequence[Series]) -> int | None:
    return series[-1].winner if series else next(iter(seeds), None)


def matches_wanted(series: Series, best_of: int) -> range:
    """The numbers of the next matches that it will need, however their games go."""
    lead, left = abs(series.wins[0] - series.wins[1]), max(best_of - series.counted, 0)
    done, games = len(_in_order(series.matches)), max(left - lead, 0) // 2 + 1
    return range(done + 1, done + 1 + ceil(games / GAMES_IN_A_MATCH))


def _in_order(matches: Sequence[SeriesMatch]) -> list[SeriesMatch]:
    """Up to the first that has not ended. The short games end first, and are no fair sample."""
    ended = {match.number: match for match in matches if match.state != "unplayed"}
    found: list[SeriesMatch] = []
    while len(found) + 1 in ended:
        found.append(ended[len(found) + 1])
    return found


def _played(series: Series, higher: int, best_of: int, facts: Facts) -> Series:
    (one, other), (wins, draws, by) = series.entrants, _count(series, best_of, facts.matches)
    winner = higher if wins[0] == wins[1] else one if wins[0] > wins[1] else other
    if facts.disqualified:
        by = "disqualification"
        winner = next((pk for pk in series.entrants if pk not in facts.disqualified), None)
    elif by is None and facts.no_show is not None:
        by, winner = "no_show", other if facts.no_show == one else one
    return replace(
        series,
        matches=facts.matches,
        no_show=facts.no_show,
        disqualified=facts.disqualified,
        wins=wins,
        draws=draws,
        decided_by=by,
        winner=winner if by else None,
    )


def _count(
    series: Series, best_of: int, matches: Sequence[SeriesMatch]
) -> tuple[tuple[int, int], int, Decided | None]:
    one = other = draws = voids = 0
    for match in _in_order(matches):
        voids += match.state == "void"
        if voids == VOIDS_TO_STOP:
            return (one, other), draws, "voids"
        for winner in match.winners if match.state == "finished" else ():
            one += winner == series.entrants[0]
            other += winner == series.entrants[1]
            draws += winner is None
            left = best_of - one - other - draws
            if abs(one - other) > max(left, 0):
                return (one, other), draws, "games"
            if left == -EXTRA_GAMES:
                return (one, other), draws, "seed"
    return (one, other), draws, None
