"""Outside agents' answers, kept so that an interrupted game resumes without asking again."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from pokeladder.battle.base.partial_answer import PartialAnswer
from pokeladder.battle.base.seats import team_of
from pokeladder.battle.play.agent import Player, Unreachable
from pokeladder.battle.play.asking import Decision, Outcome, ask
from pokeladder.battle.play.interruptions import unless_excused, with_time_away
from pokeladder.battle.timing.stopwatch import Stopwatch
from pokeladder.battle.view.observation import Observation


class Journal:
    """Keeps a game's or a set's answers in memory. A subclass may also store them durably."""

    def __init__(self, outcomes: dict[tuple[str, int], Outcome] | None = None) -> None:
        self.outcomes = outcomes or {}
        # By team, the seconds for which this game has waited for it. Whoever resumes it says.
        self.waited = defaultdict[str, float](float)
        # In a set, by side: how many decisions came before the present game.
        self.in_earlier_games: dict[str, int] = {}
        self._recording: set[asyncio.Task[None]] = set()

    def recall(self, side: str, number: int) -> Outcome | None:
        return self.outcomes.get((side, number))

    async def record(self, side: str, number: int, outcome: Outcome) -> None:
        """A decision may be recorded again before this returns. The later record stands."""
        self.outcomes[side, number] = outcome

    async def ask(
        self, player: Player, observation: Observation, bank_seconds: float | None = None
    ) -> Outcome:
        """Goes on from any part of this decision that it holds, and records what comes of it."""
        side, number, is_over = observation.side, observation.number, False
        team, waited_before = team_of(side), None

        def part() -> Outcome:
            paid = Decision(side, observation.turn, "", "agent", 0.0, usage=draft.usage)
            return Outcome(
                paid, interrupted=True, draft=dict(draft.replies), waited_before=waited_before
            )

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
            waited_before = earlier.waited_before
        observation = replace(observation, draft=draft)
        if player.prepare:
            player.prepare(observation)
        readying = await _get_ready(player, observation)
        try:
            if waited_before is None:
                outcome = await ask(player.agent, observation, draft.usage)
            else:
                away = max(self.waited[team] - waited_before, 0) + readying
                made = (
                    kept.decision
                    for (s, n), kept in self.outcomes.items()
                    if team_of(s) == team and n > self.in_earlier_games.get(s, 0)
                )
                outcome = unless_excused(
                    observation, away, made, bank_seconds, draft.usage
                ) or with_time_away(await ask(player.agent, observation, draft.usage), away)
        except Unreachable as error:
            is_over = True
            error.seconds += readying
            if waited_before is None and not player.at_known_provider:
                waited_before = self.waited[team]
            if draft.usage or waited_before is not None:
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


async def _get_ready(player: Player, observation: Observation) -> float:
    """Returns the seconds taken. It is shown nothing that it could use them to think about."""
    if not (player.get_ready and (feed := observation.feed)):
        return 0
    clock, past = Stopwatch(), feed.steps[:-1]
    try:
        await player.get_ready(replace(feed, steps=past[:1]), observation.deadline_ms / 1000)
    except Unreachable as error:
        error.seconds = clock.seconds
        raise
    return clock.seconds
