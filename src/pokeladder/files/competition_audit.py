"""Derives a competition's standings, bracket and champion again from the games of its bundle."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from pokeladder.battle.play.game import GAMES_IN_A_MATCH, game_id
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.records.bundle import result_row
from pokeladder.battle.records.results import result_of
from pokeladder.bots.reference import NAMESAKE_SUFFIX, REFERENCE_BOTS
from pokeladder.competition.knockout import Series, bracket, champion
from pokeladder.competition.record import COMPETITION, KNOCKOUT, METHOD, Record
from pokeladder.competition.standings import Standing, seeds_of, standings
from pokeladder.files.audit import Audit, misfit


class CompetitionAudit:
    """Rulings are the site's word: who was absent, withdrew or was disqualified; what went void."""

    def __init__(self, record: Record, ladder: dict[str, Any]) -> None:
        self._record, self._ladder = record, ladder
        self._names = {entry.id: entry.name for entry in record.entrants}
        self._matches = Audit(ladder)
        # By the names of a pair, in the order of their seats.
        self._games, self._points = Counter[tuple[str, str]](), dict[tuple[str, str], float]()
        # By id, each result of the knockout: its two players, and its winner.
        self._knockout: dict[str, tuple[set[str], str]] = {}

    def add_from_qualifier(self, log: GameLog) -> None:
        if log.has_the_result:
            p1, p2, *_ = result_row(log)
            self._games[p1, p2] += 1
            self._points[p1, p2] = self._points.get((p1, p2), 0) + result_of(log).points_for("p1")

    def add_from_knockout(self, log: GameLog) -> str | None:
        p1, p2, winner, _, id = row = result_row(log)
        if log.has_the_result:
            self._knockout[id] = {p1, p2}, winner
        if not log.knockout:
            return "it is not marked as a game of the knockout"
        return self._matches.add(log) or misfit(log, row, self._ladder)

    def problems(self) -> Iterator[str]:
        record = self._record
        if record.method != METHOD:
            yield "its competition was decided by a later release; upgrade to check it"
            return
        if record.stage != "ended":
            yield "its competition has not ended"
        if len(set(self._names.values())) != len(record.entrants):
            yield f"{COMPETITION} lists an entrant twice"
        for name in sorted(
            {name for pair in self._games for name in pair} - {*self._names.values()}
        ):
            if name.removesuffix(NAMESAKE_SUFFIX) not in REFERENCE_BOTS:
                yield f"{name!r} played in the qualifier, and is not among the entrants"
        yield from self._wrong_walkovers()
        rows = self._standings()
        for place, row in enumerate(rows):
            if record.standings[place : place + 1] != [row]:
                yield f"its games give {self._told(row)} in place {place + 1} of the standings"
                break
        if len(rows) != len(record.standings):
            yield f"its standings have {len(record.standings)} rows, for {len(rows)} entrants"
        facts = {series.number: series.facts for series in record.series}
        derived = bracket(seeds := seeds_of(rows), record.terms.best_of, facts)
        if len(derived) != len(record.series):
            yield f"its seeds give {len(derived)} series, and it states {len(record.series)}"
        for series, stated in zip(derived, record.series, strict=False):
            yield from self._wrong_in(series, stated)
        for id in self._knockout:
            yield f"{KNOCKOUT} holds {id}, which is no game of the bracket"
        if (winner := champion(seeds, derived)) != record.champion:
            yield f"its games make {self._name(winner)} champion, not {self._name(record.champion)}"

    def _standings(self) -> list[Standing]:
        record, ids = self._record, {name: pk for pk, name in self._names.items()}
        withdrew = {row.entrant for row in record.standings if row.out == "withdrew"}
        struck = {entrant["name"] for entrant in self._ladder["excluded"]}
        # The bots are no entrants, and so need no ids of their own.
        meetings = [
            (ids.get(p1, -1), ids.get(p2, -1), games, self._points[p1, p2])
            for (p1, p2), games in self._games.items()
        ]
        rated = {
            ids[one["name"]]: (one["low"], one["rating"])
            for one in self._ladder["ratings"]
            if one["name"] in ids
        }
        return standings(
            {
                pk: "disqualified" if name in struck else "withdrew" if pk in withdrew else None
                for pk, name in self._names.items()
            },
            meetings,
            record.walkovers,
            rated if record.terms.qualifier == "ladder" else None,
            record.terms.top,
        )

    def _wrong_walkovers(self) -> Iterator[str]:
        terms, games = self._record.terms, Counter[frozenset[str]]()
        for pair, count in self._games.items():
            games[frozenset(pair)] += count
        for one in self._record.walkovers:
            if terms.qualifier == "ladder" or one.games < 1:
                yield "it states a walkover that its rules do not allow"
            games[frozenset((self._names[one.winner], self._names[one.loser]))] += one.games
        for names, count in games.items() if terms.qualifier == "round-robin" else ():
            if count > GAMES_IN_A_MATCH * terms.matches_a_pair:
                yield f"{' and '.join(map(repr, sorted(names)))} met more than a round robin allows"

    def _wrong_in(self, series: Series, stated: Series) -> Iterator[str]:
        where, ruled = f"series {series.number}", {series.no_show, *series.disqualified} - {None}
        if series != stated:
            one, other = map(self._name, series.entrants)
            yield (
                f"{where} is not as its games give it: {one} against {other}, "
                f"{series.wins[0]} to {series.wins[1]}, won by {self._name(series.winner)}"
            )
        if not series.decided_by:
            yield f"{where} is not decided"
        if len({match.number for match in series.matches}) != len(series.matches):
            yield f"two matches of {where} have the same number"
        reasons = {entry.id for entry in self._record.entrants if entry.disqualified}
        if not (ruled <= set(series.entrants) and set(series.disqualified) <= reasons):
            yield f"{where} states a ruling that is on none of its entrants, or has no reason"
        players = {self._names.get(pk or 0) for pk in series.entrants}
        for match in series.matches:
            if len(match.winners) != GAMES_IN_A_MATCH * (match.state == "finished"):
                yield f"{match.id} of {where} has the wrong number of results"
            for number, winner in enumerate(match.winners, 1):
                found = self._knockout.pop(id := game_id(match.id, number), None)
                if found != (players, "draw" if winner is None else self._names.get(winner)):
                    what = "another result, or other players" if found else "no log"
                    yield f"for {id} of {where}, {KNOCKOUT} has {what}"

    def _name(self, entrant: int | None) -> str:
        return repr(self._names[entrant]) if entrant in self._names else "nobody"

    def _told(self, row: Standing) -> str:
        return f"{self._name(row.entrant)}, with {row.points:g} of {row.games} points,"
