"""The rules that a game is played under."""

import hashlib
import json
from dataclasses import asdict, dataclass

from pydantic import TypeAdapter

from battle.install import ENGINE_VERSION

DEFAULT_FORMAT = "gen9randombattle"


@dataclass(frozen=True, slots=True)
class Rules:
    format: str = DEFAULT_FORMAT
    engine: str = ENGINE_VERSION
    deadline_seconds: float = 60.0
    bank_seconds: float | None = None
    turn_cap: int = 300

    @property
    def fingerprint(self) -> str:
        # Rules that are off are left out, so that a new optional rule changes no fingerprint.
        in_force = {
            name: float(value) if name.endswith("_seconds") else value
            for name, value in asdict(self).items()
            if value
        }
        return hashlib.sha256(json.dumps(in_force, sort_keys=True).encode()).hexdigest()[:16]


parse_rules = TypeAdapter(Rules).validate_python
