"""The library's entries on species, moves, items and abilities, from the simulator's data."""

from battle.dex import Dex, MoveData, SpeciesData, to_id
from battle.narration import PLAIN_NAMES
from battle.state import Move, Pokemon


def species_entry(species: SpeciesData, dex: Dex) -> str:
    attacks = [name for name in dex.damage_taken if name != "Stellar"]
    times = {attack: dex.effectiveness(attack, species.types) for attack in attacks}
    taken = {
        "weak to": [f"{a} (4 times)" if n > 2 else a for a, n in times.items() if n > 1],
        "immune to": [attack for attack, n in times.items() if not n],
    }
    stats = (f"{PLAIN_NAMES.get(stat, 'HP')} {n}" for stat, n in species.base_stats.items())
    facts = [f"base {', '.join(stats)}"]
    facts += [f"{how} {', '.join(types)}" for how, types in taken.items() if types]
    return f"{species.name}: {'; '.join(facts)}; has {' or '.join(species.abilities)}."


def move_entry(move: MoveData) -> str:
    power = f", power {move.power}" if move.power else ""
    return f"{move.name}: {move.type}, {move.category.lower()}{power}. {move.description}"


def ability_entry(name: str, dex: Dex) -> str:
    ability = dex.abilities.get(to_id(name))
    return f"{name}: {ability.description if ability else 'No effect.'}"


def item_entry(name: str, dex: Dex) -> str:
    item = dex.items.get(to_id(name))
    return f"{item.name}: {item.description}" if item else ""


def matchup_entry(moves: list[Move], target: Pokemon, whose: str, dex: Dex) -> str:
    """Empty if every attack does its usual damage."""
    attacks = [move for move in moves if move.category != "Status" and not move.type_varies]
    times = {move.name: dex.effectiveness(move.type, target.types) for move in attacks}
    notable = "; ".join(
        f"{name} {f'does {factor:g} times the damage' if factor else 'does nothing'}"
        for name, factor in times.items()
        if factor != 1
    )
    against = f"{whose} {target.species} ({'/'.join(target.types)})"
    return notable and f"By type alone, against {against}: {notable}."
