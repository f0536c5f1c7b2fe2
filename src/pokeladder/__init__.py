"""Pokéladder's command line, and the only Python names that are public."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pokeladder.battle.rollouts.api import Rollouts
    from pokeladder.bots.training.battle_env import BattleEnv
    from pokeladder.bots.training.policy import policy_agent
    from pokeladder.bots.training.team_env import TeamBattleEnv

__all__ = ["BattleEnv", "Rollouts", "TeamBattleEnv", "policy_agent"]

# Imported when first used, so that commands start quickly.
_MODULES = {
    "BattleEnv": "pokeladder.bots.training.battle_env",
    "Rollouts": "pokeladder.battle.rollouts.api",
    "TeamBattleEnv": "pokeladder.bots.training.team_env",
    "policy_agent": "pokeladder.bots.training.policy",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'pokeladder' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def _register(gymnasium: ModuleType) -> None:
    gymnasium.register("pokeladder/Battle-v0", f"{_MODULES['BattleEnv']}:BattleEnv")


class _GymnasiumFinder:
    """Registers with Gymnasium when it is imported. To import it here would slow every command."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != "gymnasium":
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_register(module: ModuleType) -> None:
                load(module)
                if module.__name__ == name:
                    _register(module)

            vars(spec.loader)["exec_module"] = load_and_register
        return spec


if "gymnasium" in sys.modules:
    _register(sys.modules["gymnasium"])
else:
    sys.meta_path.insert(0, _GymnasiumFinder())
