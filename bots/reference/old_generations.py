"""What the reference bots know of generations 1 to 4, beyond what the dex tells them.

The dex has each generation's types, chart, base stats and categories. These rules are in the
simulator's code instead.
"""

from dataclasses import replace

from pokeladder.battle.showdown.dex import Dex, MoveData
from pokeladder.battle.view.state import Pokemon

SPECIAL_TYPES = ("Fire", "Water", "Grass", "Electric", "Ice", "Psychic", "Dragon", "Dark")
# Teams are built to give these their most.
FULL_POWERS = {"return": 102, "frustration": 102, "hiddenpower": 70}
NEARLY_ALWAYS_CRITICAL = ("slash", "razorleaf", "crabhammer", "karatechop")
# The chart has no row for it, so nothing resists it.
NO_TYPE = "???"
# That a frozen Pokémon moves, by generation. From the third it is as today.
CHANCE_TO_THAW = {1: 0.0, 2: 0.1}


def is_physical(dex: Dex, move_type: str, user: Pokemon) -> bool:
    """Of an attack that is only guessed at. Until generation 4 its type decides."""
    if dex.generation < 4 and move_type != NO_TYPE:
        return move_type not in SPECIAL_TYPES
    return user.base_stats.get("atk", 0) >= user.base_stats.get("spa", 0)


def as_it_works(dex: Dex, move: MoveData, user: Pokemon) -> MoveData:
    """With its generation's rules worked into its power and effects."""
    if not dex.is_old:
        return move
    if move.id in FULL_POWERS:
        move = replace(move, power=FULL_POWERS[move.id])
    if move.id == "hiddenpower" and dex.generation < 4 and not is_physical(dex, NO_TYPE, user):
        move = replace(move, category="Special", attack_stat="spa", defence_stat="spd")
    elif move.self_destructs:
        # It halves the target's Defense.
        move = replace(move, power=2 * move.power)
    elif move.id == "focuspunch":
        # Any hit stops it, so it counts as a move that takes two turns.
        move = replace(move, flags=move.flags | {"charge"})
    elif move.id == "curse" and "Ghost" not in user.types:
        move = replace(move, target="self", boosts={"atk": 1, "def": 1, "spe": -1})
    return _in_generation_1(move, user) if dex.generation == 1 else move


def _in_generation_1(move: MoveData, user: Pokemon) -> MoveData:
    if move.fixed_damage:
        return replace(move, type=NO_TYPE)
    if move.id in ("recover", "softboiled"):
        return replace(move, heal=0.5)
    # A critical hit does about double, and comes with the user's base Speed.
    critical = user.base_stats.get("spe", 0) / (64 if move.id in NEARLY_ALWAYS_CRITICAL else 512)
    return replace(move, power=round(move.power * (1 + min(1.0, critical))))


def is_stopped_by_type(dex: Dex, move: MoveData) -> bool:
    """Whether the type chart stops this status move, as it stops Thunder Wave in any generation."""
    if move.id == "glare":
        return dex.generation in (2, 3)
    return dex.generation == 2 and move.status in ("psn", "tox")
