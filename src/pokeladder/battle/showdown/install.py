"""Finds Node, and installs pinned npm packages into the user's cache folder on first use."""

import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from pokeladder.battle.base.errors import UserError

ENGINE_SOURCE = Path(__file__).parent / "engine"
ENGINE_VERSION: str = json.loads((ENGINE_SOURCE / "package.json").read_bytes())["dependencies"][
    "pokemon-showdown"
]
OLDEST_NODE = 20
GET_NODE = f"Install Node.js {OLDEST_NODE} or newer, with npm (https://nodejs.org), and try again."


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


@dataclass(frozen=True, slots=True)
class Package:
    """What a committed lock file pins."""

    source: Path
    folder_name: str
    title: str
    size: str
    # A file under node_modules that shows it to be there.
    proof: str

    def install(self) -> Path:
        """Returns the folder that holds its node_modules."""
        find_node()
        pins = hashlib.sha256((self.source / "package-lock.json").read_bytes()).hexdigest()[:12]
        folder = user_cache_path("pokeladder") / f"{self.folder_name}-{pins}"
        if self._is_in(folder):
            return folder
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{folder}.lock"):
                if not self._is_in(folder):
                    self._fetch(folder)
        except OSError as error:
            raise UserError(
                f"Could not install {self.title} into {folder}: {error.strerror or error}. "
                f"It needs {self.size} there; XDG_CACHE_HOME chooses another place."
            ) from error
        return folder

    def _is_in(self, folder: Path) -> bool:
        return (folder / "node_modules" / self.proof).exists()

    def _fetch(self, folder: Path) -> None:
        npm = shutil.which("npm")
        if npm is None:
            raise UserError(
                f"Installing {self.title} needs `npm`, which is not on PATH. {GET_NODE}"
            )
        print(f"Installing {self.title} (once, {self.size})...", file=sys.stderr)
        # Built aside and renamed, so that an interrupted install is never taken for a whole one.
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix="installing-") as scratch:
            staged = Path(scratch) / "package"
            staged.mkdir()
            for name in ("package.json", "package-lock.json"):
                shutil.copyfile(self.source / name, staged / name)
            command = [npm, "ci", "--omit=optional", "--ignore-scripts", "--no-audit", "--no-fund"]
            done = subprocess.run(command, cwd=staged, capture_output=True, errors="replace")
            if done.returncode != 0 or not self._is_in(staged):
                said = "\n".join(done.stderr.strip().splitlines()[-8:])
                raise UserError(
                    f"npm could not install {self.title}. Check that it can reach its registry "
                    f"(`npm ping`), then run this command again. npm said:\n{said}"
                )
            shutil.rmtree(folder, ignore_errors=True)
            staged.rename(folder)


install_engine = Package(
    ENGINE_SOURCE,
    f"showdown-{ENGINE_VERSION}",
    f"Pokémon Showdown {ENGINE_VERSION}",
    "160 MB",
    "pokemon-showdown/dist/sim/index.js",
).install
