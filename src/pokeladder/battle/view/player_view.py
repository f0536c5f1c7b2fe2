"""What one player has been shown of one game, and what it may do now."""

from dataclasses import dataclass

from pydantic import JsonValue

from pokeladder.battle.base.errors import SimulatorError
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.sets import SetScore
from pokeladder.battle.rules.talk import Talk
from pokeladder.battle.showdown.actions import Action, Request, legal_actions
from pokeladder.battle.showdown.channels import channel
from pokeladder.battle.showdown.dex import Dex
from pokeladder.battle.showdown.simulator import Update
from pokeladder.battle.view.corrections import CorrectedTracker
from pokeladder.battle.view.feed import Feed
from pokeladder.battle.view.observation import Observation


@dataclass(slots=True)
class Account:
    """What an agent carries through a game. One that chooses for two seats has one for both."""

    bank: float | None
    memory: JsonValue = None
    autopilots_in_a_row: int = 0
    forfeit: str | None = None


class PlayerView:
    def __init__(
        self,
        side: str,
        game_id: str,
        secret: str,
        rules: Rules,
        dex: Dex,
        score: SetScore | None = None,
    ) -> None:
        self.side = side
        self._score = score
        self.log: list[str] = []
        self.actions: list[Action] = []
        # Its accepted choice, while the simulator waits for another seat's.
        self.chosen: Action | None = None
        # How many it has been asked for, the present one included.
        self.decisions = 0
        self._game_id = game_id
        self._secret = secret
        self._rules = rules
        self._clock = rules.clock
        self._tracker = CorrectedTracker(dex)
        self.request: Request = {}
        # Kept by a subclass, for a player that follows its games.
        self._feed: Feed | None = None
        self.account = Account(rules.bank_seconds)

    def see(self, update: Update, choice: str | None = None) -> None:
        """Takes in the simulator's answer to a round of choices, ours (if any) among them."""
        self.log += channel(update.log, self.side)
        if update.log or self.side in update.refusals:
            self.chosen = None
        elif choice:
            self.chosen = next(action for action in self.actions if action.id == choice)
        if self.side in update.requests:
            self.request = update.requests[self.side]
            waits = self.request.get("wait")
            self.actions = [] if waits else legal_actions(self.request, self._tracker.dex)
        elif self.side in update.refusals:
            # No new request follows an "Invalid choice". Asking again without it keeps an agent
            # from voiding a lost game through a gap in our list.
            self.actions = [action for action in self.actions if action.id != choice]
            if not self.actions:
                raise SimulatorError(f"every action was refused: {update.refusals[self.side]}")
        else:
            self.actions = []

    def observe(self, turn: int, talk: Talk | None = None) -> Observation:
        deadline = self._clock.deadline_at(turn)
        if self.account.bank is not None:
            deadline = min(deadline, self.account.bank)
        return Observation(
            game_id=self._game_id,
            number=self.decisions,
            format=self._rules.format,
            side=self.side,
            turn=turn,
            deadline_ms=round(1000 * deadline),
            actions=self.actions,
            log=list(self.log),
            request=self.request,
            memory=self.account.memory,
            tracker=self._tracker,
            secret=self._secret,
            talk=talk,
            feed=self._feed,
            set=self._score,
            bank_ms=None if self.account.bank is None else round(1000 * self.account.bank),
        )
