"""What an inbound agent is told of its own standing, for its owner to read."""

from collections import defaultdict
from dataclasses import dataclass

from pokeladder.ladder.models import Entrant, Ladder
from pokeladder.ladder.reports.activity import entrant_activity
from pokeladder.ladder.scheduling.progress import Due, Progress, matches_due, progress

# A bulletin is made again when one of these changes.
WATCHED = (
    *("wins", "losses", "draws", "rating", "last_fault", "paused", "retired", "excluded"),
    "operator_pause",
    *("agent__game_cap", "agent__dollar_cap", "ladder__game_cap", "ladder__target_margin"),
)


@dataclass(frozen=True, slots=True)
class Bulletin:
    standing: str
    # Set if it will be given no match, however long it waits.
    why_idle: str
    fault: str

    def __str__(self) -> str:
        return f"{self.standing} {self.why_idle}".strip()


class Bulletins:
    def __init__(self) -> None:
        self._made: dict[int, tuple[object, Bulletin]] = {}

    def read(self, agents: list[int]) -> dict[int, list[Bulletin]]:
        entrants = Entrant.objects.filter(agent__in=agents, superseded=False).order_by("pk")
        rows = list(entrants.values_list("pk", "agent", "ladder", *WATCHED))
        made = {row[0]: old for row in rows if (old := self._made.get(row[0])) and old[0] == row}
        for ladder in Ladder.objects.filter(pk__in={r[2] for r in rows if r[0] not in made}):
            found = progress(ladder)
            due = matches_due(ladder, found)
            made |= {
                row[0]: (row, _bulletin(found[row[0]], due)) for row in rows if row[0] in found
            }
        self._made, by_agent = made, defaultdict[int, list[Bulletin]](list)
        for row in rows:
            by_agent[row[1]].append(made[row[0]][1])
        return by_agent


def _bulletin(progress: Progress, due: list[Due]) -> Bulletin:
    entrant = progress.entrant
    rating = "no rating"
    if entrant.rating is not None:
        rating = f"a rating of {entrant.rating:.0f} ± {progress.margin:.0f}"
    is_idle = progress.stopped or entrant.paused_by or entrant.retired or entrant.excluded
    return Bulletin(
        f"{entrant} has {rating} after {entrant.games} {entrant.ladder.unit}s "
        f"on {entrant.ladder.slug}.",
        entrant_activity(progress, due).detail if is_idle else "",
        entrant.last_fault,
    )
