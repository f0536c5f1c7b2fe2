"""Outside agents' answers, kept so that an interrupted game resumes without asking again."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from pokeladder.battle.base.partial_answer import PartialAnswer
from pokeladder.battle.base.seats import team_of
from pokeladder.battle.play.agent import Player, Unreachable
from pokeladder.battle.play.asking import Decision, Outcome, ask
from pokeladder.battle.view.observation import Observation


class Journal:
    """Keeps one game's answers in memory. A subclass may also keep them somewhere durable."""

    def __init__(self, outcomes: dict[tuple[str, int], Outcome] | None = None) -> None:
        self.outcomes = outcomes or {}
        self._recording: set[asyncio.Task[None]] = set()

    def recall(self, side: str, number: int) -> Outcome | None:
        return self.outcomes.get((side, number))

    async def record(self, side: str, number: int, outcome: Outcome) -> None:
        """A decision may be recorded again before this returns. The later record stands."""
        self.outcomes[side, number] = outcome

    async def ask(self, player: Player, observation: Observation) -> Outcome:
        """Goes on from any part of this decision that it holds, and records what comes of it."""
        side, number, is_over = observation.side, observation.number, False

        def part() -> Outcome:
            paid = Decision(side, observation.turn, "", "agent", 0.0, usage=draft.usage)
            return Outcome(paid, interrupted=True, draft=dict(draft.replies))

        async def record_part() -> None:
            # The decision's own record makes up for one that fails, and must be the last.
            with suppress(Exception):
                if not is_over:
                    await self.record(side, number, part())

        def on_change() -> None:
            self._recording.add(task := asyncio.create_task(record_part()))
            task.add_done_callback(self._recording.discard)

        draft = PartialAnswer(on_change=on_change)
        if earlier := self.recall(side, number):
            draft.replies, draft.usage = dict(earlier.draft or {}), earlier.decision.usage
        observation = replace(observation, draft=draft)
        if player.prepare:
            player.prepare(observation)
        try:
            outcome = await ask(player.agent, observation, draft.usage)
        except Unreachable:
            is_over = True
            if draft.usage:
                await self.record(side, number, part())
            raise
        finally:
            # Or the two would hold each other, and the observation, until a full collection.
            draft.on_change = lambda: None
        is_over = True
        if outcome.decision.source == "autopilot":
            # An agent that the deadline cuts off does not say what it had spent.
            outcome = replace(outcome, decision=replace(outcome.decision, usage=draft.usage))
        await self.record(side, number, outcome)
        return outcome

    def last_faults(self) -> dict[str, str]:
        """By team, what was last wrong with an answer."""
        return {
            team_of(side): outcome.fault
            for (side, _), outcome in self.outcomes.items()
            if outcome.fault
        }
