"""The library's entries on species, moves, items and abilities, from the simulator's data."""

from pokeladder.battle.showdown.dex import Dex, MoveData, to_id
from pokeladder.battle.view.narration import PLAIN_NAMES
from pokeladder.battle.view.state import Move, Pokemon

FIRST_GENERATIONS = {"Dark": 2, "Steel": 2, "Fairy": 6}
# The type chart does not decide their damage.
OFF_THE_CHART = ("freezedry", "flyingpress", "thousandarrows")


def species_entry(pokemon: Pokemon, dex: Dex, generation: int) -> str:
    """With the types that it has now."""
    attacks = [name for name in dex.damage_taken if FIRST_GENERATIONS.get(name, 1) <= generation]
    times = {attack: dex.effectiveness(attack, pokemon.types) for attack in attacks}
    taken = {
        "weak by type to": [f"{a} (4 times)" if n > 2 else a for a, n in times.items() if n > 1],
        "immune by type to": [attack for attack, n in times.items() if not n],
    }
    stats = (f"{PLAIN_NAMES.get(stat, 'HP')} {n}" for stat, n in pokemon.base_stats.items())
    facts = [f"base {', '.join(stats)}"]
    facts += [f"{how} {', '.join(types)}" for how, types in taken.items() if types]
    if abilities := possible_abilities(pokemon, dex, generation):
        facts.append(f"has {' or '.join(abilities)}")
    return f"{pokemon.species}: {'; '.join(facts)}."


def possible_abilities(pokemon: Pokemon, dex: Dex, generation: int) -> tuple[str, ...]:
    if generation < 3:
        return ()
    species = dex.species.get(to_id(pokemon.species))
    return (pokemon.ability,) if pokemon.ability else species.abilities if species else ()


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
    if dex.generation == 1:
        # It lists a power of 1 for moves such as Night Shade, which ignore types altogether.
        attacks = [move for move in attacks if move.power > 1]
    times = {}
    for move in (move for move in attacks if move.id not in OFF_THE_CHART):
        factor = dex.effectiveness(move.type, target.types)
        # With no power, its damage is fixed or is worked out otherwise. An immunity still holds.
        if not factor or move.power or dex.moves[move.id].power_varies:
            times[move.name] = factor
    notable = "; ".join(
        f"{name} {f'does {factor:g} times the damage' if factor else 'does nothing'}"
        for name, factor in times.items()
        if factor != 1
    )
    against = f"{whose} {target.species} ({'/'.join(target.types)})"
    return notable and f"By type alone, against {against}: {notable}."
