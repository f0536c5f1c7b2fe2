"""Writes a command's game logs and other files, each whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pokeladder.battle.base.errors import UserError


def require_writable(folder: Path) -> None:
    """Fails before any game is paid for, not after."""
    probe = folder / ".writable"
    save(probe, b"")
    probe.unlink()


def save(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as file:
            file.write(content)
    except OSError as error:
        reason = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise UserError(f"Cannot write logs to {path.parent}: {reason}.") from None


@contextmanager
def whole_file(path: Path, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """Under its name only once it is whole, however the command is stopped."""
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        try:
            yield file
            file.close()
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
