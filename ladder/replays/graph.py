"""A game's review as its replay page draws it. Places on the graph are percentages."""

import zlib
from dataclasses import dataclass
from functools import lru_cache

from pokeladder.battle.play.log import GameLog, parse_log
from pokeladder.bots.review import wording
from pokeladder.bots.review.game import Review, line_of, outline, review
from pokeladder.bots.review.turning_points import TurningPoint
from pokeladder.ladder.replays.frames import Frame
from pokeladder.ladder.replays.simulator import with_simulator


@dataclass(frozen=True, slots=True)
class Mark:
    point: TurningPoint
    step: int
    # The middle of its stretch of the line.
    x: str
    y: str
    swing: str
    reason: str


@dataclass(frozen=True, slots=True)
class Graph:
    # SVG's `points`.
    line: str
    marks: list[Mark]
    # Where the step that is shown stands, and p1's chance there.
    x: str
    chance: float | None


@lru_cache(256)
def outline_of(compressed_log: bytes) -> Review:
    log = parse_log(zlib.decompress(compressed_log))
    return with_simulator(log.engine, lambda simulator: outline(simulator, log))


@lru_cache(256)
def review_of(compressed_log: bytes) -> Review:
    """For pages that no worker stands behind. It takes a second or so, so never for a visitor."""
    log = parse_log(zlib.decompress(compressed_log))
    return with_simulator(log.engine, lambda simulator: review(simulator, log))


def graph_of(found: Review, log: GameLog, frames: list[Frame], step: int) -> Graph | None:
    if len(line := line_of(found.chances, log)) < 2:
        return None
    names = {player.side: player.name for player in log.players}

    def across(place: float) -> str:
        return f"{100 * min(max(place, 0) / (len(line) - 1), 1):.2f}"

    def down(chance: float) -> str:
        return f"{100 * (1 - chance):.1f}"

    def step_of(point: TurningPoint) -> int:
        """The one with the choice that is advised against, if there is one."""
        steps = [place for place, frame in enumerate(frames) if frame.turn == point.turn]
        wanted = (point.side, point.advice.played if point.advice else "")
        for place in steps:
            if wanted in ((c.decision.side, c.decision.action) for c in frames[place].choices):
                return place
        return steps[0] if steps else len(frames) - 1

    marks = [
        Mark(
            point,
            step_of(point),
            across(point.turn - 0.5),
            down((point.before + point.after) / 2),
            wording.swing(point, names),
            wording.reason(point, names),
        )
        for point in found.turning_points
    ]
    turn, is_over = frames[step].turn, step == len(frames) - 1
    return Graph(
        " ".join(f"{across(place)},{down(chance)}" for place, chance in enumerate(line)),
        marks,
        across(len(line) if is_over else turn - 1),
        found.chances[turn - 1] if 0 < turn <= len(found.chances) and not is_over else None,
    )
