"""A competition whose clock and results a test sets."""

from dataclasses import replace
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.setup import Setup
from pokeladder.ladder.competitions import organising
from pokeladder.ladder.competitions.results import record_of
from pokeladder.ladder.competitions.upkeep import run_competitions
from pokeladder.ladder.models import Competition, Ladder, Match
from pokeladder.ladder.results.totals import Played, store_games
from tests.support.lanes import enter, fresh

HOUR = 3600


class Cup:
    """Entry lasts for an hour, and the qualifier for another."""

    def __init__(self, monkeypatch, game=None, setup=None, **terms):
        self.ahead, self.game, real = timedelta(), game, timezone.now
        monkeypatch.setattr(timezone, "now", lambda: real() + self.ahead)
        now = timezone.now().replace(microsecond=0)
        terms = {"qualifier": "round-robin", "matches_a_pair": 1, "best_of": 3} | terms
        self._row = Competition(
            locks_at=now + timedelta(hours=1), closes_at=now + timedelta(hours=2), **terms
        )
        ladder = Ladder(slug="cup", name="The <b>Cup</b>")
        organising.create(self._row, ladder, setup or Setup(Rules(), []))
        self.entrants = {}

    @property
    def row(self):
        return fresh(self._row)

    @property
    def ladder(self):
        return self.row.ladder

    @property
    def record(self):
        return record_of(self.row)

    def enter(self, name, server=None, **options):
        is_a_bot = not (server or "model" in options)
        options = ({"bot": "random"} if is_a_bot else {"game_cap": 1000}) | options
        self.entrants[name] = enter(self.ladder, name, server, **options)
        return self.entrants[name]

    def name(self, pk):
        return next((name for name, e in self.entrants.items() if e.pk == pk), None)

    @property
    def seeds(self):
        return [self.name(row.entrant) for row in self.record.standings if row.seed]

    def be_down(self, seconds):
        self.ahead += timedelta(seconds=seconds)

    def skip_to(self, moment):
        """With the site up all the while, and nothing happening."""
        run_competitions()
        self.ahead += moment - timezone.now()
        Competition.objects.filter(due_at__lt=moment).update(due_at=moment)
        Competition.objects.update(heard_at=dict.fromkeys(self.row.heard_at, moment.timestamp()))
        run_competitions()

    def wait(self, seconds):
        self.skip_to(timezone.now() + timedelta(seconds=seconds))

    def lock(self, *names):
        for name in names:
            self.enter(name)
        self.skip_to(self.row.locks_at)

    def close(self):
        self.skip_to(self.row.qualifier_ends_at)

    def qualify(self, *names):
        """Each beats those who entered after it."""
        self.lock(*names)
        for match in self.unplayed():
            self.finish(match, "11")
        self.close()

    def unplayed(self, **which):
        matches = self.ladder.matches.filter(state__in=Match.UNPLAYED, **which)
        return list(matches.order_by("pk"))

    def finish(self, match, results):
        """For each game: 1 if the match's first entrant wins, 2 if it loses, and - for a draw."""
        with transaction.atomic():
            Match.objects.filter(pk=match.pk).update(begun=True)
            for number, result in enumerate(results, 1):
                winner = None if result == "-" else "p1" if result == str(number) else "p2"
                ids = {"game_id": f"{match.key}-{number}", "match_id": match.key}
                store_games([Played(match, number, replace(self.game, winner=winner, **ids))])

    def play(self, series, *results):
        """Finishes its next matches, one at a time. The first entrant is the higher seed."""
        for result in results:
            self.finish(self.unplayed(series__number=series)[0], result)
            run_competitions()
        return self.outcome(series)

    def outcome(self, series):
        found = self.record.series[series - 1]
        return found.decided_by, self.name(found.winner)
