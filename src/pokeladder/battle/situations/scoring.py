"""An agent's answers to the situations, their score, and what changed between two runs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from pokeladder.battle.play.asking import Decision
from pokeladder.battle.situations.suite import SPLITS, Situation, categories, suite

# By situation.
Answers = Mapping[str, Decision]


@dataclass(frozen=True, slots=True)
class Count:
    correct: int
    total: int

    @property
    def share(self) -> float:
        return self.correct / self.total if self.total else 0

    def __str__(self) -> str:
        return f"{self.correct} of {self.total} ({self.share:.1%})"


@dataclass(frozen=True, slots=True)
class Score(Count):
    by_category: dict[str, Count]
    by_split: dict[str, Count]
    # Those that it gave no usable answer to. They count as wrong.
    unanswered: int


@dataclass(frozen=True, slots=True)
class Change:
    """Over the situations that both runs were asked."""

    before: Score
    after: Score
    fixed: list[str]
    spoiled: list[str]


def is_correct(situation: Situation, decision: Decision) -> bool:
    # An autopilot's lucky guess is not the agent's.
    return decision.source == "agent" and decision.action in situation.accepted


def _marks(answers: Answers) -> dict[str, bool]:
    return {id: is_correct(one, answers[id]) for id, one in suite().items() if id in answers}


def score(answers: Answers) -> Score:
    marks = _marks(answers)

    def by(key: Callable[[Situation], str], names: list[str]) -> dict[str, Count]:
        piles = {name: [marks[id] for id in marks if key(suite()[id]) == name] for name in names}
        return {name: Count(sum(pile), len(pile)) for name, pile in piles.items() if pile}

    return Score(
        sum(marks.values()),
        len(marks),
        by(lambda situation: situation.category, categories()),
        by(lambda situation: situation.split, list(SPLITS)),
        sum(decision.source != "agent" for decision in answers.values()),
    )


def change(old: Answers, new: Answers) -> Change:
    old, new = ({id: run[id] for id in old.keys() & new.keys()} for run in (old, new))
    was, now = _marks(old), _marks(new)
    fixed = [id for id in now if now[id] and not was[id]]
    return Change(score(old), score(new), fixed, [id for id in now if was[id] and not now[id]])
