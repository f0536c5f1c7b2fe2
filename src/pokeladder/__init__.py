"""Pokéladder's command line, and the only Python names that are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pokeladder.battle.rollouts.api import Rollouts
    from pokeladder.bots.training.battle_env import BattleEnv
    from pokeladder.bots.training.team_env import TeamBattleEnv

__all__ = ["BattleEnv", "Rollouts", "TeamBattleEnv"]

# Imported when first used, so that commands start quickly.
_MODULES = {
    "BattleEnv": "pokeladder.bots.training.battle_env",
    "Rollouts": "pokeladder.battle.rollouts.api",
    "TeamBattleEnv": "pokeladder.bots.training.team_env",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'pokeladder' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
