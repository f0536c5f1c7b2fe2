"""The rules that a game is played under."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from pydantic import TypeAdapter

from pokeladder.battle.base.seats import FOUR_SEATS, SIDES, TWO_AGAINST_TWO
from pokeladder.battle.showdown.install import ENGINE_VERSION

DEFAULT_FORMAT = "gen9randombattle"


@dataclass(frozen=True, slots=True)
class Clock:
    deadline_seconds: float
    # None: the same as any other decision.
    preview_seconds: float | None = None
    bank_seconds: float | None = None

    def __str__(self) -> str:
        parts = {"a decision": self.deadline_seconds, "at preview": self.preview_seconds}
        parts["a game"] = self.bank_seconds
        return ", ".join(f"{seconds:g} s {what}" for what, seconds in parts.items() if seconds)

    def deadline_at(self, turn: int) -> float:
        """Team preview is turn 0."""
        return (self.preview_seconds if turn == 0 else None) or self.deadline_seconds


CLOCKS = {"standard": Clock(60), "tournament": Clock(45, 90, 7 * 60), "relaxed": Clock(300)}


@dataclass(frozen=True, slots=True)
class Rules:
    format: str = DEFAULT_FORMAT
    engine: str = ENGINE_VERSION
    deadline_seconds: float = CLOCKS["standard"].deadline_seconds
    preview_seconds: float | None = None
    bank_seconds: float | None = None
    turn_cap: int = 300
    open_sheets: bool = False
    # A hash of the pool's teams; None if the format generates them.
    pool: str | None = None
    # Each game has a fresh deal of its own, so that nothing remembered is of any use.
    sealed: bool = False
    # In 2v2 alone: the most messages that a team may send before it has chosen, and whether a
    # partner's choice is kept from the seat that has yet to choose.
    message_cap: int | None = None
    hidden_choices: bool = False
    # Entrants bring their teams and keep them when the seats change. The pool is for the others.
    own_teams: bool = False
    # The most games in a set; None for single games. The format decides it, but it is a rule of its
    # own because the first release played such formats as single games.
    best_of: int | None = None

    @classmethod
    def from_choices(cls, chosen: Mapping[str, Any]) -> Self:
        """From a command's flags or a form's fields: `clock`, and any of our own that are set.

        A chosen deadline is for every decision, so it replaces the clock's time at preview too.
        """
        given = {f.name: chosen[f.name] for f in fields(cls) if chosen.get(f.name) is not None}
        clock = asdict(CLOCKS[chosen["clock"]])
        if "deadline_seconds" in given:
            del clock["preview_seconds"]
        return cls(**clock | given)

    @property
    def is_2v2(self) -> bool:
        return self.format == TWO_AGAINST_TWO

    @property
    def seats(self) -> tuple[str, ...]:
        return FOUR_SEATS if self.is_2v2 else SIDES

    @property
    def clock(self) -> Clock:
        return Clock(self.deadline_seconds, self.preview_seconds, self.bank_seconds)

    @property
    def unwritten(self) -> set[str]:
        """Left out of logs and bundles, so that those of older ladders stay as they were."""
        return {name for name in ("own_teams", "best_of") if not getattr(self, name)}

    @property
    def unit(self) -> str:
        """The word for what is counted and rated."""
        return "set" if self.best_of else "game"

    @property
    def fingerprint(self) -> str:
        # Rules that are off are left out, so that a new optional rule changes no fingerprint.
        in_force = {
            name: float(value) if name.endswith("_seconds") else value
            for name, value in asdict(self).items()
            if value
        }
        return hashlib.sha256(json.dumps(in_force, sort_keys=True).encode()).hexdigest()[:16]


parse_rules = TypeAdapter(Rules).validate_python
