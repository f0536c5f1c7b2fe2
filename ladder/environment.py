"""Reads the operator's settings from the environment, and names any that is wrong."""

import os
import secrets
from pathlib import Path
from typing import Any

import dj_database_url
from filelock import FileLock
from platformdirs import user_data_path

from battle.errors import UserError


def home_folder() -> Path:
    home = Path(os.environ.get("POKELADDER_HOME") or user_data_path("pokeladder")).expanduser()
    try:
        home.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError as error:
        raise UserError(f"POKELADDER_HOME: cannot use {home}: {error.strerror}.") from None
    if not os.access(home, os.W_OK):
        raise UserError(f"POKELADDER_HOME: {home} is not writable.")
    return home.resolve()


def secret_key(home: Path) -> str:
    path = home / "secret-key"
    with FileLock(home / "secret-key.lock"):
        if not path.exists() or not path.read_text().strip():
            path.touch(mode=0o600)
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text().strip()


def database(home: Path) -> dict[str, Any]:
    config: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": home / "ladder.db"}
    if url := os.environ.get("DATABASE_URL"):
        if not url.startswith(("postgres://", "postgresql://", "sqlite://")):
            raise UserError("DATABASE_URL must look like postgresql://user:password@host/database.")
        try:
            config = dict(dj_database_url.parse(url))
        except ValueError:
            raise UserError(
                "DATABASE_URL cannot be read. Percent-encode any special character in its password."
            ) from None
    if config["ENGINE"].endswith("sqlite3"):
        # Without IMMEDIATE, a transaction that reads and then writes fails when another has begun.
        config["OPTIONS"] = {
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "PRAGMA journal_mode=WAL",
        }
    return config


def public_url() -> str | None:
    """Set only on a site that strangers can reach."""
    return os.environ.get("POKELADDER_URL", "").rstrip("/") or None


def redis_url() -> str | None:
    url = os.environ.get("REDIS_URL")
    if url and not url.startswith(("redis://", "rediss://")):
        raise UserError("REDIS_URL must look like redis://host:6379/0.")
    return url or None


def seconds(name: str, default: float) -> float:
    try:
        value = float(os.environ.get(name) or default)
    except ValueError:
        value = 0
    if not 1 <= value <= 3600:
        raise UserError(f"{name} must be a number of seconds from 1 to 3600.")
    return value
