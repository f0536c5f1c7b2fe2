"""The game log, schema 1: all that is needed to replay a game and to audit it."""

import json
from dataclasses import dataclass, field
from typing import Literal

from pydantic import TypeAdapter

from battle.asking import Decision
from battle.rules import Rules

End = Literal["win", "tie", "forfeit", "turn_cap"]


@dataclass(frozen=True, slots=True)
class LoggedPlayer:
    side: str
    name: str
    version: str | None


@dataclass(frozen=True, slots=True)
class Forfeit:
    side: str
    cause: str


@dataclass(frozen=True, slots=True)
class Wait:
    """Time that the game stood still because this side could not be reached."""

    side: str
    seconds: float


@dataclass(frozen=True, slots=True)
class GameLog:
    schema: Literal[1]
    game_id: str
    match_id: str
    format: str
    engine: str
    fingerprint: str
    rules: Rules
    players: list[LoggedPlayer]
    winner: str | None
    end: End
    turns: int
    input_log: list[str]
    log: list[str]
    decisions: list[Decision]
    forfeits: list[Forfeit] = field(default_factory=list)
    waits: list[Wait] = field(default_factory=list)

    def result_for(self, side: str) -> Literal["win", "loss", "draw"]:
        if self.winner is None:
            return "draw"
        return "win" if self.winner == side else "loss"

    def points_for(self, side: str) -> float:
        return 0.5 if self.winner is None else float(self.winner == side)


_LOG = TypeAdapter(GameLog)
_DECISIONS = TypeAdapter(list[Decision])


def dump_log(log: GameLog) -> bytes:
    rest = _LOG.dump_json(log, exclude={"decisions"})
    return (
        rest[:-1] + b',"decisions":' + _DECISIONS.dump_json(log.decisions, exclude_none=True) + b"}"
    )


def parse_log(data: bytes) -> GameLog:
    """Raises ValueError if it is not a game log."""
    return _LOG.validate_python(json.loads(data))
