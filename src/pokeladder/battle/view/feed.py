"""A game as it reached one seat, for a program that has to be shown it in order."""

from dataclasses import dataclass, field

from pokeladder.battle.rules.sets import SetScore
from pokeladder.battle.showdown.install import ENGINE_VERSION


@dataclass(frozen=True, slots=True)
class Step:
    """What the simulator told the seat after one round of choices."""

    lines: list[str]
    # As JSON, which takes a tenth of the memory.
    request: str | None = None
    # Whether that request wants a choice.
    asks: bool = False
    # The simulator's reason for refusing the choice before.
    refusal: str | None = None


@dataclass(frozen=True, slots=True)
class Feed:
    game_id: str
    format: str
    side: str
    # The seat's own, packed.
    team: str
    steps: list[Step] = field(default_factory=list)
    engine: str = ENGINE_VERSION
    set: SetScore | None = None

    @property
    def key(self) -> tuple[str, str]:
        return self.game_id, self.side

    @property
    def set_key(self) -> tuple[str, str]:
        """The same for every game of a set."""
        return self.set.id if self.set else self.game_id, self.side
