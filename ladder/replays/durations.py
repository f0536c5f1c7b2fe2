"""How long the weather, the terrain and the other effects on the field have left to run."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

from pokeladder.battle.base.seats import other_team, team_of
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.view.history import effect_name, parse_event
from pokeladder.battle.view.state import Condition, State
from pokeladder.ladder.replays.simulator import with_simulator

# Up to this generation, an ability's weather never ends. The dex does not state that as data.
LAST_WITH_ENDLESS_WEATHER = 5
# By team, or "" for the whole field, and by name: the ends of turns that an effect has seen.
Ages = dict[tuple[str, str], int]


@dataclass(frozen=True, slots=True)
class Lasting(Condition):
    # The present turn included. Two figures while an item may be lengthening it; none if endless.
    turns_left: tuple[int, ...] = ()


def with_turns_left(state: State, rules: Rules, log: Iterable[str]) -> State:
    """`log` is the game up to this position."""
    ages = _ages(log)

    def timed(condition: Condition, team: str = "") -> Lasting:
        age = ages.get((team, condition.name))
        left = [] if age is None else [n - age for n in _durations(rules, condition.name)]
        turns = tuple(n for n in left if n > 0)
        return Lasting(condition.name, condition.since_turn, condition.layers, turns)

    return replace(
        state,
        weather=state.weather and timed(state.weather),
        terrain=state.terrain and timed(state.terrain),
        field=tuple(map(timed, state.field)),
        seats=tuple(
            replace(seat, conditions=tuple(timed(c, team_of(seat.side)) for c in seat.conditions))
            for seat in state.seats
        ),
    )


def _ages(log: Iterable[str]) -> Ages:
    ages, generation = Ages(), 0
    for event in map(parse_event, log):
        match event.kind, event.args:
            case "gen", [number]:
                generation = int(number)
            case "upkeep", _:
                ages = {effect: age + 1 for effect, age in ages.items()}
            case "-weather", [name] if "upkeep" not in event.tags:
                ages["", name] = 0
                by_ability = event.tags.get("from", "").startswith("ability")
                if by_ability and generation <= LAST_WITH_ENDLESS_WEATHER:
                    del ages["", name]
            case "-fieldstart", [name, *_]:
                ages["", effect_name(name)] = 0
            case "-sidestart", [side, name, *_]:
                ages[team_of(side[:2]), effect_name(name)] = 0
            case "-swapsideconditions", _:
                ages = {(team and other_team(team), name): n for (team, name), n in ages.items()}
    return ages


@cache
def _durations(rules: Rules, name: str) -> tuple[int, ...]:
    asked = {"format": rules.format, "name": name}
    return tuple(with_simulator(rules.engine, lambda sim: sim.call("durations", **asked)))
