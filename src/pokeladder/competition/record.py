"""A competition as anyone may read it: on its page, in the API and in its bundle."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field, TypeAdapter

from pokeladder.competition.knockout import Series
from pokeladder.competition.standings import Standing, Walkover

# In a bundle, beside the three files of its qualifier.
COMPETITION = "competition.json"
KNOCKOUT = "knockout.jsonl"
# A change to the rules of standings or series takes a new number, and `verify` keeps the old way.
METHOD = 1

MOST_SEEDS = 64
LONGEST_SERIES = 999
MOST_MATCHES_A_PAIR = 100
LONGEST_PATIENCE_SECONDS = 24 * 3600
MOST_ENTRIES_EACH = 100
LONGEST_DESCRIPTION = 5000

Stage = Literal["entry", "qualifier", "knockout", "ended"]


@dataclass(frozen=True, slots=True)
class Terms:
    qualifier: Literal["ladder", "round-robin"] = "ladder"
    # In a round robin.
    matches_a_pair: Annotated[int, Field(ge=1, le=MOST_MATCHES_A_PAIR)] = 5
    top: Annotated[int, Field(ge=2, le=MOST_SEEDS)] = 8
    best_of: Annotated[int, Field(ge=1, le=LONGEST_SERIES)] = 9
    # How long an entrant may keep others waiting.
    patience_seconds: int = 3600
    by_invitation: bool = False
    entries_per_account: int = 1
    holds_back: bool = False


@dataclass(frozen=True, slots=True)
class Entry:
    id: int
    # As `name@version`.
    name: str
    # The organiser's reason.
    disqualified: str | None
    # For how long it has kept others waiting, in the qualifier or in its latest series.
    absent_seconds: int


@dataclass(frozen=True, slots=True)
class Record:
    slug: str
    name: str
    description: str
    method: int
    stage: Stage
    terms: Terms
    locks_at: AwareDatetime
    # It includes `delay_seconds`, which is time that the site lost and gave back.
    closes_at: AwareDatetime
    delay_seconds: int
    # In order of entry.
    entrants: list[Entry]
    # Best first. They are frozen once the stage is past the qualifier.
    standings: list[Standing]
    walkovers: list[Walkover]
    series: list[Series]
    champion: int | None

    @property
    def champions_name(self) -> str | None:
        return next((entry.name for entry in self.entrants if entry.id == self.champion), None)


RECORD = TypeAdapter(Record)
