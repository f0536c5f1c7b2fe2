"""Goes through a recorded game again, to see each decision as its player saw it."""

from collections import deque
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, replace
from itertools import count

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.seats import partner_of, team_of
from pokeladder.battle.play.asking import Decision
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.play.partners import has_a_say, observe_both, settled_choice, view
from pokeladder.battle.rules.sets import SetRecord, SetScore
from pokeladder.battle.rules.talk import Message
from pokeladder.battle.showdown.channels import ALL_SEEING, channel
from pokeladder.battle.showdown.simulator import Simulator, Update
from pokeladder.battle.view.observation import Observation
from pokeladder.battle.view.player_view import PlayerView

# Is given each round's input lines, and what the simulator made of them.
OnWrite = Callable[[list[str], Update], None]


@dataclass(frozen=True, slots=True)
class Round:
    """The game as it stood when choices were due. The last round is the end, and has none."""

    turn: int
    # The all-seeing lines since the round before.
    lines: list[str]
    # By side. They can be read only until the next round is taken.
    observations: dict[str, Observation]
    decisions: list[Decision]
    said: list[Message]

    def said_with(self, decision: Decision) -> str | None:
        """The message that came in the same answer as this choice."""
        talk = self.observations[decision.side].talk
        heard = sum(message.round == talk.round for message in talk.messages) if talk else 0
        team = [m for m in self.said if team_of(m.side) == team_of(decision.side)]
        return next((m.text for m in team[heard:] if m.side == decision.side), None)

    def whole_action(self, decision: Decision) -> str:
        """As its agent answered: with the partner's half, if it chose for both."""
        seats = [decision.side, *[partner_of(decision.side)] * (decision.half == 1)]
        return ", ".join(d.action for d in self.decisions if d.side in seats)


async def rounds(
    simulator: Simulator, log: GameLog, on_write: OnWrite = lambda lines, update: None
) -> AsyncIterator[Round]:
    """`log` is one of ours, or its input log has been checked."""
    dex = await simulator.dex(log.format)
    players = [
        PlayerView(side, log.game_id, "", log.rules, dex, _score_before(log, side))
        for side in log.rules.seats
    ]
    left = {side: deque(d for d in log.decisions if d.side == side) for side in log.rules.seats}
    opening = 1 + len(players)
    unplayed, lines = deque(log.input_log[opening:]), log.input_log[:opening]
    choices: dict[str, Decision] = {}
    with simulator.table() as table:
        for round_ in count():
            update = await simulator.write(table, lines)
            on_write(lines, update)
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
            observations = {
                p.side: _observed(log, players, p, update.turn, round_, choices) for p in players
            }
            said = [message for message in log.talk if message.round == round_]
            if any(message.turn != update.turn or update.ended for message in said):
                raise _misfit(log)
            lines = channel(update.log, ALL_SEEING)
            yield Round(update.turn, lines, observations, [*choices.values()], said)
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


def _score_before(log: GameLog, side: str) -> SetScore | None:
    if not (log.set and log.rules.best_of):
        return None
    before = SetRecord(log.set.id, log.set.winners[:-1])
    return before.score(side, log.rules.best_of, len(log.set.winners))


def _observed(
    log: GameLog,
    players: list[PlayerView],
    player: PlayerView,
    turn: int,
    round_: int,
    choices: dict[str, Decision],
) -> Observation:
    """In 2v2, as it stood when that seat made its choice."""
    if not log.rules.is_2v2:
        return player.observe(turn)
    team, own = team_of(player.side), choices.get(player.side)
    partner = next(other for other in players if other.side == partner_of(player.side))
    if own and own.half == 1:
        return observe_both(player, partner, turn, round_)
    messages = [m for m in log.talk if team_of(m.side) == team and m.round <= round_]
    choice = settled_choice(partner)
    if own and own.after_partner and (made := choices.get(partner.side)):
        choice = next(action for action in partner.actions if action.id == made.action)
    heard = messages[: own.heard if own else None]
    talk = view(log.modes[team], log.rules, partner, round_, heard, choice)
    said = [message for message in heard if message.round == round_]
    can_say = len(partner.actions) > 1 and has_a_say(talk.mode, log.rules, player, said)
    return player.observe(turn, replace(talk, can_say=can_say))


async def misrecorded(
    simulator: Simulator, log: GameLog, on_write: OnWrite = lambda lines, update: None
) -> str | None:
    """Holds each decision's turn, source and refusal against the game."""
    try:
        game = rounds(simulator, log, on_write)
        found = sum([len(now.decisions) + len(now.said) async for now in game])
    except UserError as error:
        return str(error)
    return None if found == len(log.decisions) + len(log.talk) else str(_misfit(log))


def _fits(decision: Decision, player: PlayerView, turn: int) -> bool:
    ids = [action.id for action in player.actions]
    forced = decision.source == "forced"
    return decision.turn == turn and decision.action in ids and forced == (len(ids) == 1)


def _misfit(log: GameLog) -> UserError:
    return UserError(f"the decisions of {log.game_id} do not fit its game")
