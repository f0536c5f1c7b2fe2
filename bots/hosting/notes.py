"""Tells whether a Player keeps notes: whether anything that its own code can reach has changed.

It runs in a copy. Whatever it cannot see into counts as notes.
"""

import gc
import logging
import re
import site
import sys
import sysconfig
from collections import deque
from enum import Enum
from pathlib import PurePath
from types import (
    BuiltinFunctionType,
    CellType,
    FunctionType,
    GenericAlias,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    NoneType,
    UnionType,
)
from typing import Any

MOST_OBJECTS = 5000
MOST_ARRAY_BYTES = 2**20
VALUES = (str, bytes, int, float, NoneType, range, Enum, PurePath, re.Pattern)
HOLDERS = (list, tuple, set, frozenset, deque, CellType, MethodType, staticmethod, classmethod)
FIXED = (ModuleType, BuiltinFunctionType, logging.Logger, GenericAlias, UnionType)
SLOTS = (GetSetDescriptorType, MemberDescriptorType)
LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


class Notes:
    def __init__(self, player: Any, base: type) -> None:
        """`base` is poke-env's Player, which keeps what it keeps by battle."""
        self._player = player
        self._not_its_own = set(vars(base)["__init__"].__code__.co_names)
        packages = {kind.__module__.partition(".")[0] for kind in type(player).__mro__}
        self._packages = packages - {kind.__module__.partition(".")[0] for kind in base.__mro__}
        self._modules: dict[str, ModuleType] = {}
        self._imported = 0
        self._first = self._look()
        self._has_changed = self._first is None

    def are_kept(self) -> bool:
        self._has_changed = self._has_changed or self._look() != self._first
        return self._has_changed

    def _is_the_users(self, name: str, module: ModuleType) -> bool:
        package, file = name.partition(".")[0], getattr(module, "__dict__", {}).get("__file__")
        if package in ("pokeladder", "__main__", "__mp_main__") or not file:
            return False
        return package in self._packages or not file.startswith(LIBRARIES)

    def _look(self) -> list[object] | None:
        if len(sys.modules) != self._imported:
            self._imported = len(sys.modules)
            self._modules = {n: m for n, m in [*sys.modules.items()] if self._is_the_users(n, m)}
        own = {k: v for k, v in vars(self._player).items() if k not in self._not_its_own}
        left: list[Any] = [own, *(_named(module) for module in self._modules.values())]
        seen = {id(self._player): self._player}
        found: list[object] = []
        while left:
            one = left.pop()
            if isinstance(one, VALUES):
                found.append(one)
            elif id(one) in seen:
                found.append(...)
            elif (parts := self._parts(one)) is None or len(found) + len(parts) > MOST_OBJECTS:
                return None
            else:
                seen[id(one)] = one
                found.append(len(parts))
                left += parts
        return found

    def _parts(self, one: Any) -> list[Any] | None:
        """What may change in it. None if that cannot be seen."""
        module = type(one).__module__
        if isinstance(one, dict):
            return [*one, *one.values()]
        if isinstance(one, type | FunctionType) and one.__module__ in self._modules:
            calls = ("__defaults__", "__kwdefaults__", "__closure__")
            return [id(one), _named(one), *(getattr(one, name, None) for name in calls)]
        if isinstance(one, (type, FunctionType, *FIXED, *SLOTS)):
            return [id(one)]
        if module in ("typing", "__future__"):
            return [id(one)]
        if module == "numpy" and hasattr(one, "tobytes"):
            return [one.tobytes()] if one.nbytes <= MOST_ARRAY_BYTES else None
        if isinstance(one, (*HOLDERS, property)) or module in self._modules:
            # Python makes an object's dict when it is first asked for, which is no change.
            getattr(one, "__dict__", None)
            return gc.get_referents(one)
        return None


def _named(holder: object) -> dict[str, object]:
    """Less Python's own bookkeeping."""
    return {k: v for k, v in vars(holder).items() if not k.startswith(("__", "_abc_"))}
