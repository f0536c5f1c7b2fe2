"""Puts one position to an agent as an ordinary decision, outside any game."""

from dataclasses import replace

from battle.agent import Ending, Player
from battle.asking import Outcome, ask_builtin, ask_repeatable
from battle.deal import derive
from battle.game import opening_lines
from battle.journal import Journal
from battle.observation import Observation
from battle.rules import Rules
from battle.seats import SIDES
from battle.simulator import Simulator
from battle.situations.suite import Sheets, Situation
from battle.standpoint import Standpoint


async def observe(
    simulator: Simulator, situation: Situation, sheets: Sheets
) -> dict[str, Observation]:
    """By side. Its history is played again, so each sees just what it would have in the game."""
    rules = Rules(situation.format, open_sheets=sheets == "shown")
    opening = await opening_lines(simulator, rules, situation.seed, situation.teams)
    turns = [[f">p1 {first}", f">p2 {second}"] for first, second in situation.history]
    # Its own id would give the answer away.
    secret, dex = derive("situation", situation.id, sheets), await simulator.dex(rules.format)
    players = [Standpoint(side, f"situation-{secret[:16]}", secret, rules, dex) for side in SIDES]
    with simulator.table() as table:
        for lines in [opening, *turns]:
            update = await simulator.write(table, lines)
            for player in players:
                player.see(update)
                player.decisions += 1
    return {player.side: player.observe(update.turn) for player in players}


async def pose(
    player: Player, observation: Observation, seconds: float, journal: Journal | None = None
) -> Outcome:
    """With the second asking and the autopilot of a real game."""
    observation = replace(observation, deadline_ms=round(1000 * seconds), bank_ms=None)
    journal = journal or Journal()
    if not player.is_instant:
        return await journal.ask(player, observation)
    outcome = await (ask_builtin if player.builtin else ask_repeatable)(player.agent, observation)
    await journal.record(observation.side, observation.number, outcome)
    return outcome


async def dismiss(player: Player, seen: Observation) -> None:
    """Lets an agent free what it keeps for a game."""
    if player.on_end:
        await player.on_end(
            Ending(
                seen.game_id,
                seen.format,
                seen.side,
                "draw",
                None,
                "unfinished",
                seen.turn,
                seen.log,
            )
        )
