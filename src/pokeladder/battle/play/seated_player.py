"""One player during one game: how it is asked, and how near it is to a forfeit."""

from typing import Self

import orjson

from pokeladder.battle.base.errors import SimulatorError
from pokeladder.battle.base.seats import team_of
from pokeladder.battle.play.agent import Ending, GaveUp, Player, Unreachable
from pokeladder.battle.play.asking import Decision, Outcome, ask_builtin, ask_repeatable
from pokeladder.battle.play.journal import Journal
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.sets import SetScore
from pokeladder.battle.showdown.dex import Dex
from pokeladder.battle.showdown.simulator import Update
from pokeladder.battle.view.feed import Feed, Step
from pokeladder.battle.view.observation import Observation
from pokeladder.battle.view.player_view import PlayerView

AUTOPILOTS_TO_FORFEIT = 3


class SeatedPlayer(PlayerView):
    def __init__(
        self,
        side: str,
        player: Player,
        team: str,
        game_id: str,
        secret: str,
        rules: Rules,
        dex: Dex,
        score: SetScore | None = None,
    ) -> None:
        super().__init__(side, game_id, secret, rules, dex, score)
        self.player = player
        self._feed = (
            Feed(game_id, rules.format, side, team, engine=rules.engine, set=score)
            if player.get_ready
            else None
        )

    def go_on_from(self, last_game: Self) -> None:
        """Its clock starts afresh. The count runs on, so that one journal serves the whole set."""
        self.account.memory, self.decisions = last_game.account.memory, last_game.decisions

    def see(self, update: Update, choice: str | None = None) -> None:
        seen = len(self.log)
        super().see(update, choice)
        refusal = update.refusals.get(self.side)
        is_new = bool(refusal) or self.side in update.requests
        if self._feed and (is_new or len(self.log) > seen):
            request = orjson.dumps(self.request).decode() if is_new else None
            self._feed.steps.append(Step(self.log[seen:], request, bool(self.actions), refusal))

    async def decide(self, turn: int, journal: Journal) -> Decision | None:
        """None if the player gave up instead."""
        self.decisions += 1
        if len(self.actions) == 1:
            return self.forced(turn)
        outcome = await self.answer(self.observe(turn), journal)
        return self.charged(outcome.decision) if outcome else None

    def forced(self, turn: int) -> Decision:
        return Decision(self.side, turn, self.actions[0].id, "forced", 0.0)

    async def answer(self, observation: Observation, journal: Journal) -> Outcome | None:
        """None if the player gave up instead."""
        try:
            if self.player.builtin:
                return await ask_builtin(self.player.agent, observation)
            if self.player.repeatable:
                outcome = await ask_repeatable(self.player.agent, observation)
                if outcome.fault:
                    journal.outcomes[self.side, observation.number] = outcome
            else:
                outcome = await self._recall_or_ask(observation, journal)
        except GaveUp as cause:
            self.account.forfeit = str(cause)
            if self._score and not self.player.is_instant:
                # A set resumes from its first game, and that must not get another ending.
                nothing = Decision(self.side, observation.turn, "", "agent", 0.0)
                outcome = Outcome(nothing, gave_up=str(cause))
                await journal.record(self.side, observation.number, outcome)
            return None
        except Unreachable as error:
            error.side = team_of(self.side)
            raise
        self.account.memory = outcome.memory
        return outcome

    def charged(self, decision: Decision) -> Decision:
        account = self.account
        if self.player.builtin:
            return decision
        on_autopilot = decision.source == "autopilot"
        account.autopilots_in_a_row = account.autopilots_in_a_row + 1 if on_autopilot else 0
        if account.autopilots_in_a_row >= AUTOPILOTS_TO_FORFEIT:
            account.forfeit = "autopilots"
        if account.bank is not None:
            account.bank -= decision.charged_ms / 1000
            if account.bank < 0.001:
                account.forfeit = "time_bank"
        return decision

    async def tell_result(self, game: GameLog) -> None:
        if self.player.on_end:
            score = self._score
            if score and game.set:
                score = game.set.score(self.side, score.best_of, score.game)
            await self.player.on_end(
                Ending(
                    game_id=game.game_id,
                    format=game.format,
                    side=self.side,
                    result=game.result_for(self.side),
                    winner=game.winner,
                    end=game.end,
                    turns=game.turns,
                    log=self.log,
                    set=score,
                )
            )

    async def _recall_or_ask(self, observation: Observation, journal: Journal) -> Outcome:
        outcome = journal.recall(self.side, observation.number)
        if outcome is None or outcome.interrupted:
            return await journal.ask(self.player, observation, self._rules.bank_seconds)
        if not _fits(outcome.decision, observation):
            if outcome.gave_up:
                raise GaveUp(outcome.gave_up)
            turn = observation.turn
            raise SimulatorError(f"the journal does not fit game {self._game_id} at turn {turn}")
        return outcome


def _fits(decision: Decision, observation: Observation) -> bool:
    legal = [action.id for action in observation.actions] + [""] * observation.can_say
    return decision.turn == observation.turn and decision.action in legal
