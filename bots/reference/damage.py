"""The approximate damage formula that the reference bots share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from pokeladder.battle.showdown.actions import Part
from pokeladder.battle.showdown.dex import Dex, MoveData, to_id
from pokeladder.battle.view.state import Pokemon
from pokeladder.bots.reference.old_generations import as_it_works

AVERAGE_ROLL = 0.925
STAB = 1.5
SPREAD = 0.75
# About what a Z-Move makes of its move's power.
Z_POWER = 1.8
AVERAGE_BASE_STATS = dict.fromkeys(("hp", "atk", "def", "spa", "spd", "spe"), 90)
# Scores are rounded, so that a tie falls the same way on every version of Python.
PRECISION = 9
# For a move whose power the dex does not list, such as Low Kick.
UNLISTED_POWER = 60
# Two to five hits come 35%, 35%, 15% and 15% of the time.
AVERAGE_OF_TWO_TO_FIVE = 3.1


@dataclass(slots=True)
class Fighter:
    """A Pokémon as the formula needs it. `hp` is a fraction of `stats["hp"]`."""

    level: int
    types: tuple[str, ...]
    original_types: tuple[str, ...]
    stats: dict[str, int]
    boosts: dict[str, int]
    hp: float

    def stat(self, name: str) -> float:
        stage = self.boosts.get(name, 0)
        return self.stats[name] * ((2 + stage) / 2 if stage >= 0 else 2 / (2 - stage))


Target = TypeVar("Target", bound=Fighter)


def fighter(dex: Dex, pokemon: Pokemon) -> Fighter:
    """With its true stats where they are known, and otherwise estimated."""
    stats = estimate_stats(dex, pokemon.base_stats or AVERAGE_BASE_STATS, pokemon.level)
    stats |= pokemon.stats or {}
    stats["hp"] = pokemon.max_hp or stats["hp"]
    hp = pokemon.hp_percent / 100
    return Fighter(pokemon.level, pokemon.types, pokemon.original_types, stats, pokemon.boosts, hp)


def estimate_stats(dex: Dex, base_stats: dict[str, int], level: int) -> dict[str, int]:
    """For 31 IVs, 84 EVs and a neutral nature: what random battles give nearly everything."""
    # In the first two generations every stat can be trained in full, and is.
    training = 30 + 63 if dex.generation <= 2 else 31 + 21
    return {
        stat: (2 * base + training) * level // 100 + (level + 10 if stat == "hp" else 5)
        for stat, base in base_stats.items()
    }


def moves_of(dex: Dex, user: Pokemon) -> list[MoveData]:
    """Each with the type that it has for this user."""
    listed = [(dex.moves[move.id], move.type) for move in user.moves]
    moves = [data if data.type == typed else replace(data, type=typed) for data, typed in listed]
    return [as_it_works(dex, move, user) for move in moves] if dex.is_old else moves


def chosen_move(dex: Dex, user: Pokemon, part: Part) -> MoveData | None:
    known = (move for move in moves_of(dex, user) if move.id == part.move)
    return next(known, None) or dex.move(part.move or "")


def mega_forme(dex: Dex, pokemon: Pokemon) -> Pokemon | None:
    """Our own Pokémon as its Mega Stone would make it, with its stats roughly worked out."""
    item = dex.items.get(to_id(pokemon.item or ""))
    forme = dex.species.get(to_id(item.mega_formes.get(pokemon.species, ""))) if item else None
    if forme is None or pokemon.stats is None:
        return None
    gains = {stat: base - pokemon.base_stats[stat] for stat, base in forme.base_stats.items()}
    stats = {stat: now + gains[stat] * pokemon.level // 50 for stat, now in pokemon.stats.items()}
    return replace(pokemon, types=forme.types, original_types=forme.types, stats=stats)


def accuracy(move: MoveData) -> float:
    return 1.0 if move.accuracy is None else move.accuracy / 100


def damage(dex: Dex, move: MoveData, attacker: Fighter, defender: Fighter) -> float:
    """The share of the defender's full HP that a hit takes on average; it may be over 1."""
    if move.category == "Status":
        return 0.0
    effectiveness = dex.effectiveness(move.type, defender.types)
    if move.fixed_damage and effectiveness:
        points = attacker.level if move.fixed_damage == "level" else move.fixed_damage
        return points / defender.stats["hp"]
    power = move.power or (UNLISTED_POWER if move.power_varies else 0)
    if not power:
        return 0.0
    attack = (defender if move.uses_targets_attack else attacker).stat(move.attack_stat)
    base = (2 * attacker.level / 5 + 2) * power * attack / defender.stat(move.defence_stat) / 50 + 2
    hits = AVERAGE_OF_TWO_TO_FIVE if move.hits == (2, 5) else move.hits[0]
    stab = _stab(move.type, attacker)
    return base * AVERAGE_ROLL * hits * stab * effectiveness / defender.stats["hp"]


def _stab(move_type: str, attacker: Fighter) -> float:
    return STAB if move_type in attacker.types or move_type in attacker.original_types else 1.0


def struck(
    move: MoveData,
    target: int | None,
    position: int,
    ours: Sequence[Target],
    foes: Sequence[Target],
) -> list[tuple[Target, float]]:
    """Whom a move reaches, each with its share of a full hit: negative for the user's partner."""
    standing = [foe for foe in foes if foe.hp > 0]
    if move.target in ("allAdjacent", "allAdjacentFoes"):
        hits = [(foe, 1.0) for foe in standing]
        if move.target == "allAdjacent":
            hits += [(ally, -1.0) for i, ally in enumerate(ours) if i != position and ally.hp > 0]
        return [(victim, sign * SPREAD) for victim, sign in hits] if len(hits) > 1 else hits
    if target is None:
        return [(foe, 1 / len(standing)) for foe in standing]
    victim = foes[target - 1] if target > 0 else ours[-target - 1]
    return [(victim, 1.0 if target > 0 else -1.0)] if victim.hp > 0 else []


def aims_at_partner(dex: Dex, part: Part) -> bool:
    """With a move that could have been aimed at a foe."""
    if not part.target or part.target > 0:
        return False
    move = dex.move(part.move or "")
    return move is None or move.target not in ("adjacentAlly", "adjacentAllyOrSelf")
