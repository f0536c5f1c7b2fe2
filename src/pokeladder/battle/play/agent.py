"""The one interface that every agent goes through."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from pydantic import JsonValue

from pokeladder.battle.base.usage import Usage
from pokeladder.battle.rules.sets import SetScore
from pokeladder.battle.rules.talk import DEFAULT_MODE, Mode
from pokeladder.battle.view.feed import Feed
from pokeladder.battle.view.observation import Observation

Cause = Literal["timeout", "malformed", "illegal", "http_error"]
# The cause of a forfeit that the agent chose.
RESIGNED = "resigned"


@dataclass(frozen=True, slots=True)
class Stage:
    """What one step of a harness found or did."""

    name: str
    text: str
    milliseconds: int


@dataclass(frozen=True, slots=True)
class Answer:
    # Empty if it only speaks, and will choose when it is next asked.
    action: str
    thought: str | None = None
    weights: dict[str, float] | None = None
    usage: Usage | None = None
    memory: JsonValue = None
    # An answer without `memory` keeps the old one; an explicit null clears it.
    sets_memory: bool = False
    say: str | None = None
    stages: tuple[Stage, ...] | None = None


Agent = Callable[[Observation], Awaitable[Answer]]


@dataclass(frozen=True, slots=True)
class Ending:
    """What a player is told when its game is over."""

    game_id: str
    format: str
    side: str
    result: Literal["win", "loss", "draw"]
    winner: str | None
    end: str
    turns: int
    log: list[str]
    set: SetScore | None = None

    @property
    def set_key(self) -> tuple[str, str]:
        return self.set.id if self.set else self.game_id, self.side

    @property
    def final_result(self) -> Literal["win", "loss", "draw"] | None:
        """Of the single game or of the set. None if the set goes on."""
        return self.set.result if self.set else self.result


@dataclass(frozen=True, slots=True)
class Player:
    """An agent, with the name that it plays under."""

    name: str
    version: str | None
    agent: Agent
    # A built-in agent is deterministic and free, so it needs neither clock nor journal.
    builtin: bool = False
    on_end: Callable[[Ending], Awaitable[None]] | None = None
    # Another's code, which may be at fault, but answers at once, free and always alike.
    repeatable: bool = False
    # Works out what the agent will be sent, which is no part of its latency.
    prepare: Callable[[Observation], object] | None = None
    # For one that follows its games step by step. Before each decision, and off the clock, it is
    # given the deadline and a feed that holds at most the first step, if that is past.
    get_ready: Callable[[Feed, float], Awaitable[None]] | None = None
    # Whether for now it answers at once and times itself, so that our other work is no harm to it.
    is_quick: Callable[[], bool] = lambda: False
    # We call a known provider for it, so it cannot think while it is out of reach.
    at_known_provider: bool = False
    # In 2v2 it stands for its team. With no partner, it takes both seats.
    partner: "Player | None" = None
    talk: Mode = DEFAULT_MODE

    @property
    def is_instant(self) -> bool:
        return self.builtin or self.repeatable


class AgentFault(Exception):
    """An unusable answer. The message is told to the agent and its owner, and nobody else."""

    def __init__(
        self, cause: Cause, message: str, usage: Usage | None = None, *, final: bool = False
    ) -> None:
        super().__init__(message)
        # Whether asking again would be no use.
        self.final = final
        self.cause = cause
        self.usage = usage


class Unreachable(Exception):
    """The agent cannot be asked at all: its game stops, to be resumed from the journal."""

    # Set by the game that it stopped: who it was, and what the broken-off decision had taken.
    side = ""
    seconds = 0.0
    usage: Usage | None = None

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        # The seconds for which it asked to be left alone.
        self.retry_after = retry_after


class Busy(Unreachable):
    """A known provider is down or limits our rate: on nobody's clock, and never a forfeit."""


class Refused(Unreachable):
    """A provider will not serve this key or model until the owner does something."""


class GaveUp(Exception):
    """Raised in place of an answer to forfeit the game. The message is the public cause."""
