"""The teams that an owner gives an agent, which are part of its version on that ladder."""

from collections.abc import Mapping

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.rules.teams import Verdict
from pokeladder.bots.remote.protocol import clean_text, marked_version
from pokeladder.ladder.agents.entering import require_unlocked
from pokeladder.ladder.models import LONGEST_NAME, Agent, Ladder, Roster

# Legal teams, by ladder. An empty list takes away those that it had there.
GivenTeams = Mapping[Ladder, list[Verdict]]


def version_with(version: str, roster: Roster | None) -> str:
    return marked_version(version, str(roster)) if roster else version


def current_rosters(agent: Agent) -> dict[int, Roster]:
    """By ladder."""
    return {roster.ladder_id: roster for roster in agent.rosters.filter(is_current=True)}


def set_teams(agent: Agent, given: GivenTeams) -> bool:
    """Whether anything changed. Teams that it has had before get their old number back."""
    before = current_rosters(agent)
    for ladder, verdicts in given.items():
        if verdicts and not agent.ladders.filter(pk=ladder.pk).exists():
            raise UserError(f"It has teams for {ladder.slug}, but is not entered there.")
        if sorted(v.packed for v in verdicts) != getattr(before.get(ladder.pk), "packed", []):
            require_unlocked(ladder)
        rosters = agent.rosters.filter(ladder=ladder)
        rosters.update(is_current=False)
        if verdicts:
            packed, earlier = sorted(verdict.packed for verdict in verdicts), list(rosters)
            new = Roster(agent=agent, ladder=ladder, number=len(earlier) + 1)
            roster = next((roster for roster in earlier if roster.packed == packed), new)
            roster.teams = [
                {"name": clean_text(verdict.name, LONGEST_NAME), "packed": verdict.packed}
                for verdict in verdicts
            ]
            roster.is_current = True
            roster.save()
    return current_rosters(agent) != before
