"""The versions of Showdown that this machine has: our pin, other releases, and checkouts.

A release is named by its version, and a checkout by its version, `+` and a hash of its content.
A name may come from a stranger's log, so `install` is the one way from a name to npm.
"""

import json
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pokeladder.battle.base.errors import BrokenInstall, MissingEngine
from pokeladder.battle.showdown.install import (
    ENGINE,
    ENGINE_VERSION,
    Installation,
    cache_folder,
    find_node,
)

# Earlier ones cannot take a full-size seed.
OLDEST_RELEASE = "0.11.10"
# Nothing that npm could take for a range, a tag, a URL, a path or an alias.
RELEASE = re.compile(r"(?:0|[1-9][0-9]{0,2})(?:\.(?:0|[1-9][0-9]{0,2})){2}")
NAME = re.compile(rf"{RELEASE.pattern}(?:\+[0-9a-f]{{8,14}})?")
# The folder of an earlier pin ends in the hash of its lock file.
FOLDER = re.compile(rf"showdown-({NAME.pattern})(?:-[0-9a-f]{{12}})?")
PACKAGE = "node_modules/pokemon-showdown"
TRIAL = f"""
const {{ Dex, PRNG }} = require('./{PACKAGE}/dist/sim');
try {{ Dex.formats.all(); PRNG.get('sodium,00').random(); }} catch (error) {{
  console.error(error.message);
  process.exit(1);
}}
"""


@dataclass(frozen=True, slots=True)
class AddedEngine(Installation):
    """Any but our pin. It has no lock file."""

    name: str
    size = ENGINE.size

    @property
    def title(self) -> str:  # type: ignore[override]
        return f"Pokémon Showdown {self.name}"

    @property
    def folder(self) -> Path:
        return _folders().get(self.name, cache_folder() / f"showdown-{self.name}")

    def fill(self, staged: Path) -> None:
        self.install_dependencies(staged, {"pokemon-showdown": self.name})
        self.try_out(staged)

    def install_dependencies(self, staged: Path, dependencies: object) -> None:
        (staged / "package.json").write_text(json.dumps({"dependencies": dependencies}))
        self.run_npm(staged, "install", "--omit=optional")

    def try_out(self, staged: Path) -> None:
        command = [find_node(), "-e", TRIAL]
        done = subprocess.run(command, cwd=staged, capture_output=True, errors="replace")
        if done.returncode != 0:
            raise BrokenInstall(
                f"{self.title} does not run here. It must be {OLDEST_RELEASE} or later. "
                f"Node said:\n{done.stderr.strip()[:600]}"
            )


def installed() -> list[str]:
    """Our pin first. That always counts, since it installs itself on first use."""
    return [ENGINE_VERSION, *sorted(_folders().keys() - {ENGINE_VERSION})]


def install(name: str) -> None:
    """Installs or repairs a release. A checkout has to be here already."""
    if name == ENGINE_VERSION:
        ENGINE.install()
    elif not is_a_release(name):
        in_use(name)
    else:
        try:
            AddedEngine(name).install()
        except BrokenInstall as error:
            raise MissingEngine(name, str(error)) from None


def in_use(name: str) -> tuple[Path, Callable[[], None]]:
    """Its folder, and a check for later. It installs nothing but our pin."""
    if name == ENGINE_VERSION:
        return ENGINE.watched(ENGINE.install())
    if name not in installed():
        raise MissingEngine(name, why_missing(name))
    engine = AddedEngine(name)
    if damage := engine.damage(engine.folder):
        raise MissingEngine(name, f"{engine.damaged(engine.folder, damage)}{_how_to_add(name)}")
    return engine.watched(engine.folder)


def why_missing(name: str) -> str:
    if not NAME.fullmatch(name):
        return (
            f"{name[:60]!r} is not the name of an engine. That is an exact version of Showdown, "
            f"such as {ENGINE_VERSION}, or what `pokeladder engines add PATH` gave a checkout."
        )
    if RELEASE.fullmatch(name) and not is_a_release(name):
        return f"Showdown {name} is too old. The oldest that can be used is {OLDEST_RELEASE}."
    return f"Showdown {name} is needed, and is not installed. {_how_to_add(name)}"


def _how_to_add(name: str) -> str:
    if RELEASE.fullmatch(name):
        return f"`pokeladder engines add {name}` installs it."
    return "It is a checkout: get a copy, and run `pokeladder engines add PATH` on that."


def is_a_release(name: str) -> bool:
    def numbers(version: str) -> list[int]:
        return [*map(int, version.split("."))]

    return bool(RELEASE.fullmatch(name)) and numbers(name) >= numbers(OLDEST_RELEASE)


def _folders() -> dict[str, Path]:
    found = sorted(cache_folder().glob("showdown-*"))
    return {named[1]: path for path in found if (named := FOLDER.fullmatch(path.name))}
