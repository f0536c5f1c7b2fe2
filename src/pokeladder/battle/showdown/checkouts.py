"""Makes an engine of a Showdown checkout that the operator supplies. It never writes there."""

import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.showdown.engines import PACKAGE, RELEASE, AddedEngine
from pokeladder.battle.showdown.install import find_node

# What the simulator is made of. The rest is the chat server's.
PARTS = ("config", "data", "lib", "sim")
# As many characters as a ladder stores.
LONGEST_NAME = 20


@dataclass(frozen=True, slots=True)
class _Checkout(AddedEngine):
    built: Path
    dependencies: object
    size = "50 MB"

    def fill(self, staged: Path) -> None:
        self.install_dependencies(staged, self.dependencies)
        for file in _files(self.built):
            (staged / PACKAGE / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.built / file, staged / PACKAGE / file)
        self.try_out(staged)


def add_checkout(path: Path) -> str:
    """Returns its name, which is the same wherever the same content is added."""
    version, dependencies = _manifest(path)
    try:
        with tempfile.TemporaryDirectory(prefix="pokeladder-build-") as scratch:
            built = path if _is_built(path) else _build(path, Path(scratch) / "showdown", version)
            content = hashlib.sha256()
            for file in _files(built):
                content.update(file.encode() + hashlib.sha256((built / file).read_bytes()).digest())
            name = f"{version}+{content.hexdigest()}"[:LONGEST_NAME]
            _Checkout(name, built, dependencies).install()
    except OSError as error:
        raise UserError(f"Cannot copy {path}: {error}") from None
    return name


def _manifest(path: Path) -> tuple[str, object]:
    problem = f"{path} is not a checkout of Showdown"
    if not any((path / folder).is_dir() for folder in ("sim", "dist/sim")):
        raise UserError(f"{problem}: it has no folder called sim.")
    try:
        manifest = json.loads((path / "package.json").read_bytes())
        version = RELEASE.match(manifest["version"])
    except (OSError, ValueError, LookupError, TypeError):
        version = None
    if not version:
        raise UserError(f"{problem}: it has no package.json that states a version.")
    return version[0], manifest.get("dependencies", {})


def _is_built(path: Path) -> bool:
    """`git pull` leaves an old build behind. A copy of a release has no lock file, and its files'
    times mean nothing."""
    if not (entry := path / "dist/sim/index.js").exists():
        return False
    sources = (file for part in PARTS for file in (path / part).rglob("*") if file.is_file())
    # The build itself writes config.js.
    changed = (file.stat().st_mtime for file in sources if file.suffix in (".ts", ".json"))
    is_stale = max(changed, default=0) > entry.stat().st_mtime
    return not (is_stale and (path / "package-lock.json").exists())


def _build(path: Path, copy: Path, version: str) -> Path:
    def left_out(folder: str, names: list[str]) -> tuple[str, ...]:
        return (".git", "node_modules", "dist", "logs", "test") if Path(folder) == path else ()

    print(f"Building a copy of {path}...", file=sys.stderr)
    shutil.copytree(path, copy, ignore=left_out, ignore_dangling_symlinks=True)
    # The compiler's program is an optional dependency.
    AddedEngine(version).run_npm(copy, "install", "--omit=dev", "--include=optional")
    done = subprocess.run([find_node(), "build"], cwd=copy, capture_output=True, errors="replace")
    if done.returncode != 0 or not (copy / "dist/sim/index.js").exists():
        raise UserError(f"`node build` fails in {path}. It said:\n{done.stderr.strip()[:1000]}")
    return copy


def _files(built: Path) -> list[str]:
    """Not the source maps, which are half of the size."""
    found = (file for part in PARTS for file in (built / "dist" / part).rglob("*"))
    return sorted(f.relative_to(built).as_posix() for f in found if f.suffix in (".js", ".json"))
