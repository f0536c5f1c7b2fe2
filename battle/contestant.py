"""One player during one game: what it has seen, its memory, and how near it is to a forfeit."""

import json

from pydantic import JsonValue

from battle.actions import Action, Request, legal_actions
from battle.agent import Ending, GaveUp, Player, Unreachable
from battle.asking import Decision, Outcome, ask, ask_builtin
from battle.channels import channel
from battle.deal import derive
from battle.dex import Dex
from battle.errors import SimulatorError
from battle.journal import Journal
from battle.log import GameLog
from battle.observation import Observation
from battle.rules import Rules
from battle.simulator import Update
from battle.tracker import Tracker

AUTOPILOTS_TO_FORFEIT = 3


class Contestant:
    def __init__(
        self, side: str, player: Player, game_id: str, secret: str, rules: Rules, dex: Dex
    ) -> None:
        self.side = side
        self.player = player
        self.log: list[str] = []
        self.actions: list[Action] = []
        self.forfeit: str | None = None
        self._game_id = game_id
        self._secret = secret
        self._rules = rules
        self._tracker = Tracker(dex)
        self._request: Request = {}
        self._decisions = 0
        self._memory: JsonValue = None
        self._autopilots_in_a_row = 0
        self._bank = rules.bank_seconds

    def see(self, update: Update, choice: str | None = None) -> None:
        """Takes in the simulator's answer to a round of choices, ours (if any) among them."""
        self.log += channel(update.log, self.side)
        if self.side in update.requests:
            self._request = json.loads(update.requests[self.side])
            self.actions = [] if self._request.get("wait") else legal_actions(self._request)
        elif self.side in update.refusals:
            # No new request follows an "Invalid choice". Asking again without it keeps an agent
            # from voiding a lost game through a gap in our list.
            self.actions = [action for action in self.actions if action.id != choice]
            if not self.actions:
                raise SimulatorError(f"every action was refused: {update.refusals[self.side]}")
        else:
            self.actions = []

    async def decide(self, turn: int, journal: Journal) -> Decision | None:
        """None if the player gave up instead."""
        self._decisions += 1
        if len(self.actions) == 1:
            return Decision(self.side, turn, self.actions[0].id, "forced", 0.0)
        if self.player.builtin:
            return (await ask_builtin(self.player.agent, self._observe(turn))).decision
        try:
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
        outcome = journal.recall(self.side, self._decisions)
        if outcome is None or outcome.interrupted:
            spent = outcome.decision.usage if outcome else None
            try:
                outcome = await ask(self.player.agent, self._observe(turn), spent)
            except Unreachable as error:
                if error.usage:
                    paid = Decision(self.side, turn, "", "agent", 0.0, usage=error.usage)
                    await journal.record(
                        self.side, self._decisions, Outcome(paid, interrupted=True)
                    )
                raise
            await journal.record(self.side, self._decisions, outcome)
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

    def _observe(self, turn: int) -> Observation:
        deadline = self._rules.clock.deadline_at(turn)
        if self._bank is not None:
            deadline = min(deadline, self._bank)
        return Observation(
            game_id=self._game_id,
            number=self._decisions,
            format=self._rules.format,
            side=self.side,
            turn=turn,
            deadline_ms=round(1000 * deadline),
            actions=self.actions,
            log=list(self.log),
            request=self._request,
            memory=self._memory,
            tracker=self._tracker,
            random_seed=derive(self._secret, self.side, self._decisions),
        )
