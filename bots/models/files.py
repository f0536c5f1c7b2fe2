"""Reads a FILE.toml that describes a model-backed agent."""

import os
import re
import tomllib
from pathlib import Path

from pokeladder.battle.base.bounded import Limit, read_or_refuse
from pokeladder.battle.base.errors import UserError
from pokeladder.battle.rules.pastes import decode
from pokeladder.bots.models.spec import ModelSpec, check_key, parse_spec

MODEL_FILE = Limit("a model's file", 1)


def is_model_file(agent: str) -> bool:
    return agent.lower().endswith(".toml") and "://" not in agent


def read_model_file(path: Path) -> tuple[ModelSpec, str]:
    """With its key, from the environment."""
    text = decode(read_or_refuse(path.expanduser(), MODEL_FILE))
    try:
        if text is None:
            raise UserError("it is not text.")
        settings = tomllib.loads(text.lstrip("\ufeff").replace("\r\n", "\n"))
        if "api_key" in settings:
            raise UserError(
                "keep the key in an environment variable, and name that in api_key_env."
            )
        variable = settings.pop("api_key_env", None)
        spec = parse_spec(settings)
        return spec, check_key(spec, _key(spec, variable))
    except RecursionError:
        raise UserError(f"{path}: it is nested too deeply to read.") from None
    except (tomllib.TOMLDecodeError, UserError) as error:
        raise UserError(f"{path}: {error}") from None


def _key(spec: ModelSpec, variable: object) -> str:
    if variable is None:
        # The provider's usual variable holds a key that is meant for its own address alone.
        variable = spec.preset.key_variable if spec.is_hosted else ""
    if variable == "":
        return ""
    if key := os.environ.get(str(variable).replace("\0", "")):
        return key
    # It is repeated only if it cannot be the key itself.
    if re.fullmatch(r"[A-Z][A-Z0-9_]{0,60}", str(variable)):
        raise UserError(f"set the environment variable {variable} to the key.")
    raise UserError("api_key_env must name an environment variable that is set to the key.")
