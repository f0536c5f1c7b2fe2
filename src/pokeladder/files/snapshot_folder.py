"""A snapshot's folder, in which only the files that an earlier snapshot wrote are ever replaced."""

import hashlib
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from pokeladder.battle.base.bounded import Limit, read_or_refuse
from pokeladder.battle.base.errors import UserError
from pokeladder.files.log_folder import whole_file

MANIFEST = ".snapshot.json"
MANIFEST_FILE = Limit("a snapshot's list of its files", 64, is_json=True)
# By file: its hash, or two while it is being replaced.
Manifest = dict[str, list[str]]


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_room(folder: Path) -> None:
    """Hidden files, such as a repository's, may be there already."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise UserError(f"{folder} is not a folder.")
    is_in_use = folder.is_dir() and any(not p.name.startswith(".") for p in folder.iterdir())
    if is_in_use and not _manifest(folder):
        raise UserError(f"{folder} holds files and no snapshot. Give --out a new or empty folder.")
    if not os.access(next(p for p in (folder, *folder.absolute().parents) if p.exists()), os.W_OK):
        raise UserError(f"Cannot write to {folder}: permission denied.")


def publish(staged: Path, folder: Path) -> None:
    """Copies a snapshot in. If a user's file is in the way, it changes nothing."""
    require_room(folder)
    files = (path for path in sorted(staged.rglob("*")) if path.is_file())
    new = {path.relative_to(staged).as_posix(): [sha256_of(path)] for path in files}
    old = {name: hashes for name, hashes in _manifest(folder).items() if _is(folder, name, hashes)}
    for name in new.keys() - old.keys():
        parent = (folder / name).parent
        is_blocked = parent != folder and (parent.is_symlink() or parent.is_file())
        if is_blocked or os.path.lexists(folder / name):
            raise UserError(
                f"{parent if is_blocked else folder / name} is not as a snapshot left it, and "
                "would be replaced. Move it away, or choose another --out."
            )
    folder.mkdir(parents=True, exist_ok=True)
    # So that the same command mends a folder in which it was stopped.
    _save_manifest(folder, {name: old.get(name, []) + new.get(name, []) for name in old | new})
    for name in new:
        (folder / name).parent.mkdir(exist_ok=True)
        with (staged / name).open("rb") as source, whole_file(folder / name) as target:
            shutil.copyfileobj(source, target)
    for name in old.keys() - new.keys():
        (folder / name).unlink()
    _save_manifest(folder, new)


def _is(folder: Path, name: str, hashes: list[str]) -> bool:
    """Whether this file is as it was written. No link or `..` may lead to it."""
    path = folder.resolve() / name
    is_inside = "\0" not in name and path.resolve() == path and folder.resolve() in path.parents
    return is_inside and path.is_file() and sha256_of(path) in hashes


def _manifest(folder: Path) -> Manifest:
    if (folder / MANIFEST).is_file():
        with suppress(ValueError):
            content = read_or_refuse(folder / MANIFEST, MANIFEST_FILE)
            return TypeAdapter(Manifest).validate_json(content)
    if os.path.lexists(folder / MANIFEST):
        raise UserError(f"{folder / MANIFEST} is not a snapshot's list of its files.")
    return {}


def _save_manifest(folder: Path, manifest: Manifest) -> None:
    with whole_file(folder / MANIFEST) as file:
        file.write(json.dumps(manifest, indent=0).encode())
