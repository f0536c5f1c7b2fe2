"""One player over many reviewed games: its costliest decisions, and its habits beside others'."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median_low

from scipy.special import bdtrc

from pokeladder.bots.review.advice import Advice
from pokeladder.bots.review.chances import fitted
from pokeladder.bots.review.game import Review

# A review, and the side that the player had in it.
Seated = tuple[Review, str]

MOST_DECISIONS = 5
MOST_EXAMPLES = 3
# A habit stands out if it is this far from the others' rate, and this unlikely at that rate.
LEAST_EXCESS = 0.05
MOST_LIKELY = 0.005


@dataclass(frozen=True, slots=True)
class Kind:
    label: str
    out_of: str
    # What each time beyond the others' rate counts for, roughly, where a wasted turn is 1.
    weight: float = 1


HABITS = {
    "immune": Kind("Attacks into an immunity", "times that it had such an attack"),
    "knockout": Kind("Passes up a knockout", "times that it stayed in with one on offer"),
    "partner": Kind("Hits its partner", "times that it could"),
    "switch": Kind("Switches out", "times that it could", 0.5),
    "early_tera": Kind("Spends Tera at the start", "games"),
    "unspent_tera": Kind("Loses with Tera unspent", "lost games", 0.5),
    "autopilot": Kind("Leaves the choice to the autopilot", "decisions"),
}
# Too little switching stands out too. Most switches that it left out would have gained little.
STAYING_WEIGHT = 0.04


@dataclass(frozen=True, slots=True)
class Place:
    game_id: str
    side: str
    turn: int


@dataclass(frozen=True, slots=True)
class Habit:
    habit: str
    label: str
    times: int
    chances: int
    rate: float
    # The same rate for the players above it, and for lookahead. None where they had no chance.
    above: float | None
    lookahead: float | None
    # Set if it stands out from either.
    finding: str | None
    examples: list[Place]


@dataclass(frozen=True, slots=True)
class CostlyDecision(Place):
    advice: Advice


@dataclass(frozen=True, slots=True)
class Summary:
    games: int
    # Those that stand out come first, and the likely costliest first of all.
    habits: list[Habit]
    # The median turn on which it spent Tera, and the same for the players above it.
    tera_turn: int | None
    tera_turn_above: int | None
    costliest: list[CostlyDecision]
    # How many turning points went against it, by cause.
    dice: int
    choices: int

    @property
    def findings(self) -> list[Habit]:
        return [habit for habit in self.habits if habit.finding]


def tally(games: Sequence[Seated], habit: str) -> tuple[int, int]:
    """How many times, of how many chances."""
    counts = [count for review, side in games if (count := review.habits[side].get(habit))]
    return sum(len(count.turns) for count in counts), sum(count.chances for count in counts)


def summarise(own: Sequence[Seated], above: Sequence[Seated]) -> Summary:
    own, above = ([game for game in games if game[0].habits] for games in (own, above))
    kinds = Counter(review.kind for review, _ in own).most_common(1)
    usual = fitted(kinds[0][0])["habits"] if kinds else {}
    weighed = [_habit(name, own, above, usual) for name in HABITS if tally(own, name)[1]]
    against = [
        (review.game_id, point)
        for review, side in own
        for point in review.turning_points
        if point.side == side
    ]
    costly = [CostlyDecision(id, p.side, p.turn, p.advice) for id, p in against if p.advice]
    causes = Counter(point.cause for _, point in against)
    return Summary(
        games=len({review.game_id for review, _ in own}),
        habits=[habit for _, habit in sorted(weighed, key=lambda each: -each[0])],
        tera_turn=_tera_turn(own),
        tera_turn_above=_tera_turn(above),
        costliest=sorted(costly, key=lambda each: -each.advice.gain)[:MOST_DECISIONS],
        dice=causes["dice"],
        choices=causes["choice"],
    )


def _habit(
    name: str, own: Sequence[Seated], above: Sequence[Seated], usual: dict[str, list[int]]
) -> tuple[float, Habit]:
    """With a rough idea of what it costs: 0 unless it stands out."""
    kind, (times, chances) = HABITS[name], tally(own, name)
    tallies = {"the players above it": tally(above, name), "lookahead": usual.get(name, (0, 0))}
    theirs, bots = (t / c if c else None for t, c in tallies.values())
    examples = [
        Place(review.game_id, side, count.turns[0])
        for review, side in own
        if (count := review.habits[side].get(name)) and count.turns
    ][:MOST_EXAMPLES]
    habit = Habit(name, kind.label, times, chances, times / chances, theirs, bots, None, examples)
    if not (others := {who: (t, c) for who, (t, c) in tallies.items() if c}):
        return 0, habit
    beside = " and ".join(f"{t / c:.0%} for {who}" for who, (t, c) in others.items())
    figures = f"{times:,} of {chances:,} {kind.out_of} ({habit.rate:.0%}), against {beside}."
    more = [_excess(times, chances, t, c) for t, c in others.values()]
    fewer = [_excess(chances - times, chances, c - t, c) for t, c in others.values()]
    # Switching can be too much or too little, and a rate between the other two is neither.
    is_between = len({habit.rate > t / c for t, c in others.values()}) > 1
    if name == "switch" and is_between:
        return 0, habit
    if any(more):
        return kind.weight * fmean(more), replace(habit, finding=f"{kind.label}: {figures}")
    if name == "switch" and any(fewer):
        finding = f"Seldom switches out: {figures}"
        return STAYING_WEIGHT * fmean(fewer), replace(habit, finding=finding, examples=[])
    return 0, habit


def _excess(times: int, chances: int, their_times: int, their_chances: int) -> float:
    """How many times more than at their rate, or 0 if chance could account for them."""
    # Laplace's rule, since none in a few chances does not mean never.
    usual = (their_times + 1) / (their_chances + 2)
    is_far = times / chances >= usual + LEAST_EXCESS
    is_clear = is_far and bdtrc(times - 1, chances, usual) < MOST_LIKELY
    return times - usual * chances if is_clear else 0


def _tera_turn(games: Sequence[Seated]) -> int | None:
    counts = (review.habits[side].get("tera") for review, side in games)
    turns = [turn for count in counts if count for turn in count.turns]
    return median_low(turns) if turns else None
