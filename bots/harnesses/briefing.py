"""A brief of our own team, and a record of what the foe has done since the game began."""

from collections import Counter, defaultdict

from pokeladder.battle.base.seats import team_of
from pokeladder.battle.showdown.dex import Dex
from pokeladder.battle.view.history import parse_event
from pokeladder.battle.view.observation import Observation
from pokeladder.battle.view.state import Pokemon

MOST_ORDERS = 4
SPEED_CONTROL = ("tailwind", "trickroom", "icywind", "electroweb", "thunderwave", "stickyweb")


def brief(observation: Observation) -> list[str]:
    own = observation.state.own
    standing = [pokemon for pokemon in own.active + own.bench if not pokemon.fainted]
    by_speed = sorted(standing, key=lambda pokemon: -(pokemon.stats or {}).get("spe", 0))
    return [_role(pokemon, observation.dex) for pokemon in by_speed] + _record(observation)


def _role(pokemon: Pokemon, dex: Dex) -> str:
    moves = [dex.moves[move.id] for move in pokemon.moves]
    attacks = [move for move in pokemon.moves if move.category != "Status"]
    tools = {
        "priority": [move.name for move in attacks if move.priority > 0],
        "protection": [move.name for move in moves if move.protects],
        "speed control": [move.name for move in moves if move.id in SPEED_CONTROL],
        "healing": [move.name for move in moves if move.heal],
    }
    facts = [f"Speed {pokemon.stats['spe']}"] if pokemon.stats else []
    if attacks:
        facts.append(f"attacks with {', '.join(dict.fromkeys(move.type for move in attacks))}")
    facts += [f"{tool} from {', '.join(names)}" for tool, names in tools.items() if names]
    return f"Your {pokemon.species}: {'; '.join(facts)}."


def _record(observation: Observation) -> list[str]:
    """Facts from the log alone. No guess belongs here."""
    used = defaultdict[str, Counter[str]](Counter)
    orders: dict[frozenset[str], str] = {}
    turn, moved = "0", list[tuple[str, bool, int]]()
    for event in map(parse_event, observation.log):
        if event.kind == "turn":
            turn, moved = event.args[0], []
        elif event.kind == "move" and "from" not in event.tags:
            is_foe = team_of(event.args[0][:2]) != team_of(observation.side)
            name, move = event.args[0].partition(": ")[2], observation.dex.move(event.args[1])
            who = f"the foe's {name}" if is_foe else f"your {name}"
            priority = move.priority if move else 0
            if is_foe:
                used[name][event.args[1]] += 1
            for earlier, was_foe, its_priority in moved:
                if was_foe != is_foe and its_priority == priority:
                    orders.pop(pair := frozenset((earlier, who)), None)
                    orders[pair] = f"In turn {turn}, {earlier} moved before {who}."
            moved.append((who, is_foe, priority))
    lines = [
        f"The foe's {name} has used: {', '.join(f'{move} ({n})' for move, n in moves.items())}."
        for name, moves in used.items()
    ]
    return lines + list(orders.values())[-MOST_ORDERS:]
