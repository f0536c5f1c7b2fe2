"""Which files an install had when it was whole. Their sizes are compared, which is quick."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

INVENTORY = "inventory.json"


def survey(folder: Path) -> dict[str, int]:
    """Each file's size. Hidden ones are npm's own, and differ between its versions."""
    sizes = {}
    for parent, folders, files in os.walk(folder / "node_modules"):
        folders[:] = [name for name in folders if not name.startswith(".")]
        place = os.path.relpath(parent, folder)
        for name in files:
            if not name.startswith("."):
                sizes[f"{place}/{name}"] = os.lstat(f"{parent}/{name}").st_size
    return dict(sorted(sizes.items()))


def digest(sizes: dict[str, int]) -> str:
    return hashlib.sha256(json.dumps(sizes).encode()).hexdigest()[:16]


def record(folder: Path, sizes: dict[str, int]) -> None:
    (folder / INVENTORY).write_text(json.dumps(sizes))


def damage(folder: Path, whole: str) -> str | None:
    """What is wrong, if anything. An install with no inventory has to have the digest `whole`."""
    try:
        sizes = json.loads((folder / INVENTORY).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        if digest(sizes := survey(folder)) != whole:
            return "files are missing or cut short"
        with suppress(OSError):
            record(folder, sizes)
        return None
    for name, size in sizes.items():
        try:
            if (found := os.lstat(f"{folder}/{name}").st_size) != size:
                return f"{name} has {found:,} bytes, not {size:,}"
        except (FileNotFoundError, NotADirectoryError):
            return f"{name} is missing"
    return None
