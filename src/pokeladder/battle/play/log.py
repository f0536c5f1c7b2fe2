"""The game log, schema 1: all that is needed to replay a game and to audit it."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import TypeAdapter

from pokeladder.battle.base.seats import team_of
from pokeladder.battle.play.asking import Decision
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.sets import SetRecord
from pokeladder.battle.rules.talk import Message, Mode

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
    # In 2v2 alone: by team, how it talks; and all that was said.
    modes: dict[str, Mode] = field(default_factory=dict)
    talk: list[Message] = field(default_factory=list)
    # In a set alone: how it stands after this game.
    set: SetRecord | None = None
    # Played in a competition's knockout, and so no part of a ladder's ratings.
    knockout: bool = False

    @property
    def teams(self) -> dict[str, str]:
        """Packed, by seat. A stranger's log must first pass `verify_log`."""
        lines = zip(self.rules.seats, self.input_log[1:], strict=False)
        return {side: json.loads(line.split(" ", 2)[2])["team"] for side, line in lines}

    @property
    def has_the_result(self) -> bool:
        """Whether it is a single game, or the last of its set."""
        return self.set is None or self.set.over

    def result_for(self, side: str) -> Literal["win", "loss", "draw"]:
        if self.winner is None:
            return "draw"
        return "win" if self.winner == team_of(side) else "loss"

    def points_for(self, side: str) -> float:
        return 0.5 if self.winner is None else float(self.winner == team_of(side))

    def asked(self, team: str) -> list[Decision]:
        """A team's decisions that count in its latency, cost and autopilots."""
        return [d for d in self.decisions if team_of(d.side) == team and d.was_asked]

    def has_forfeited(self, team: str) -> bool:
        return any(team_of(forfeit.side) == team for forfeit in self.forfeits)


_LOG = TypeAdapter(GameLog)
_DECISIONS = TypeAdapter(list[Decision])


def dump_log(log: GameLog) -> bytes:
    apart = ["decisions"] if log.modes else ["decisions", "modes", "talk"]
    apart += [name for name in ("set", "knockout") if not getattr(log, name)]
    left_out: dict[str, Any] = {"rules": log.rules.unwritten, **dict.fromkeys(apart, True)}
    rest = _LOG.dump_json(log, exclude=left_out)
    return (
        rest[:-1] + b',"decisions":' + _DECISIONS.dump_json(log.decisions, exclude_none=True) + b"}"
    )


def parse_log(data: bytes) -> GameLog:
    """Raises ValueError if it is not a game log."""
    return _LOG.validate_python(json.loads(data))
