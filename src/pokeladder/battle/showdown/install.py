"""Finds Node, and installs npm packages into the user's cache folder on first use.

An install that has since lost a file, or a part of one, is made again.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from pokeladder.battle.base.errors import BrokenInstall, UserError
from pokeladder.battle.base.shortages import trouble_in
from pokeladder.battle.showdown import inventory

ENGINE_SOURCE = Path(__file__).parent / "engine"
ENGINE_VERSION: str = json.loads((ENGINE_SOURCE / "package.json").read_bytes())["dependencies"][
    "pokemon-showdown"
]
OLDEST_NODE = 20
RETRY_SECONDS = 30
GET_NODE = f"Install Node.js {OLDEST_NODE} or newer, with npm (https://nodejs.org), and try again."
# By folder, when the last attempt failed, and why. Not every request is to run npm again.
_failures: dict[Path, tuple[float, str]] = {}


@cache
def find_node() -> str:
    node = shutil.which("node")
    if node is None:
        raise UserError(
            f"The battle simulator needs Node.js, and `node` is not on PATH. {GET_NODE}"
        )
    version = subprocess.run([node, "--version"], capture_output=True, text=True).stdout.strip()
    major = version.removeprefix("v").partition(".")[0]
    if not major.isdigit() or int(major) < OLDEST_NODE:
        raise UserError(f"{node} is Node.js {version or 'of an unknown version'}. {GET_NODE}")
    return node


def cache_folder() -> Path:
    return user_cache_path("pokeladder")


class Installation(ABC):
    """A folder in the cache that holds a node_modules."""

    title: str
    size: str
    # The digest of its inventory, for an install that has none to be compared with.
    whole = ""

    @property
    @abstractmethod
    def folder(self) -> Path: ...

    @abstractmethod
    def fill(self, staged: Path) -> None:
        """Puts its node_modules in this empty folder."""

    def install(self) -> Path:
        """Returns its folder."""
        find_node()
        folder = self.folder
        if not (damage := self.damage(folder)):
            return folder
        if folder in _failures:
            failed_at, why = _failures[folder]
            if time.monotonic() - failed_at < RETRY_SECONDS:
                raise BrokenInstall(why)
        found = self.damaged(folder, damage) if os.path.exists(folder) else ""
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{folder}.lock"):
                if self.damage(folder):
                    self._fetch(folder, found)
            return folder
        except BrokenInstall as error:
            why = f"{found}{error}"
        except OSError as error:
            why = (
                f"{found}Could not install {self.title} into {folder}: {error.strerror or error}. "
                f"It needs {self.size} there; XDG_CACHE_HOME chooses another place."
            )
        _failures[folder] = time.monotonic(), why
        raise BrokenInstall(why)

    def watched(self, folder: Path) -> tuple[Path, Callable[[], None]]:
        """Its folder, and a check for later. Showdown loads its files only as it needs them, and
        takes a missing one for an empty table."""
        made_at = (folder / "node_modules").stat().st_mtime

        def require_unharmed() -> None:
            damage = self.damage(folder)
            if not damage and (folder / "node_modules").stat().st_mtime != made_at:
                damage = "it had to be replaced while it was in use"
            if damage:
                raise BrokenInstall(f"{self.damaged(folder, damage)}Its next start repairs it.")

        return folder, require_unharmed

    def damaged(self, folder: Path, damage: str) -> str:
        return f"The install of {self.title} in {folder} is damaged: {damage}. "

    def damage(self, folder: Path) -> str | None:
        try:
            return inventory.damage(folder, self.whole)
        except OSError as error:
            if trouble := trouble_in(error):
                raise trouble from None
            return f"{error.filename} cannot be read ({error.strerror})"

    def run_npm(self, folder: Path, *arguments: str) -> None:
        npm = shutil.which("npm")
        if npm is None:
            raise BrokenInstall(
                f"Installing {self.title} needs `npm`, which is not on PATH. {GET_NODE}"
            )
        command = [npm, *arguments, "--ignore-scripts", "--no-audit", "--no-fund"]
        done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
        if done.returncode != 0:
            said = "\n".join(done.stderr.strip().splitlines()[-8:])
            advice = "Check that it can reach its registry (`npm ping`), then try again"
            if "ETARGET" in done.stderr:
                advice = "Its registry lacks a version that was asked for"
            raise BrokenInstall(f"npm could not install {self.title}. {advice}. npm said:\n{said}")

    def _fetch(self, folder: Path, found: str) -> None:
        print(f"{found}Installing {self.title} (once, {self.size})...", file=sys.stderr)
        # Built aside and renamed, so that an interrupted install is never taken for a whole one.
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix="installing-") as scratch:
            staged = Path(scratch) / "package"
            staged.mkdir()
            self.fill(staged)
            if not (sizes := inventory.survey(staged)):
                raise BrokenInstall(f"npm could not install {self.title}. It wrote no file.")
            inventory.record(staged, sizes)
            shutil.rmtree(folder, ignore_errors=True)
            staged.rename(folder)


@dataclass(frozen=True, slots=True)
class Package(Installation):
    """What a committed lock file pins."""

    source: Path
    folder_name: str
    title: str
    size: str
    whole: str

    @property
    def folder(self) -> Path:
        pins = hashlib.sha256((self.source / "package-lock.json").read_bytes()).hexdigest()[:12]
        return cache_folder() / f"{self.folder_name}-{pins}"

    def fill(self, staged: Path) -> None:
        for name in ("package.json", "package-lock.json"):
            shutil.copyfile(self.source / name, staged / name)
        self.run_npm(staged, "ci", "--omit=optional")


ENGINE = Package(
    ENGINE_SOURCE,
    f"showdown-{ENGINE_VERSION}",
    f"Pokémon Showdown {ENGINE_VERSION}",
    "160 MB",
    "0cf27bba10ec01ea",
)
install_engine = ENGINE.install
