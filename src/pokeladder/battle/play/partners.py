"""How one team comes to its choices: a single seat, or two partners who may talk first."""

from collections.abc import Sequence
from dataclasses import replace

from pokeladder.battle.base.usage import add_usage
from pokeladder.battle.play.agent import AgentFault
from pokeladder.battle.play.asking import Decision, Outcome, on_autopilot
from pokeladder.battle.play.journal import Journal
from pokeladder.battle.play.seated_player import SeatedPlayer
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.talk import Message, Mode, Talk
from pokeladder.battle.showdown.actions import Action, joint_actions
from pokeladder.battle.view.observation import Observation
from pokeladder.battle.view.player_view import PlayerView


class Partners:
    def __init__(self, seats: list[SeatedPlayer], rules: Rules) -> None:
        self.seats = seats
        self.mode = seats[0].player.talk
        self.is_instant = all(seat.player.is_instant for seat in seats)
        self.messages: list[Message] = []
        self._rules = rules
        if self.mode == "solo":
            seats[-1].account = seats[0].account

    @property
    def has_forfeited(self) -> bool:
        return bool(self.seats[0].account.forfeit or self.seats[-1].account.forfeit)

    async def decide(self, turn: int, round_: int, journal: Journal) -> list[Decision]:
        if len(self.seats) == 1:
            seat = self.seats[0]
            decision = await seat.decide(turn, journal) if seat.actions else None
            return [decision] if decision else []
        for seat in self.seats:
            seat.decisions += len(seat.actions) == 1
        forced = [seat.forced(turn) for seat in self.seats if len(seat.actions) == 1]
        asked = [seat for seat in self.seats if len(seat.actions) > 1]
        if self.mode == "solo" and len(asked) == 2:
            return await self._choose_for_both(turn, round_, journal)
        # Who speaks first alternates.
        return forced + await self._confer(asked[:: 1 if turn % 2 else -1], turn, round_, journal)

    async def _confer(
        self, waiting: list[SeatedPlayer], turn: int, round_: int, journal: Journal
    ) -> list[Decision]:
        """They take turns to speak or to choose. A seat's answers share one deadline."""
        may_talk, start = len(waiting) == 2, len(self.messages)
        so_far: dict[str, Decision] = {}
        chosen = {seat.side: settled_choice(seat) for seat in self.seats}
        while waiting:
            seat = waiting.pop(0)
            partner = self.seats[seat is self.seats[0]]
            can_say = may_talk and has_a_say(self.mode, self._rules, seat, self.messages[start:])
            talk = view(
                self.mode, self._rules, partner, round_, self.messages, chosen[partner.side]
            )
            seat.decisions += 1
            observation = seat.observe(turn, replace(talk, can_say=can_say))
            outcome = await _answer_in_time(seat, observation, so_far.get(seat.side), journal)
            if outcome is None:
                return [decision for decision in so_far.values() if decision.action]
            decision = so_far[seat.side] = replace(
                _added(so_far.get(seat.side), outcome.decision),
                heard=len(self.messages),
                after_partner=talk.partner_has_chosen,
            )
            if outcome.say:
                self.messages.append(Message(seat.side, turn, round_, outcome.say))
            if decision.action:
                chosen[seat.side] = next(a for a in seat.actions if a.id == decision.action)
                seat.charged(decision)
            else:
                waiting.append(seat)
        return list(so_far.values())

    async def _choose_for_both(self, turn: int, round_: int, journal: Journal) -> list[Decision]:
        first, second = self.seats
        first.decisions += 1
        outcome = await first.answer(observe_both(first, second, turn, round_), journal)
        if outcome is None:
            return []
        whole = first.charged(outcome.decision)
        own, partners = whole.action.split(", ")
        return [
            replace(whole, action=own, half=1),
            Decision(second.side, turn, partners, whole.source, 0.0, whole.cause, half=2),
        ]


def has_a_say(mode: Mode, rules: Rules, seat: PlayerView, said: list[Message]) -> bool:
    """`said` is what its team has sent in this round."""
    if mode == "one-message":
        return all(message.side != seat.side for message in said)
    return mode == "free" and len(said) < (rules.message_cap or 0)


def settled_choice(seat: PlayerView) -> Action | None:
    """What it will do without being asked in this round."""
    return seat.actions[0] if len(seat.actions) == 1 else seat.chosen


def view(
    mode: Mode,
    rules: Rules,
    partner: PlayerView,
    round_: int,
    messages: Sequence[Message],
    choice: Action | None,
) -> Talk:
    shown = None if rules.hidden_choices and mode != "solo" else choice
    return Talk(mode, partner.side, round_, False, tuple(messages), choice is not None, shown)


def observe_both(first: PlayerView, second: PlayerView, turn: int, round_: int) -> Observation:
    talk = Talk("solo", second.side, round_, False, (), False, None, second.request)
    actions = joint_actions([first.request, second.request], [first.actions, second.actions])
    return replace(first.observe(turn, talk), actions=actions)


async def _answer_in_time(
    seat: SeatedPlayer, observation: Observation, so_far: Decision | None, journal: Journal
) -> Outcome | None:
    if so_far and not seat.player.builtin:
        observation = replace(
            observation, deadline_ms=round(observation.deadline_ms - so_far.charged_ms)
        )
        if observation.deadline_ms < 1:
            late = AgentFault("timeout", "Its talk took all of the deadline.")
            return on_autopilot(observation, late, 0, None)
    return await seat.answer(observation, journal)


def _added(earlier: Decision | None, later: Decision) -> Decision:
    """A seat's talk counts in the time and the usage of its decision."""
    if earlier is None:
        return later
    return replace(
        later,
        latency_ms=round(earlier.latency_ms + later.latency_ms, 2),
        excused_ms=round((earlier.excused_ms or 0) + (later.excused_ms or 0), 2) or None,
        usage=add_usage(earlier.usage, later.usage),
        thought=later.thought or earlier.thought,
    )
