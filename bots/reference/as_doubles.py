"""Shows a 2v2 position to the reference bots as the doubles position that it nearly is."""

from dataclasses import replace

from pokeladder.battle.base.seats import first_position
from pokeladder.battle.showdown.actions import Action, Part
from pokeladder.battle.view.observation import Observation
from pokeladder.battle.view.state import Pokemon, Seat

# Added to the slots of the seat that stands second, so that no two of a team share one.
SECOND_SEAT = 3


def as_doubles(observation: Observation, heeds_partner: bool = False) -> Observation:
    """Its actions keep their ids. The partner idles, unless its move is known and heeded."""
    talk = observation.talk
    if talk is None:
        return observation
    state = observation.state
    known = talk.partner_choice if heeds_partner and observation.phase == "move" else None
    is_second = first_position(observation.side)

    def widened(action: Action) -> Action:
        parts = action.parts
        if len(parts) == 1:
            parts = (*parts, known.parts[0] if known else Part("pass"))[:: -1 if is_second else 1]
        first, second = parts
        if second.kind == "switch" and second.slot:
            second = replace(second, slot=second.slot + SECOND_SEAT)
        return replace(action, parts=(first, second))

    ours = sorted(state.seats[:2], key=lambda seat: seat.side)
    view = replace(observation, actions=[widened(a) for a in observation.actions], talk=None)
    vars(view)["state"] = replace(state, seats=(_merged(*ours), _merged(*state.seats[2:])))
    return view


def _merged(first: Seat, second: Seat) -> Seat:
    def moved(team: tuple[Pokemon, ...]) -> tuple[Pokemon, ...]:
        return tuple(replace(p, slot=p.slot and p.slot + SECOND_SEAT) for p in team)

    return replace(
        first,
        active=first.active + moved(second.active),
        bench=first.bench + moved(second.bench),
        team_size=first.team_size + second.team_size,
        remaining=first.remaining + second.remaining,
    )
