"""All that the rollouts are told: one player's log and request, summed up as JSON."""

from dataclasses import asdict
from typing import Any

from pokeladder.battle.base.seats import SIDES
from pokeladder.battle.rollouts.clues import Detective
from pokeladder.battle.rollouts.counters import Counters, Onset, Stay
from pokeladder.battle.showdown.actions import Request, phase_of
from pokeladder.battle.showdown.dex import Dex, to_id
from pokeladder.battle.view.history import Event, Sighting, Stint
from pokeladder.battle.view.state import Condition
from pokeladder.battle.view.tracker import PARTIAL_TRAP, Tracker

Json = dict[str, Any]


class _Reader(Tracker):
    """Of its own, so that nothing here can reach an observation's `state`."""

    def __init__(self, dex: Dex) -> None:
        super().__init__(dex)
        self.counters = Counters(self)
        self.detective = Detective(self, self.counters)

    def follow(self, event: Event) -> None:
        super().follow(event)
        self.counters.follow(event)
        self.detective.follow(event)


def describe_view(dex: Dex, format_id: str, log: list[str], request: Request) -> Json:
    reader = _Reader(dex)
    reader.catch_up(log)
    return {
        "format": format_id,
        "request": request,
        "phase": phase_of(request),
        "turn": reader.turn,
        "upkeeps": reader.counters.upkeeps,
        "turn_is_over": reader.counters.turn_is_over,
        "last_move": reader.counters.move,
        "weather": reader.weather and _condition(reader, reader.weather, "weather"),
        "terrain": reader.terrain and _condition(reader, reader.terrain),
        "field": [_condition(reader, condition) for condition in reader.field.values()],
        "sides": [_side(reader, side) for side in SIDES],
    }


def _onset(onset: Onset | None) -> Json:
    return {name: getattr(onset, name) for name in Onset.__slots__} if onset else {}


def _condition(reader: _Reader, condition: Condition, key: str = "", side: str = "") -> Json:
    name = to_id(condition.name)
    onset = reader.counters.onsets.get(key or side + name)
    return {"id": name, "layers": condition.layers, **_onset(onset)}


def _side(reader: _Reader, side: str) -> Json:
    history, counters = reader.sides[side], reader.counters
    team = list(history.team)
    stints = sorted(history.stints.items())
    # The second of two twins, one of them an Illusion, is not on the tracker's team.
    team += [s.pokemon for _, s in stints if not any(s.pokemon is known for known in team)]
    return {
        "size": history.team_size,
        "fainted": history.fainted,
        "faints": counters.faints[side],
        "last_faint_turn": counters.last_faint_turn.get(side),
        "gimmicks_used": history.gimmicks_used,
        "conditions": [_condition(reader, c, side=side) for c in history.conditions.values()],
        "team": [_pokemon(reader, side, pokemon) for pokemon in team],
        "active": [
            _stint(stint, counters.stays[side + position])
            | {"index": next(i for i, known in enumerate(team) if known is stint.pokemon)}
            | {"delayed": {k: _onset(v) for k, v in counters.delayed[side + position].items()}}
            for position, stint in stints
        ],
    }


def _pokemon(reader: _Reader, side: str, seen: Sighting) -> Json:
    who = f"{side}: {seen.name}"
    wear, clues = reader.counters.wear[who], reader.detective.clues[who]
    is_own_item = clues.handed_at is None
    return asdict(seen) | {
        "first_item": clues.item or (seen.item if is_own_item else None),
        "first_ability": clues.ability or seen.ability,
        "not_items": sorted(clues.not_items),
        "gender": wear.gender,
        "pp_spent": dict(wear.pp_spent),
        "status_onset": _onset(wear.status),
        "times_attacked": wear.times_attacked,
        "last_item": wear.last_item,
        "ate_berry": wear.ate_berry,
    }


def _stint(stint: Stint, stay: Stay) -> Json:
    counted = {name: getattr(stay, name) for name in Stay.__slots__}
    return counted | {
        "onsets": {name: _onset(onset) for name, onset in stay.onsets.items()},
        "volatiles": ["bound" if v == PARTIAL_TRAP else to_id(v) for v in stint.volatiles],
        "entered_turn": stint.entered_turn,
        "boosts": stint.boosts,
        "forme": stint.forme,
        "types": stint.types,
        "added_type": stint.added_type,
        "ability": stint.ability,
        "last_move": stint.last_move,
    }
