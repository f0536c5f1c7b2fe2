"""An owner's agents at a glance: whether each plays, how strong it is, and what it has spent."""

from dataclasses import dataclass
from functools import cache

from django.contrib.auth.models import User

from pokeladder.ladder.models import Agent, Entrant, Ladder
from pokeladder.ladder.reports.activity import Activity, agent_activity, entrant_activity
from pokeladder.ladder.scheduling.budget import spent
from pokeladder.ladder.scheduling.progress import Due, Progress, matches_due, progress


@dataclass(frozen=True, slots=True)
class Overview:
    agent: Agent
    # One for each of its ladders. It has no entrant there until it has passed its check.
    places: list[tuple[Ladder, Entrant | None, Activity]]
    spent: float
    problem: str


def overview(owner: User) -> list[Overview]:
    @cache
    def schedule(ladder: Ladder) -> tuple[dict[int, Progress], list[Due]]:
        entrants = progress(ladder)
        return entrants, matches_due(ladder, entrants)

    def place(agent: Agent, ladder: Ladder) -> tuple[Ladder, Entrant | None, Activity]:
        entrants, due = schedule(ladder)
        for one in entrants.values():
            if one.entrant.agent_id == agent.pk and not one.entrant.superseded:
                return ladder, one.entrant, entrant_activity(one, due)
        return ladder, None, agent_activity(agent)

    def row(agent: Agent) -> Overview:
        failed = [
            finding["message"] for finding in agent.findings if finding["verdict"] == "failed"
        ]
        problem = agent.problem or " ".join(failed) * (agent.status == Agent.Status.FAILED_CHECK)
        places = [place(agent, ladder) for ladder in agent.ladders.all()]
        return Overview(agent, places, spent(agent), problem)

    agents = Agent.objects.owned_by(owner.pk).prefetch_related("ladders")
    return list(map(row, agents.order_by("name_key")))
