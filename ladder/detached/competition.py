"""Stores a bundle's competition in a scratch database, as the site that ran it had it."""

from collections.abc import Callable
from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any

from pokeladder.competition.record import Record
from pokeladder.ladder.models import Competition, Entrant, Entry, Ladder, Match, Series


class CompetitionLoader:
    def __init__(self, record: Record, ladder: Ladder) -> None:
        delay = timedelta(seconds=record.delay_seconds)
        self._record = record
        self._row = Competition.objects.create(
            ladder=ladder,
            description=record.description,
            locks_at=record.locks_at,
            closes_at=record.closes_at - delay,
            delay=delay,
            stage=Competition.Stage.ENDED,
            **asdict(record.terms),
        )
        self._series = {
            series.number: self._row.series.create(number=series.number) for series in record.series
        }
        # By the id of each match of the knockout: the fields that put it in its series.
        self.places: dict[str, dict[str, Any]] = {
            match.id: {"series": self._series[series.number], "number_in_series": match.number}
            for series in record.series
            for match in series.matches
        }

    def finish(self, entrant_called: Callable[[str], Entrant]) -> None:
        """Once the games are stored. Entrants have other ids here than in the record."""
        record, row = self._record, self._row
        ids = {entry.id: entrant_called(entry.name).pk for entry in record.entrants}
        Entry.objects.bulk_create(
            Entry(competition=row, entrant_id=ids[one.id], disqualified=one.disqualified or "")
            for one in record.entrants
        )
        row.standings = [asdict(replace(one, entrant=ids[one.entrant])) for one in record.standings]
        row.walkovers = [
            asdict(replace(one, winner=ids[one.winner], loser=ids[one.loser]))
            for one in record.walkovers
        ]
        row.save()
        for series in record.series:
            Series.objects.filter(pk=self._series[series.number].pk).update(
                no_show=ids.get(series.no_show or 0),
                disqualified=[ids[pk] for pk in series.disqualified],
            )
            for match in (match for match in series.matches if match.state == "void"):
                first, second = (ids[pk or 0] for pk in series.entrants)
                Match.objects.create(
                    key=match.id,
                    ladder=row.ladder,
                    first_id=first,
                    second_id=second,
                    deal=Match.objects.count(),
                    state=Match.State.VOID,
                    **self.places[match.id],
                )
