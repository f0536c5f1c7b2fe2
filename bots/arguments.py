"""Reads an AGENT, as a command or BattleEnv is given it."""

import os
import re
from pathlib import Path

from yarl import URL

from pokeladder.battle.base.errors import UserError
from pokeladder.bots.hosting.host import is_code
from pokeladder.bots.kinds import (
    BotKind,
    CodeKind,
    CommandKind,
    EndpointKind,
    Kind,
    ModelKind,
)
from pokeladder.bots.models.files import is_model_file, read_model_file
from pokeladder.bots.reference import REFERENCE_BOTS
from pokeladder.bots.remote.address_guard import Guard
from pokeladder.bots.remote.endpoint import new_signing_secret
from pokeladder.bots.showdown.launcher import PLACEHOLDER

AGENT_HELP = (
    f"a built-in agent ({', '.join(REFERENCE_BOTS)}), a URL, FILE.py:NAME, MODULE:NAME, "
    "a model's FILE.toml, showdown:COMMAND or stream:COMMAND"
)
COMMAND = re.compile(r"(showdown|stream):(.*)", re.DOTALL)
# Logs get shared, so a command is named without what looks like a password, or is set before it.
PRIVATE = re.compile(
    r"""(?i)((?:^|\s)(?:\w+=|-[\w-]*(?:pass|key|token|secret)[\w-]*[= ]\s*))("[^"]*"|'[^']*'|\S+)"""
)
SIGNING_SECRET = "POKELADDER_SIGNING_SECRET"


def local_guard() -> Guard:
    """Whoever runs a command may reach their own machine."""
    return Guard.from_environment(loopback=True)


def signing_secret() -> str:
    """The user's own, so that an endpoint that checks signatures can be tried."""
    secret = os.environ.get(SIGNING_SECRET) or new_signing_secret()
    if not re.fullmatch(
        r"whsec_([A-Za-z0-9+/]{4}){2,13}([A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?", secret
    ):
        raise UserError(f"{SIGNING_SECRET} must be whsec_ and then up to 40 bytes in base64.")
    return secret


def kind_of(agent: str, at_once: int = 1) -> Kind:
    if found := COMMAND.fullmatch(agent):
        if not found[2].strip():
            raise UserError(f"{agent!r} needs a command after the colon.")
        if found[1] == "showdown" and PLACEHOLDER not in agent:
            raise UserError(f"The command needs {PLACEHOLDER} where the server's URL is to go.")
        return CommandKind(found[2], found[1] == "showdown")
    if agent in REFERENCE_BOTS:
        return BotKind(agent)
    if is_model_file(agent):
        spec, key = read_model_file(Path(agent))
        local_guard().check_url(spec.base_url)
        return ModelKind(spec, key)
    if is_code(agent):
        return CodeKind(agent, at_once)
    if "://" not in agent:
        hint = f" Did you mean http://{agent}?" if agent.partition(":")[2][:1].isdigit() else ""
        raise UserError(f"{agent!r} is not an agent. Give {AGENT_HELP}.{hint}")
    local_guard().check_url(agent)
    return EndpointKind(agent, [signing_secret()])


def name_of(agent: str) -> str:
    if found := COMMAND.fullmatch(agent):
        return f"{found[1]}:" + PRIVATE.sub(r"\1…", found[2])
    if is_model_file(agent):
        return Path(agent).stem
    # Logs get shared, so they hold no password or token from the URL.
    has_secrets = "://" in agent and ("@" in agent or "?" in agent)
    return str(URL(agent).with_user(None).with_query(None)) if has_secrets else agent
