"""Reads the operator's settings from the environment, and names any that is wrong."""

import os
import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

import dj_database_url
from filelock import FileLock
from platformdirs import user_data_path
from yarl import URL

from pokeladder.battle.base.errors import UserError
from pokeladder.ladder.config.limits import LOCAL_LIMITS, PUBLIC_LIMITS

# What Django's deployment check asks of a key.
SHORTEST_KEY = 50
FEWEST_KEY_CHARACTERS = 5
KEY_ADVICE = "`openssl rand -hex 32` makes one."
MAIL_PORTS = {"smtp": 587, "smtps": 465, "smtp+plain": 25}


def home_folder() -> Path:
    home = Path(os.environ.get("POKELADDER_HOME") or user_data_path("pokeladder")).expanduser()
    try:
        home.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError as error:
        raise UserError(f"POKELADDER_HOME: cannot use {home}: {error.strerror}.") from None
    if not os.access(home, os.W_OK):
        raise UserError(f"POKELADDER_HOME: {home} is not writable.")
    return home.resolve()


def secret_key(home: Path, *, public: bool) -> str:
    path = home / "secret-key"
    if key := os.environ.get("POKELADDER_SECRET_KEY", "").strip():
        if len(key) < SHORTEST_KEY or len(set(key)) < FEWEST_KEY_CHARACTERS:
            raise UserError(
                f"POKELADDER_SECRET_KEY must be at least {SHORTEST_KEY} random characters. "
                + KEY_ADVICE
            )
        return key
    if public:
        # Each container would make its own, and could not read what the others had encrypted.
        kept = f"To keep stored provider keys readable, use the one in {path}."
        raise UserError(
            "With POKELADDER_URL set, POKELADDER_SECRET_KEY must be set too. "
            + (kept if path.exists() else KEY_ADVICE)
        )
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
    if not (stated := os.environ.get("POKELADDER_URL", "").strip()):
        return None
    url = _parsed(stated)
    if not (
        url
        and url.scheme == "https"
        and re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)*|[0-9a-f:]+", url.raw_host or "")
        and url.raw_path_qs == "/"
        and not (url.user or url.password or url.fragment)
    ):
        raise UserError("POKELADDER_URL must look like https://ladder.example.org, with no path.")
    # As a browser writes an origin: in lower case and ASCII, without a default port.
    return str(url.origin())


def _parsed(stated: str) -> URL | None:
    try:
        url = URL(stated)
        return url if url.host else None
    except ValueError:
        return None


def signup_is_open() -> bool:
    stated = os.environ.get("POKELADDER_SIGNUP", "").strip().lower() or "open"
    if stated not in ("open", "closed"):
        raise UserError("POKELADDER_SIGNUP must be open or closed.")
    return stated == "open"


def limits(*, public: bool) -> dict[str, int]:
    """The quotas and rates in force. One that is missing is unlimited."""
    chosen = dict(PUBLIC_LIMITS if public else LOCAL_LIMITS)
    for entry in filter(str.strip, os.environ.get("POKELADDER_LIMITS", "").split(",")):
        name, _, most = map(str.strip, entry.partition("="))
        if name not in PUBLIC_LIMITS or not re.fullmatch("[0-9]{1,9}", most):
            raise UserError(
                f"POKELADDER_LIMITS must look like agents=5,checks=60, and has {entry.strip()!r}. "
                f"Its names are: {', '.join(PUBLIC_LIMITS)}."
            )
        chosen[name] = int(most)
    return chosen


@dataclass(frozen=True, slots=True)
class MailServer:
    scheme: str = ""
    host: str = ""
    port: int = 0
    user: str = ""
    password: str = ""


def mail_server() -> MailServer:
    """Its host is empty if the site sends no mail."""
    if not (stated := os.environ.get("POKELADDER_MAIL_URL", "").strip()):
        return MailServer()
    url = _parsed(stated)
    if not url or url.scheme not in MAIL_PORTS or url.raw_path_qs != "/" or url.fragment:
        raise UserError(
            "POKELADDER_MAIL_URL must look like smtp://user:password@host:587, or begin with "
            "smtps:// or smtp+plain://. Percent-encode any special character in its password."
        )
    port = url.port or MAIL_PORTS[url.scheme]
    return MailServer(url.scheme, url.host or "", port, url.user or "", url.password or "")


def mail_sender(host: str) -> str:
    sender = os.environ.get("POKELADDER_MAIL_FROM", "").strip() or f"pokeladder@{host}"
    if "@" not in sender or not sender.isprintable():
        raise UserError("POKELADDER_MAIL_FROM must be an address, such as ladder@example.org.")
    return sender


def redis_url() -> str | None:
    url = os.environ.get("REDIS_URL")
    if url and not url.startswith(("redis://", "rediss://")):
        raise UserError("REDIS_URL must look like redis://host:6379/0.")
    if not url:
        return None
    address, _, query = url.partition("?")
    options = dict(parse_qsl(query))
    if url.startswith("rediss://"):
        return f"{address}?{urlencode(_with_tls_checks(options))}"
    if any(name.startswith("ssl_") for name in options):
        raise UserError("REDIS_URL has options for TLS, so it must begin with rediss://.")
    return url


def _with_tls_checks(options: dict[str, str]) -> dict[str, str]:
    """Celery checks nothing unless it is told to. It and our own client both read these."""
    checks = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if checks not in ("required", "optional", "none"):
        raise UserError("REDIS_URL: ssl_cert_reqs must be required or none.")
    for name in options.keys() & {"ssl_ca_certs", "ssl_certfile", "ssl_keyfile"}:
        if not os.access(options[name], os.R_OK):
            raise UserError(f"REDIS_URL: cannot read {options[name]}, which {name} names.")
    return {"ssl_check_hostname": "true", **options, "ssl_cert_reqs": checks}


def seconds(name: str, default: float) -> float:
    try:
        value = float(os.environ.get(name) or default)
    except ValueError:
        value = 0
    if not 1 <= value <= 3600:
        raise UserError(f"{name} must be a number of seconds from 1 to 3600.")
    return value
