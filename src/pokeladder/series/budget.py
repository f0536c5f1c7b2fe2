"""A command's dollar cap. It counts what agents report, in earlier runs on a folder too."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from pokeladder.battle.base.seats import SIDES
from pokeladder.battle.play.agent import Player
from pokeladder.battle.play.asking import Decision, Outcome
from pokeladder.battle.play.journal import Journal
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.records.bundle import entrant_label
from pokeladder.battle.records.results import result_of
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.models.holds import CRUMB_USD


class CapReached(Exception):
    """Stops a game before an answer that would not fit. Its journal resumes it."""


class Budget:
    def __init__(self, most_usd: float) -> None:
        self.most_usd = most_usd
        # By its id, each unfinished game's. They are paid for, and no log has them yet.
        self.journals: dict[str, Journal] = {}
        # By agent, over its finished games.
        self._games, self._dollars = Counter[str](), defaultdict[str, float](float)
        self._dearest_answer = defaultdict[str, float](float)
        # By agent, its games that have been begun and its answers that are on their way.
        self.begun, self._asked = Counter[str](), Counter[str]()

    def count(self, logs: Sequence[GameLog]) -> None:
        """A finished game or set."""
        self.journals.pop(result_of(logs[-1]).id, None)
        for side, player in zip(SIDES, logs[-1].players, strict=False):
            agent = entrant_label(player.name, player.version)
            costs = [_cost(decision) for log in logs for decision in log.asked(side)]
            self._games[agent] += 1
            self._dollars[agent] += sum(costs)
            self._dearest_answer[agent] = max([self._dearest_answer[agent], *costs])

    def fits(self, games: Counter[str]) -> bool:
        """Whether these games, by agent, are expected to stay within the cap."""
        unknown = [agent for agent in games if not self._games[agent]]
        # Until one has finished, nobody knows what its games cost.
        is_blind = unknown and self.begun and not self._games
        if is_blind or any(self.begun[agent] for agent in unknown):
            return False
        if not unknown and not self._expected(games):
            return True
        return self._has_room(max(self._unfinished(), self._expected(self.begun + games)))

    def guard(self, game_id: str, journal: Journal) -> Journal:
        """The journal, made to stop its game at the cap, should that cost more than expected."""
        self.journals[game_id] = journal
        return _Guarded(journal, self)

    async def pay_for(
        self, journal: Journal, player: Player, observation: Observation, bank: float | None
    ) -> Outcome:
        agent, dearest = label(player), self._dearest_answer
        own = (kept for (side, _), kept in journal.outcomes.items() if side == observation.side)
        dearest[agent] = max([dearest[agent], *(_cost(kept.decision) for kept in own)])
        coming = sum(dearest[one] * count for one, count in self._asked.items()) + dearest[agent]
        if dearest[agent] and not self._has_room(self._unfinished() + coming):
            raise CapReached
        self._asked[agent] += 1
        try:
            return await journal.ask(player, observation, bank)
        finally:
            self._asked[agent] -= 1

    def _has_room(self, dollars: float) -> bool:
        return sum(self._dollars.values()) + dollars <= self.most_usd + CRUMB_USD

    def _expected(self, games: Counter[str]) -> float:
        """An agent that has finished no game is taken to cost as much as the dearest."""
        means = {agent: self._dollars[agent] / n for agent, n in self._games.items()}
        dearest = max(means.values(), default=0)
        return sum(n * means.get(agent, dearest) for agent, n in games.items())

    def _unfinished(self) -> float:
        kept = (one for journal in self.journals.values() for one in journal.outcomes.values())
        return sum(_cost(one.decision) for one in kept)


class _Guarded(Journal):
    def __init__(self, journal: Journal, budget: Budget) -> None:
        super().__init__()
        self.outcomes, self.waited = journal.outcomes, journal.waited
        self.in_earlier_games = journal.in_earlier_games
        self._journal, self._budget = journal, budget

    async def record(self, side: str, number: int, outcome: Outcome) -> None:
        await self._journal.record(side, number, outcome)

    async def ask(
        self, player: Player, observation: Observation, bank_seconds: float | None = None
    ) -> Outcome:
        return await self._budget.pay_for(self._journal, player, observation, bank_seconds)


def label(player: Player) -> str:
    return entrant_label(player.name, player.version)


def _cost(decision: Decision) -> float:
    return decision.usage.dollars_at_most if decision.usage else 0
