"""The review of one game. It depends on the game's log alone, and names no player."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import partial

from pydantic import TypeAdapter

from pokeladder.battle.base.errors import SimulatorError
from pokeladder.battle.base.seats import SIDES
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.records.replaying import rounds
from pokeladder.battle.rollouts.engines import in_a_thread
from pokeladder.battle.showdown.install import ENGINE_VERSION
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.bots.review.advice import Advice, grade
from pokeladder.bots.review.chances import estimate, fitted, kind_of, survey
from pokeladder.bots.review.habits import Count, Habits
from pokeladder.bots.review.turning_points import TurningPoint, steepest, swings_of, turning_point

NOT_2V2 = "2v2 games are not reviewed: the estimate and the rollouts know only two players."


@dataclass(frozen=True, slots=True)
class Review:
    game_id: str
    # `singles` or `doubles`. None if the game cannot be judged, and then `note` says why.
    kind: str | None = None
    # p1's, as each turn begins.
    chances: list[float] = field(default_factory=list)
    turning_points: list[TurningPoint] = field(default_factory=list)
    # By side and by habit. An outline has none.
    habits: dict[str, dict[str, Count]] = field(default_factory=dict)
    note: str | None = None


REVIEW = TypeAdapter(Review)


def line_of(chances: list[float], log: GameLog) -> list[float]:
    """With the result at its end, unless the game was stopped: that is no turn's doing."""
    return [*chances, log.points_for("p1")] if log.end in ("win", "tie") else chances


async def outline(simulator: Simulator, log: GameLog) -> Review:
    """The quick part, which plays no rollouts. `log` is one of ours, or has been verified."""
    if log.rules.is_2v2:
        return Review(log.game_id, note=NOT_2V2)
    kind = kind_of(log)
    weights = fitted(kind)["weights"]
    try:
        turns = await survey(simulator, log)
        chances = estimate(weights, turns)
        line = line_of(chances, log)
        swings = swings_of(line, turns, weights)
        points = [
            await turning_point(simulator, log, turns[n - 1].care, n, line, swings[n])
            for n in steepest(swings)
        ]
    except SimulatorError:
        if not simulator.alive:
            raise
        why = f"The estimate cannot read this game of {log.format} on Showdown {log.engine}."
        return Review(log.game_id, note=why)
    return Review(log.game_id, kind, chances, points, note=_caveat(log, fitted(kind)["format"]))


def _caveat(log: GameLog, fitted_on: str) -> str | None:
    if (log.format, log.engine) == (fitted_on, ENGINE_VERSION):
        return None
    return (
        f"The estimate was fitted on {fitted_on}, on Showdown {ENGINE_VERSION}. "
        f"Trust it less in {log.format} on {log.engine}."
    )


async def review(simulator: Simulator, log: GameLog) -> Review:
    """The outline, with each side's habits, and the choices at its turning points graded."""
    found = await outline(simulator, log)
    if not found.kind:
        return found
    wanted = {(point.side, point.turn) for point in found.turning_points if point.cause == "choice"}
    habits, grades = await go_through(simulator, log, wanted)
    points = [
        _graded(point, grades[point.side, point.turn]) if point.cause == "choice" else point
        for point in found.turning_points
    ]
    return replace(found, turning_points=points, habits=habits)


async def go_through(
    simulator: Simulator, log: GameLog, wanted: Collection[tuple[str, int]] = ()
) -> tuple[dict[str, dict[str, Count]], dict[tuple[str, int], list[Advice | str]]]:
    """Each side's habits, and the grades of the decisions `wanted`, by side and turn."""
    habits = {side: Habits() for side in SIDES}
    grades: dict[tuple[str, int], list[Advice | str]] = {place: [] for place in wanted}
    async for now in rounds(simulator, log):
        for decision in now.decisions:
            seen, place = now.observations[decision.side], (decision.side, decision.turn)
            habits[decision.side].see(seen, decision)
            if place in wanted and decision.was_asked and not decision.refused:
                grades[place].append(await in_a_thread(partial(grade, seen.detached(), decision)))
    has_lost = {side: log.end == "win" and log.winner != side for side in SIDES}
    return {side: habits[side].close(has_lost[side], log.turns) for side in SIDES}, grades


def _graded(point: TurningPoint, grades: list[Advice | str]) -> TurningPoint:
    """A turn can hold a move and a replacement. The costlier is shown."""
    if advice := [grade for grade in grades if isinstance(grade, Advice)]:
        return replace(point, verdict="better", advice=max(advice, key=lambda each: each.gain))
    for verdict in ("unjudged", "unclear", "same"):
        if verdict in grades:
            return replace(point, verdict=verdict)
    return replace(point, verdict="forced")
