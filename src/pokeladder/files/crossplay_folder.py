"""What a cross-play's folder says of itself. `archives.game_logs` reads its games.

settings.json     the `Manifest`
teams.json        the pool, if the format has one
games/            a log for each game, as NUMBER-PAIR.json
under-way/        the answers of unfinished games, which are private
results.json      what `crossplay --json` prints. The tables and the figure stand beside it
"""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from pokeladder.battle.base.bounded import Limit, read_or_refuse
from pokeladder.battle.base.errors import UserError
from pokeladder.battle.records.bundle import entrant_label
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.teams import Team
from pokeladder.files.study_folder import GAMES_FOLDER, SETTINGS, SETTINGS_FILE

POOL = "teams.json"
POOL_FILE = Limit("a pool of teams", 64, is_json=True)


@dataclass(frozen=True, slots=True)
class Member:
    # As in its logs.
    name: str
    version: str | None
    # The AGENT that was typed, less any password. It may hold a private path or address.
    agent: str
    # It is one of ours or of poke-env's, so its cost is 0 and not unknown.
    is_free: bool = False
    # A hash of its Python file, which states no version.
    source: str | None = None
    # A hash of the AGENT, if `agent` leaves some of it out. It is too short to give that away.
    checksum: str | None = None

    @property
    def label(self) -> str:
        """Its name in the ratings."""
        return entrant_label(self.name, self.version)


@dataclass(frozen=True, slots=True)
class Manifest:
    seed: str
    rules: Rules
    # Those that the last run named, and any others that may have games.
    agents: list[Member]
    # A member's label.
    anchor: str
    # The day of the first run, as YYYY-MM-DD, and each release of ours that has played in it.
    begun: str
    releases: list[str] = field(default_factory=list)
    kind: Literal["crossplay"] = "crossplay"


_MANIFEST, _POOL = TypeAdapter(Manifest), TypeAdapter(list[Team])


def read_manifest(folder: Path) -> Manifest | None:
    """None if it is not a cross-play's folder."""
    if not ((folder / SETTINGS).is_file() and (folder / GAMES_FOLDER).is_dir()):
        return None
    try:
        stored = json.loads(read_or_refuse(folder / SETTINGS, SETTINGS_FILE))
        is_ours = isinstance(stored, dict) and stored.get("kind") == "crossplay"
        return _MANIFEST.validate_python(stored) if is_ours else None
    except (ValueError, RecursionError):
        raise UserError(f"{folder / SETTINGS} is damaged.") from None


def read_pool(folder: Path) -> list[Team]:
    if not (path := folder / POOL).exists():
        return []
    try:
        return _POOL.validate_python(json.loads(read_or_refuse(path, POOL_FILE)))
    except (ValueError, RecursionError):
        raise UserError(f"{path} is damaged.") from None
