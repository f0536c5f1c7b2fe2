"""Stores a bundle's games in a scratch database, as a ladder that had played them would have."""

from collections.abc import Callable, Container, Iterable, Sequence
from itertools import count, groupby
from typing import Any

from django.db import transaction
from django.db.models import F, Model

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.seats import SIDES
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.records.results import result_of
from pokeladder.battle.rules.rules import parse_rules
from pokeladder.bots.reference import DEFAULT_ANCHOR
from pokeladder.competition.record import Record
from pokeladder.ladder.detached.competition import CompetitionLoader
from pokeladder.ladder.detached.logs import PLAIN_ID, entrant_in, ladder_under
from pokeladder.ladder.models import Agent, Entrant, Ladder, Match, RatingPoint
from pokeladder.ladder.results.fitting import refit
from pokeladder.ladder.results.totals import Played, store_games

GAMES_A_WRITE = 100


class Loader:
    """`description` is a bundle's. An entrant that is not among `rows` is made from its logs."""

    def __init__(
        self, description: dict[str, Any], rows: Sequence[Model] = (), record: Record | None = None
    ) -> None:
        self._description, self._deals = description, count()
        slug = str(description["slug"])
        self.ladder = ladder_under(
            parse_rules(description["rules"]),
            pk=1,
            slug=slug if PLAIN_ID.fullmatch(slug.lower()) else "ladder",
            name=str(description["name"]),
            teams=description["teams"],
        )
        with transaction.atomic():
            self.ladder.save()
            for model, alike in groupby(rows, lambda row: row.__class__):
                model._base_manager.bulk_create(alike)
        self._has_history = bool(rows)
        self._entrants = {str(e): e for e in self.ladder.entrants.select_related("agent")}
        self._competition = record and CompetitionLoader(record, self.ladder)

    @transaction.atomic
    def store(self, logs: Iterable[GameLog], on_games: Callable[[int], object]) -> None:
        """The games of a match stand together, in their order."""
        played: list[Played] = []
        for _, games in groupby(logs, lambda log: log.match_id):
            played += (results := self._match(list(games)))
            on_games(len(results))
            if len(played) >= GAMES_A_WRITE:
                store_games(played)
                played = []
        store_games(played)
        if self._competition:
            self._competition.finish(self._entrant_called)

    def rank_the_bots(self, free: Container[str]) -> None:
        """As in a cross-play, where they are agents like any other. `free` ones cost nothing."""
        Agent.objects.update(is_reference=False)
        known = [entrant.pk for label, entrant in self._entrants.items() if label in free]
        Entrant.objects.filter(pk__in=known).update(
            priced_decisions=F("decisions"), counted_decisions=F("decisions")
        )

    def rate(self) -> Ladder:
        for excluded in self._description.get("excluded", ()):
            if entrant := self._entrants.get(excluded["name"]):
                reason = str(excluded["reason"]) or "no reason is given"
                Entrant.objects.filter(pk=entrant.pk).update(excluded=reason)
        anchor = self._entrants.get(self._description.get("anchor", DEFAULT_ANCHOR))
        Ladder.objects.update(anchor=anchor)
        ladder = Ladder.objects.get()
        refit(ladder)
        if not self._has_history:
            RatingPoint.objects.all().delete()
        return ladder

    def _match(self, logs: list[GameLog]) -> list[Played]:
        if not all(PLAIN_ID.fullmatch(log.game_id) for log in logs):
            raise UserError(f"{logs[0].match_id[:80]!r} is not an id that a match could have.")
        first, second = (self._entrant(logs[0], side) for side in SIDES)
        if first == second:
            raise UserError(f"In {logs[0].game_id}, both sides have the same name.")
        match = Match.objects.create(
            key=logs[0].match_id,
            ladder=self.ladder,
            first=first,
            second=second,
            deal=next(self._deals),
            **(self._competition.places.get(logs[0].match_id, {}) if self._competition else {}),
        )
        results = [list(games) for _, games in groupby(logs, lambda log: result_of(log).id)]
        return [
            Played(match, number, last, earlier=tuple(earlier))
            for number, (*earlier, last) in enumerate(results, 1)
        ]

    def _entrant(self, log: GameLog, side: str) -> Entrant:
        return self._known(entrant_in(log, side, self.ladder))

    def _entrant_called(self, label: str) -> Entrant:
        """It may have played no game."""
        name, _, version = label.partition("@")
        agent = Agent(name=name, status=Agent.Status.READY)
        return self._known(Entrant(agent=agent, ladder=self.ladder, version=version))

    def _known(self, entrant: Entrant) -> Entrant:
        if str(entrant) not in self._entrants:
            entrant.agent = _saved(entrant.agent)
            entrant.save()
            self._entrants[str(entrant)] = entrant
        return self._entrants[str(entrant)]


def _saved(agent: Agent) -> Agent:
    """One that was first met as a partner may turn out to have a team of its own."""
    partner = agent.partner and (
        Agent.objects.filter(name=agent.partner.name).first() or _saved(agent.partner)
    )
    facts = {name: getattr(agent, name) for name in ("bot", "is_reference", "status", "talk")}
    facts |= {"name_key": agent.name, "partner": partner}
    return Agent.objects.update_or_create(facts, name=agent.name)[0]
