"""The situations, as benchmarks/situations wrote them."""

import hashlib
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Literal, get_args

from pydantic import TypeAdapter

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.rules.deal import derive

SUITE = Path(__file__).with_name("suite.jsonl")
# Their answers are proved on this engine, so they stay with it when our pin moves.
SUITE_ENGINE = "0.11.11"
Split = Literal["development", "held_out"]
Sheets = Literal["shown", "hidden"]
SPLITS: tuple[Split, ...] = get_args(Split)
SHEETS: tuple[Sheets, ...] = get_args(Sheets)


@dataclass(frozen=True, slots=True)
class Verdict:
    """Within `turns`, the play won `times` `of` its dice against the worst reply; or, if it was
    `beaten_by` a reply, lost so often against that."""

    turns: int
    times: int
    of: int
    beaten_by: str | None = None


@dataclass(frozen=True, slots=True)
class Situation:
    id: str
    template: str
    category: str
    split: Split
    lesson: str
    format: str
    seed: str
    teams: tuple[str, str]
    # Each round's choices, p1's and then p2's.
    history: tuple[tuple[str, str], ...]
    side: str
    # By action: every legal one.
    proof: dict[str, Verdict]

    @property
    def accepted(self) -> list[str]:
        return [action for action, verdict in self.proof.items() if not verdict.beaten_by]

    @property
    def is_doubles(self) -> bool:
        return "doubles" in self.format


@cache
def suite() -> dict[str, Situation]:
    situations = map(TypeAdapter(Situation).validate_json, SUITE.read_bytes().splitlines())
    return {situation.id: situation for situation in situations}


@cache
def edition() -> str:
    """Scores compare only within one."""
    return hashlib.sha256(b"\n".join(SUITE.read_bytes().splitlines())).hexdigest()[:12]


def categories() -> list[str]:
    return list(dict.fromkeys(situation.category for situation in suite().values()))


def find(name: str) -> Situation:
    if name not in suite():
        similar = get_close_matches(name, suite(), n=1) or [next(iter(suite()))]
        raise UserError(f"There is no situation {name!r}. Try {similar[0]}.")
    return suite()[name]


@cache
def _shuffled() -> list[Situation]:
    return sorted(suite().values(), key=lambda one: derive("order", one.id))


def select(
    split: str | None = None, category: str | None = None, sample: int | None = None
) -> list[Situation]:
    """Shuffled, always alike, and from each category in turn: any first few are a fair sample."""
    wanted = [
        situation
        for situation in _shuffled()
        if split in (None, situation.split) and category in (None, situation.category)
    ]
    piles = [[one for one in wanted if one.category == name] for name in categories()]
    return [one for row in zip_longest(*piles) for one in row if one][:sample]
