"""Puts one position to an agent as an ordinary decision, outside any game."""

from dataclasses import replace

from pokeladder.battle.base.seats import SIDES
from pokeladder.battle.play.agent import Ending, Player
from pokeladder.battle.play.asking import Outcome, ask_builtin, ask_repeatable
from pokeladder.battle.play.game import opening_lines
from pokeladder.battle.play.journal import Journal
from pokeladder.battle.rules.deal import derive
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.battle.situations.suite import SUITE_ENGINE, Sheets, Situation
from pokeladder.battle.view.observation import Observation
from pokeladder.battle.view.player_view import PlayerView


async def observe(
    simulator: Simulator, situation: Situation, sheets: Sheets
) -> dict[str, Observation]:
    """By side. Its history is played again, so each sees just what it would have in the game."""
    rules = Rules(situation.format, SUITE_ENGINE, open_sheets=sheets == "shown")
    opening = await opening_lines(simulator, rules, situation.seed, situation.teams)
    turns = [[f">p1 {first}", f">p2 {second}"] for first, second in situation.history]
    # Its own id would give the answer away.
    secret, dex = derive("situation", situation.id, sheets), await simulator.dex(rules.format)
    players = [PlayerView(side, f"situation-{secret[:16]}", secret, rules, dex) for side in SIDES]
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
