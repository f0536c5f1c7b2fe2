"""Holds a bundle's parts against each other: its rules, teams, logs, results table and ratings."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pokeladder.battle.play.game import game_id
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.records.bundle import (
    LADDER,
    METHOD_WITH_EXCLUSIONS,
    RATING_METHOD,
    RESULTS,
    result_row,
    without_formulas,
)
from pokeladder.battle.records.results import result_of
from pokeladder.battle.records.verify import break_in_set
from pokeladder.battle.rules.rules import parse_rules
from pokeladder.battle.rules.teams import Team, pool_digest

# Ratings are stated to a hundredth of a point.
TOLERANCE = 0.02


def misfit(log: GameLog, row: list[str] | None, ladder: dict[str, Any]) -> str | None:
    """What is wrong with one game, taken alone."""
    if log.fingerprint != ladder["fingerprint"] or log.rules != parse_rules(ladder["rules"]):
        return "it was not played under the bundle's rules"
    if log.has_the_result and [*map(without_formulas, row or ())] != [
        *map(without_formulas, result_row(log))
    ]:
        return f"{RESULTS} has {row}, but its log gives {result_row(log)}"
    pool = [json.dumps(team["packed"]) + "}" for team in ladder["teams"]]
    is_dealt = pool and not log.rules.own_teams
    if is_dealt and not all(line.endswith(tuple(pool)) for line in log.input_log[1:3]):
        return "its teams are not from the ladder's pool"
    return None


def _teams_by_name(log: GameLog) -> dict[str, str]:
    try:
        return dict(zip(result_row(log), map(str, log.teams.values()), strict=False))
    except (ValueError, LookupError, TypeError, RecursionError):
        # Its replay says what is wrong with it.
        return {}


@dataclass
class Audit:
    """Takes the games in their order, in which the two of a match stand together."""

    ladder: dict[str, Any]
    _seen: set[str] = field(default_factory=set)
    _rows: list[list[str]] = field(default_factory=list)
    _first: GameLog | None = None
    # The games so far of a set that goes on.
    _set: list[GameLog] = field(default_factory=list)
    # With own teams: each entrant's name, with each team that it has played.
    _teams: set[tuple[str, str]] = field(default_factory=set)

    def add(self, log: GameLog) -> str | None:
        if not log.set:
            return self._add_result(log, log)
        earlier, problem = self._set, None
        if len(log.set.winners) > 1:
            last = earlier[-1].set if earlier else None
            is_next = last and len(last.winners) + 1 == len(log.set.winners)
            missing = "it does not come straight after the game before it in its set"
            problem = break_in_set(earlier[-1], log) if is_next else missing
        elif earlier:
            earlier, problem = [], f"the set of {earlier[-1].game_id} should have ended first"
        self._set = [] if log.set.over else [*earlier[:1], log]
        found = self._add_result((earlier or [log])[0], log) if log.set.over else None
        return problem or found

    def _add_result(self, log: GameLog, last: GameLog) -> str | None:
        """A set is dealt as its first game is."""
        id = result_of(last).id
        if id in self._seen:
            return "it is in the bundle twice"
        self._seen.add(id)
        self._rows.append(result_row(last))
        if log.rules.own_teams:
            self._teams.update(_teams_by_name(log).items())
        first = self._first
        if id == game_id(log.match_id, 1):
            self._first = log
            return f"the second game of {first.match_id} should have come first" if first else None
        self._first = None
        if not first or id != game_id(first.match_id, 2):
            return "the first game of its match is missing"
        swapped = result_row(first)[1::-1] == result_row(log)[:2]
        opening = 1 + len(log.rules.seats)
        if log.rules.own_teams and not self._teams_stay(first, log):
            return f"its players do not have the teams that they had in {first.game_id}"
        if log.rules.sealed or log.rules.own_teams:
            if not swapped or first.input_log[0] == log.input_log[0]:
                return f"it is not a fresh deal for {first.game_id}'s players, in changed seats"
        elif not swapped or first.input_log[:opening] != log.input_log[:opening]:
            return f"it is not {first.game_id}'s deal with the seats changed"
        return None

    def _teams_stay(self, first: GameLog, second: GameLog) -> bool:
        """On a sealed ladder, those who draw from the pool draw again."""
        pool = {team["packed"] for team in self.ladder["teams"]} if first.rules.sealed else set()
        before, after = _teams_by_name(first), _teams_by_name(second)
        return all(
            after.get(n) == team or {after.get(n), team} <= pool for n, team in before.items()
        )

    def problems(self) -> Iterator[str]:
        ladder = self.ladder
        if len(self._seen) != ladder["games"]:
            yield f"it states {ladder['games']} games, and holds {len(self._seen)}"
        if self._set:
            yield f"the set of {self._set[-1].game_id} is unfinished"
        if self._first:
            yield f"the second game of {self._first.match_id} is missing"
        if pool_digest([Team(**team) for team in ladder["teams"]]) != ladder["rules"]["pool"]:
            yield "its teams are not the pool that its rules name"
        if self._teams != {(t["entrant"], t["packed"]) for t in ladder.get("played_teams", ())}:
            yield f"the played teams in {LADDER} are not those of its games"
        if ladder.get("rating_method", RATING_METHOD) not in (
            RATING_METHOD,
            METHOD_WITH_EXCLUSIONS,
        ):
            yield "its ratings were fitted by a later release of pokeladder; upgrade to check them"
        elif "rating_method" in ladder or "ratings" in ladder:
            yield from self._wrong_ratings()

    def _wrong_ratings(self) -> Iterator[str]:
        # Imported here, since it takes a second and most logs come without ratings.
        from pokeladder.rating.bradley_terry import fit
        from pokeladder.rating.intervals import ratings
        from pokeladder.rating.results import from_games

        excluded = {entrant["name"] for entrant in self.ladder.get("excluded", ())}
        rows = [row for row in self._rows if excluded.isdisjoint(row[:2])]
        players, opponents = ([row[seat] for row in rows] for seat in range(2))
        scores = [{row[0]: 1, row[1]: 0}.get(row[2], 0.5) for row in rows]
        numbers = dict[str, int]()
        matches = [numbers.setdefault(row[3], len(numbers)) for row in rows]
        refit = ratings(
            fit(from_games(players, opponents, scores, 1, matches), self.ladder["anchor"])
        )
        for stated in self.ladder["ratings"]:
            name = stated["name"]
            if (found := refit.pop(name, None)) is None:
                yield f"{LADDER} has a rating for {name!r} that no games give"
                continue
            for figure in ("rating", "se", "low", "high"):
                if not abs(stated[figure] - getattr(found, figure)) <= TOLERANCE:
                    yield (
                        f"{LADDER} gives {name!r} a {figure} of {stated[figure]}, "
                        f"but its games give {getattr(found, figure):.2f}"
                    )
                    break
        for name in refit:
            yield f"{LADDER} has no rating for {name!r}, but its games give one"
