"""Turns the rules that a user asked for into ones that can be played."""

from contextlib import aclosing
from dataclasses import dataclass, replace

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.battle.rules.formats import find_format
from pokeladder.battle.rules.rules import DEFAULT_FORMAT, Rules
from pokeladder.battle.rules.talk import DEFAULT_MESSAGE_CAP
from pokeladder.battle.rules.teams import Team, TeamFile, Tell, load_pool, pool_digest
from pokeladder.battle.showdown.simulator import Simulator


@dataclass(frozen=True, slots=True)
class Setup:
    rules: Rules
    # Empty if the format generates its teams.
    pool: list[Team]


async def prepare(
    simulator: Simulator, wanted: Rules, team_files: list[TeamFile], tell: Tell | None = None
) -> Setup:
    format_ = await find_format(simulator, wanted.format)
    if wanted.open_sheets and not format_.has_preview:
        raise UserError(f"{format_.id} has no team preview, so it cannot have open team sheets.")
    if format_.generated and not await simulator.lookup("starts", format_.id):
        raise UserError(
            f"{format_.id} cannot be played: it does not start from teams that were dealt "
            f"beforehand. Try {DEFAULT_FORMAT}."
        )
    if wanted.own_teams and format_.generated:
        raise UserError(f"{format_.id} generates its teams, so entrants cannot bring their own.")
    pool = await load_pool(simulator, format_, team_files, tell)
    open_sheets = wanted.open_sheets or format_.forces_open_sheets
    rules = replace(wanted, format=format_.id, open_sheets=open_sheets, pool=pool_digest(pool))
    rules = replace(rules, best_of=format_.best_of)
    if rules.is_2v2:
        rules = replace(rules, message_cap=rules.message_cap or DEFAULT_MESSAGE_CAP)
    elif rules.message_cap or rules.hidden_choices:
        raise UserError(f"Only {TWO_AGAINST_TWO} has partners, and so rules for their talk.")
    return Setup(rules, pool)


async def prepare_alone(
    wanted: Rules, team_files: list[TeamFile], tell: Tell | None = None
) -> Setup:
    """For a caller with no other use for a simulator."""
    async with aclosing(await Simulator.start(wanted.engine)) as simulator:
        return await prepare(simulator, wanted, team_files, tell)
