"""Teams that entrants bring: given beforehand by an owner, or chosen as a match begins."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.rules.deal import derive, draw
from pokeladder.battle.rules.formats import find_format
from pokeladder.battle.rules.pastes import split_teams
from pokeladder.battle.rules.teams import (
    TeamFile,
    Verdict,
    judge_paste,
    judge_teams,
    list_problems,
)
from pokeladder.battle.showdown.dex import Dex, to_id
from pokeladder.battle.showdown.simulator import Simulator

MOST_TEAMS = 32
# Strangers send these, and reading a line takes time that grows faster than its length.
LONGEST_TEAM = 8000
LONGEST_TEAMS_BYTES = 128 * 1024
MOST_REASONS = 5
LONGEST_FAULT = 1000
NOT_USED = "Teams are dealt here, so the team that it sent is not used."
PACKED_SET = re.compile(r"([^|]*)\|([^|]*)\|(?:[^|]*\|){9}[^\]]*\]?")


class IllegalTeams(UserError):
    def __init__(self, format_id: str, verdicts: list[Verdict]) -> None:
        super().__init__(list_problems(format_id, verdicts))
        self.format, self.verdicts = format_id, verdicts


@dataclass(frozen=True, slots=True)
class Brought:
    """One entrant's team for one match."""

    # None if it is to draw from the pool.
    packed: str | None = None
    # What was wrong with the team that it chose. For its owner alone.
    fault: str = ""


async def judge_given(simulator: Simulator, format_id: str, files: list[TeamFile]) -> list[Verdict]:
    """An owner's teams, which are taken whole or not at all."""
    if sum(len(file.content) for file in files) > LONGEST_TEAMS_BYTES:
        raise UserError(f"An entrant's teams are at most {LONGEST_TEAMS_BYTES // 1024} KB in all.")
    for file in files:
        if any(len(line) > LONGEST_TEAM for line in file.content.splitlines()):
            raise UserError(f"{file.name} has a line of over {LONGEST_TEAM:,} characters.")
    format_ = await find_format(simulator, format_id)
    verdicts = [*map(_if_short, await judge_teams(simulator, format_, files, MOST_TEAMS))]
    if any(verdict.problems for verdict in verdicts):
        raise IllegalTeams(format_id, verdicts)
    return verdicts


async def judge_one(simulator: Simulator, format_id: str, text: str) -> Verdict:
    """Any text from an agent, a model or a log gets a verdict, and never raises."""
    if len(text) > LONGEST_TEAM:
        return Verdict("", "", [], [f"It is over {LONGEST_TEAM:,} characters."])
    pastes = split_teams(text)
    if len(pastes) != 1:
        return Verdict("", "", [], [f"It holds {len(pastes)} teams, and must hold one."])
    verdict = await judge_paste(simulator, format_id, "", "", pastes[0])
    if verdict.problems:
        await simulator.require_unharmed()
    return _if_short(verdict)


def _if_short(verdict: Verdict) -> Verdict:
    """A Poké Ball may have any name, and `verify` must be able to read what was played."""
    if len(verdict.packed) <= LONGEST_TEAM:
        return verdict
    return replace(
        verdict, packed="", problems=[f"Packed, it is over {LONGEST_TEAM:,} characters."]
    )


async def bring(
    simulator: Simulator, format_id: str, chosen: str | None, given: Sequence[str], secret: str
) -> Brought:
    """The agent's choice if that is legal, and otherwise as if it had made none."""
    usual = sorted(given)[draw(derive(secret, "own team"), len(given))] if given else None
    if chosen is None:
        return Brought(usual)
    verdict = await judge_one(simulator, format_id, chosen)
    if not verdict.problems:
        return Brought(verdict.packed)
    instead = "one of those that its owner gave" if usual else "one from the pool"
    reasons = " ".join(verdict.problems[:MOST_REASONS])
    fault = f"The team that it chose is illegal in {format_id}, so it gets {instead}. {reasons}"
    return Brought(usual, fault)


def species_of(packed: str, dex: Dex) -> list[str]:
    stated = (species or name for name, species in PACKED_SET.findall(packed))
    return [found.name if (found := dex.species.get(to_id(one))) else one for one in stated]
