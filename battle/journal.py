"""Outside agents' answers, kept so that an interrupted game resumes without asking again."""

from dataclasses import replace

from battle.agent import Player, Unreachable, Usage
from battle.asking import Decision, Outcome, ask
from battle.draft import Draft
from battle.observation import Observation
from battle.seats import team_of


class Journal:
    """Keeps one game's answers in memory. A subclass may also keep them somewhere durable."""

    def __init__(self, outcomes: dict[tuple[str, int], Outcome] | None = None) -> None:
        self.outcomes = outcomes or {}

    def recall(self, side: str, number: int) -> Outcome | None:
        return self.outcomes.get((side, number))

    async def record(self, side: str, number: int, outcome: Outcome) -> None:
        self.outcomes[side, number] = outcome

    async def ask(self, player: Player, observation: Observation) -> Outcome:
        """Goes on from any part of this decision that it holds, and records what comes of it."""
        place = observation.side, observation.number

        async def record_part(draft: Draft) -> None:
            paid = Decision(observation.side, observation.turn, "", "agent", 0.0, usage=draft.usage)
            await self.record(*place, Outcome(paid, interrupted=True, draft=dict(draft.replies)))

        part = self.recall(*place)
        draft = Draft(
            part.draft if part else None, part.decision.usage if part else None, record_part
        )
        observation = replace(observation, draft=draft)
        if player.prepare:
            player.prepare(observation)
        try:
            outcome = await ask(player.agent, observation, draft.usage)
        except Unreachable as error:
            await draft.written()
            if error.usage:
                await record_part(Draft(draft.replies, error.usage))
            raise
        await draft.written()
        # An agent that the deadline cuts off does not say what it had spent.
        if _calls(draft.usage) > _calls(outcome.decision.usage):
            outcome = replace(outcome, decision=replace(outcome.decision, usage=draft.usage))
        await self.record(*place, outcome)
        return outcome

    def last_faults(self) -> dict[str, str]:
        """By team, what was last wrong with an answer."""
        return {
            team_of(side): outcome.fault
            for (side, _), outcome in self.outcomes.items()
            if outcome.fault
        }


def _calls(usage: Usage | None) -> int:
    return (usage.calls or 0) if usage else 0
