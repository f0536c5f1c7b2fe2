"""An experiment's folder: its settings, its games, and the answers of those under way."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pokeladder.battle.base.bounded import Limit, read_or_refuse
from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.asking import Outcome, parse_outcome
from pokeladder.battle.play.journal import Journal
from pokeladder.battle.play.log import GameLog, dump_log, parse_log
from pokeladder.files.log_folder import require_writable, save

SETTINGS = "settings.json"
FINDINGS = "findings.json"
GAMES_FOLDER = "games"
GAME_LOG = Limit("a game log", 64, is_json=True)
JOURNAL = Limit("the answers of a game", 64, is_json=True)
SETTINGS_FILE = Limit("an experiment's settings", 1)


class FileJournal(Journal):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        for line in read_or_refuse(path, JOURNAL).splitlines() if path.exists() else ():
            try:
                side, number, outcome = json.loads(line)
            except (ValueError, RecursionError):
                # Cut short by a crash. That one is asked again.
                continue
            self.outcomes[side, number] = parse_outcome(outcome)

    async def record(self, side: str, number: int, outcome: Outcome) -> None:
        self._path.parent.mkdir(exist_ok=True)
        with self._path.open("a") as file:
            file.write("\n" + json.dumps([side, number, asdict(outcome)]))
        await super().record(side, number, outcome)


class StudyFolder:
    def __init__(self, path: Path) -> None:
        require_writable(path)
        self.path = path

    def settings(self) -> dict[str, Any] | None:
        if not (self.path / SETTINGS).exists():
            return None
        try:
            stored = json.loads(read_or_refuse(self.path / SETTINGS, SETTINGS_FILE))
            return {**stored, "seed": str(stored["seed"])}
        except (ValueError, KeyError, TypeError, RecursionError):
            raise UserError(f"{self.path / SETTINGS} is not an experiment's settings.") from None

    def begin(self, settings: dict[str, Any]) -> None:
        """Refuses to mix the games of two experiments."""
        stored = self.settings()
        if stored is None:
            save(self.path / SETTINGS, json.dumps(settings, indent=2).encode())
            return
        # A later release may have added a rule, which is off unless it is set.
        for name, value in settings.items():
            if (stored.get(name) or None) != (value or None):
                raise UserError(
                    f"{self.path} holds an experiment with {name} {stored.get(name)!r}, not "
                    f"{value!r}. Resume it as it was, or choose another --out."
                )

    def journal(self, game_id: str) -> Journal:
        return FileJournal(self._journal_path(game_id))

    def game(self, mode: str, number: int) -> GameLog | None:
        path = self._game_path(mode, number)
        try:
            return parse_log(read_or_refuse(path, GAME_LOG)) if path.exists() else None
        except (ValueError, RecursionError):
            raise UserError(f"{path} is not a game log. Remove it to play it again.") from None

    def store(self, mode: str, number: int, log: GameLog) -> None:
        save(self._game_path(mode, number), dump_log(log))
        self._journal_path(log.game_id).unlink(missing_ok=True)

    def _game_path(self, mode: str, number: int) -> Path:
        return self.path / GAMES_FOLDER / f"{number:05d}-{mode}.json"

    def _journal_path(self, game_id: str) -> Path:
        return self.path / "under-way" / f"{game_id}.journal"
