"""One player during one game: how it is asked, and how near it is to a forfeit."""

from battle.agent import Ending, GaveUp, Player, Unreachable
from battle.asking import Decision, Outcome, ask, ask_builtin, ask_repeatable
from battle.dex import Dex
from battle.errors import SimulatorError
from battle.journal import Journal
from battle.log import GameLog
from battle.rules import Rules
from battle.standpoint import Standpoint

AUTOPILOTS_TO_FORFEIT = 3


class Contestant(Standpoint):
    def __init__(
        self, side: str, player: Player, game_id: str, secret: str, rules: Rules, dex: Dex
    ) -> None:
        super().__init__(side, game_id, secret, rules, dex)
        self.player = player
        self.forfeit: str | None = None
        self._autopilots_in_a_row = 0

    async def decide(self, turn: int, journal: Journal) -> Decision | None:
        """None if the player gave up instead."""
        self.decisions += 1
        if len(self.actions) == 1:
            return Decision(self.side, turn, self.actions[0].id, "forced", 0.0)
        try:
            if self.player.builtin:
                return (await ask_builtin(self.player.agent, self.observe(turn))).decision
            if self.player.repeatable:
                outcome = await ask_repeatable(self.player.agent, self.observe(turn))
                if outcome.fault:
                    journal.outcomes[self.side, self.decisions] = outcome
            else:
                outcome = await self._recall_or_ask(turn, journal)
        except GaveUp as cause:
            self.forfeit = str(cause)
            return None
        except Unreachable as error:
            error.side = self.side
            raise
        self._memory = outcome.memory
        self._charge(outcome.decision)
        return outcome.decision

    async def tell_result(self, game: GameLog) -> None:
        if self.player.on_end:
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
                )
            )

    async def _recall_or_ask(self, turn: int, journal: Journal) -> Outcome:
        outcome = journal.recall(self.side, self.decisions)
        if outcome is None or outcome.interrupted:
            spent = outcome.decision.usage if outcome else None
            try:
                outcome = await ask(self.player.agent, self.observe(turn), spent)
            except Unreachable as error:
                if error.usage:
                    paid = Decision(self.side, turn, "", "agent", 0.0, usage=error.usage)
                    await journal.record(self.side, self.decisions, Outcome(paid, interrupted=True))
                raise
            await journal.record(self.side, self.decisions, outcome)
        elif outcome.decision.turn != turn or all(
            action.id != outcome.decision.action for action in self.actions
        ):
            raise SimulatorError(f"the journal does not fit game {self._game_id} at turn {turn}")
        return outcome

    def _charge(self, decision: Decision) -> None:
        on_autopilot = decision.source == "autopilot"
        self._autopilots_in_a_row = self._autopilots_in_a_row + 1 if on_autopilot else 0
        if self._autopilots_in_a_row >= AUTOPILOTS_TO_FORFEIT:
            self.forfeit = "autopilots"
        if self._bank is not None:
            self._bank -= decision.latency_ms / 1000
            if self._bank < 0.001:
                self.forfeit = "time_bank"
