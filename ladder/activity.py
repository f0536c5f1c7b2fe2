"""Says in plain words what an entrant is doing, or why it is not playing."""

from dataclasses import dataclass
from typing import Literal

from django.db.models import Q

from ladder.agents import NEW_VERSIONS_A_DAY
from ladder.models import Agent, Entrant, Match
from ladder.schedule import scheduled_opponents


@dataclass(frozen=True, slots=True)
class Activity:
    tone: Literal["busy", "good", "bad", "quiet"]
    label: str
    detail: str


AGENT_ACTIVITIES: dict[str, Activity] = {
    Agent.Status.CHECKING: Activity("busy", "Checking", "It is being tried on sample decisions."),
    Agent.Status.FAILED_CHECK: Activity(
        "bad", "Check failed", "It plays no new matches until it passes a check."
    ),
    Agent.Status.READY: Activity("good", "Checked", "It answered the sample decisions."),
    Agent.Status.UNREACHABLE: Activity(
        "bad",
        "Unreachable",
        "Its games are waiting, and resume by themselves when it answers hello. "
        "A match that has begun is forfeited after waiting 24 hours.",
    ),
    Agent.Status.TOO_MANY_VERSIONS: Activity(
        "bad",
        "Too many versions",
        f"It has already entered {NEW_VERSIONS_A_DAY} versions in 24 hours. "
        "Its newest starts playing by itself when that is no longer so.",
    ),
}


def entrant_activity(entrant: Entrant) -> Activity:
    if entrant.superseded:
        return Activity("quiet", "Superseded", "The agent now runs another version.")
    if entrant.paused:
        return Activity(
            "bad", "Paused", "It forfeited two games in a row. Its owner can resume it."
        )
    if entrant.agent.status != Agent.Status.READY:
        return AGENT_ACTIVITIES[entrant.agent.status]
    if left := scheduled_opponents(entrant).total():
        return Activity("busy", "Playing", f"{left} scheduled match{'es' * (left > 1)} to go.")
    involved = Q(first=entrant) | Q(second=entrant)
    if void := Match.objects.filter(involved, state=Match.State.VOID).count():
        detail = f"Through our failure, {void} of its matches went void and unrated."
        return Activity("bad", "Incomplete", f"{detail} The operator can queue them again.")
    return Activity("good", "Rated", "It has played all of its scheduled matches.")
