"""Goes through a recorded game again, to see each decision as its player saw it."""

from collections import deque
from collections.abc import AsyncIterator
from dataclasses import dataclass

from battle.asking import Decision
from battle.channels import ALL_SEEING, channel
from battle.deal import SIDES
from battle.errors import UserError
from battle.log import GameLog
from battle.observation import Observation
from battle.simulator import Simulator
from battle.standpoint import Standpoint

OPENING_LINES = 1 + len(SIDES)


@dataclass(frozen=True, slots=True)
class Round:
    """The game as it stood when choices were due. The last round is the end, and has none."""

    turn: int
    # The all-seeing lines since the round before.
    lines: list[str]
    # By side. They can be read only until the next round is taken.
    observations: dict[str, Observation]
    decisions: list[Decision]


async def rounds(simulator: Simulator, log: GameLog) -> AsyncIterator[Round]:
    """`log` is one of ours, or has been verified."""
    dex = await simulator.dex(log.format)
    players = [Standpoint(side, log.game_id, "", log.rules, dex) for side in SIDES]
    left = {side: deque(d for d in log.decisions if d.side == side) for side in SIDES}
    unplayed, lines = deque(log.input_log[OPENING_LINES:]), log.input_log[:OPENING_LINES]
    choices: dict[str, Decision] = {}
    with simulator.table() as table:
        while True:
            update = await simulator.write(table, lines)
            for player in players:
                choice = choices.get(player.side)
                if choice and bool(choice.refused) != (player.side in update.refusals):
                    raise _misfit(log)
                player.see(update, choice.action if choice else None)
            asked = [player for player in players if player.actions and left[player.side]]
            choices = {p.side: left[p.side].popleft() for p in asked if not update.ended}
            for player in asked:
                player.decisions += 1
                if player.side in choices and not _fits(choices[player.side], player, update.turn):
                    raise _misfit(log)
            observations = {player.side: player.observe(update.turn) for player in players}
            yield Round(
                update.turn, channel(update.log, ALL_SEEING), observations, [*choices.values()]
            )
            if update.ended:
                return
            accepted = [choice for choice in choices.values() if not choice.refused]
            if not unplayed:
                raise _misfit(log)
            if unplayed[0].startswith(">force") and len(accepted) == len(choices):
                # The round in which someone forfeits is decided but not played.
                choices, lines = {}, [unplayed.popleft()]
            else:
                lines = [f">{side} {choice.action}" for side, choice in choices.items()]
                if not lines or any(
                    unplayed.popleft() not in lines for _ in accepted[: len(unplayed)]
                ):
                    raise _misfit(log)


async def misrecorded(simulator: Simulator, log: GameLog) -> str | None:
    """Holds each decision's turn, source and refusal against the game."""
    try:
        count = sum([len(now.decisions) async for now in rounds(simulator, log)])
    except UserError as error:
        return str(error)
    return None if count == len(log.decisions) else str(_misfit(log))


def _fits(decision: Decision, player: Standpoint, turn: int) -> bool:
    ids = [action.id for action in player.actions]
    forced = decision.source == "forced"
    return decision.turn == turn and decision.action in ids and forced == (len(ids) == 1)


def _misfit(log: GameLog) -> UserError:
    return UserError(f"the decisions of {log.game_id} do not fit its game")
