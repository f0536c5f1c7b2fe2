"""The folder to which a command writes its game logs."""

from pathlib import Path

from pokeladder.battle.base.errors import UserError


def require_writable(folder: Path) -> None:
    """Fails before any game is paid for, not after."""
    probe = folder / ".writable"
    save(probe, b"")
    probe.unlink()


def save(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Never half a file, however the command is stopped.
        partial = path.with_name(f".{path.name}.partial")
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        reason = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise UserError(f"Cannot write logs to {path.parent}: {reason}.") from None
