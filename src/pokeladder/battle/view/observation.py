"""One question to one agent."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property

from pydantic import JsonValue

from pokeladder.battle.base.partial_answer import PartialAnswer
from pokeladder.battle.rules.deal import derive, draw
from pokeladder.battle.rules.sets import SetScore
from pokeladder.battle.rules.talk import Talk
from pokeladder.battle.showdown.actions import Action, Phase, Request, phase_of
from pokeladder.battle.showdown.dex import Dex
from pokeladder.battle.view.feed import Feed
from pokeladder.battle.view.position import build_state
from pokeladder.battle.view.state import State
from pokeladder.battle.view.text import describe_position
from pokeladder.battle.view.tracker import Tracker

TypeChart = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Observation:
    """Built from one player's own channel and request, and nothing else.

    `state` and `text` are computed when first read, which must be before the game moves on
    (see `detached`).
    """

    game_id: str
    # In a set, the count runs on from game to game.
    number: int
    format: str
    side: str
    turn: int
    deadline_ms: int
    actions: list[Action]
    log: list[str]
    request: Request
    memory: JsonValue
    tracker: Tracker = field(repr=False)
    # The game's, from which `random_seed` comes. It tells nothing of the dice, and is never sent.
    secret: str = field(repr=False)
    error: str | None = None
    # In 2v2 alone.
    talk: Talk | None = None
    # What is left of the time bank, if the clock has one.
    bank_ms: int | None = None
    # In a set alone.
    set: SetScore | None = None
    # Set where a journal can keep a part of a decision.
    draft: PartialAnswer | None = field(default=None, repr=False, compare=False)
    # Set for a player that follows its games. The last step is this question.
    feed: Feed | None = field(default=None, repr=False, compare=False)

    @property
    def dex(self) -> Dex:
        return self.tracker.dex

    @property
    def engine(self) -> str:
        return self.dex.engine

    @property
    def random_seed(self) -> str:
        """For built-in agents and the autopilot."""
        return derive(self.secret, self.side, self.number)

    @property
    def phase(self) -> Phase:
        return phase_of(self.request)

    @property
    def can_say(self) -> bool:
        return self.talk is not None and self.talk.can_say

    @cached_property
    def decision_id(self) -> str:
        # Covers the question itself, so that an id repeats only when the question does.
        question = [self.game_id, self.side, self.number, self.log, self.request]
        if self.talk:
            question.append(asdict(self.talk))
        return hashlib.sha256(json.dumps(question).encode()).hexdigest()[:24]

    @cached_property
    def state(self) -> State:
        self.tracker.catch_up(self.log)
        return build_state(
            self.tracker, self.request, self.talk.partner_request if self.talk else None
        )

    @property
    def type_chart(self) -> TypeChart:
        """By each type on the field, the types of move whose damage to it is not the usual."""
        types = (t for seat in self.state.seats for pokemon in seat.active for t in pokemon.types)
        return {defender: self.dex.multipliers(defender) for defender in types}

    @cached_property
    def text(self) -> str:
        position = describe_position(self.state, self.request, self.log, self.dex, self.talk)
        return f"{self.set}\n\n{position}" if self.set else position

    def detached(self) -> "Observation":
        """A copy that can still be read after the game has moved on."""
        return replace(self, tracker=type(self.tracker)(self.dex))

    def random_action(self) -> Action:
        return self.actions[draw(self.random_seed, len(self.actions))]
