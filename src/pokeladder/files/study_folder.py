"""The folder of a cross-play or an experiment: its settings, games and unfinished games."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from pokeladder.battle.base.bounded import Limit, read_or_refuse
from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.asking import Outcome, parse_outcome
from pokeladder.battle.play.journal import Journal
from pokeladder.battle.play.log import GameLog, dump_log, parse_log
from pokeladder.battle.records.results import result_of
from pokeladder.battle.rules.own_teams import Brought
from pokeladder.files.log_folder import require_writable, save
from pokeladder.terminal.console import note

SETTINGS = "settings.json"
FINDINGS = "findings.json"
GAMES_FOLDER = "games"
UNDER_WAY = "under-way"
GAME_LOG = Limit("a game log", 64, is_json=True)
JOURNAL = Limit("the answers of a game", 64, is_json=True)
SETTINGS_FILE = Limit("a folder's settings", 1)
# Its number and its series. The earlier games of a set also have their place in it.
GAME_FILE = re.compile(r"([0-9]{5,})-([\w-]+)(\.[0-9]+)?\.json")

_BROUGHT = TypeAdapter(list[Brought])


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
        try:
            self._path.parent.mkdir(exist_ok=True)
            with self._path.open("a") as file:
                file.write("\n" + json.dumps([side, number, asdict(outcome)]))
        except OSError as error:
            raise UserError(f"Cannot write {self._path}: {error.strerror}.") from None
        await super().record(side, number, outcome)


class StudyFolder:
    def __init__(self, path: Path, what: str = "an experiment") -> None:
        self.path, self._what = path, what

    @contextmanager
    def locked(self) -> Iterator[None]:
        require_writable(self.path)
        try:
            lock = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout:
            raise UserError(f"Another {self._what.split()[1]} is running in {self.path}.") from None
        with lock:
            # Left by a run that was killed as it wrote.
            for folder in ("", GAMES_FOLDER, UNDER_WAY):
                for partial in (self.path / folder).glob(f".{'[0-9a-f]' * 16}.partial"):
                    partial.unlink(missing_ok=True)
            yield

    def settings(self) -> dict[str, Any] | None:
        if not (self.path / SETTINGS).exists():
            return None
        try:
            stored = json.loads(read_or_refuse(self.path / SETTINGS, SETTINGS_FILE))
            return {**stored, "seed": str(stored["seed"])}
        except (ValueError, KeyError, TypeError, RecursionError):
            raise UserError(f"{self.path / SETTINGS} is not {self._what}'s settings.") from None

    def begin(self, settings: Mapping[str, Any]) -> None:
        (self.path / GAMES_FOLDER).mkdir(exist_ok=True)
        save(self.path / SETTINGS, json.dumps(settings, indent=2).encode())

    def require_same(self, stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
        """Refuses to mix the games of two studies."""
        # A later release may have added a rule, which is off unless it is set.
        for name, value in wanted.items():
            if (stored.get(name) or None) != (value or None):
                raise UserError(
                    f"{self.path} holds {self._what} with {name} {stored.get(name)!r}, not "
                    f"{value!r}. Resume it as it was, or choose another --out."
                )

    def journal(self, game_id: str) -> Journal:
        return FileJournal(self._under_way(game_id, "journal"))

    def journals(self) -> dict[str, Journal]:
        """By its game's id, each that is under way."""
        return {p.stem: FileJournal(p) for p in (self.path / UNDER_WAY).glob("*.journal")}

    def teams(self, match_id: str) -> list[Brought] | None:
        """Those that a match began with. Asked again, an agent might choose another."""
        path = self._under_way(match_id, "teams")
        try:
            return _BROUGHT.validate_json(read_or_refuse(path, JOURNAL)) if path.exists() else None
        except ValueError:
            raise UserError(f"{path} is damaged. Remove it to choose the teams again.") from None

    def keep_teams(self, match_id: str, brought: list[Brought]) -> None:
        save(self._under_way(match_id, "teams"), _BROUGHT.dump_json(brought))

    def drop_teams(self, match_id: str) -> None:
        self._under_way(match_id, "teams").unlink(missing_ok=True)

    def store(self, series: str, number: int, logs: Sequence[GameLog]) -> None:
        """A game or a set. It counts once its last log is there."""
        stem = f"{number:05d}-{series}"
        for place, log in enumerate(logs, 1):
            name = f"{stem}.json" if place == len(logs) else f"{stem}.{place}.json"
            save(self.path / GAMES_FOLDER / name, dump_log(log))
        self._forget_answers(logs[-1])

    def games(self) -> Iterator[tuple[str, int, list[GameLog]]]:
        """What `store` was given. What a crash left half done is put aside, to be done again."""
        files: dict[tuple[int, str], list[Path]] = {}
        for path in sorted((self.path / GAMES_FOLDER).glob("*.json")):
            if found := GAME_FILE.fullmatch(path.name):
                files.setdefault((int(found[1]), found[2]), []).append(path)
        for (number, series), paths in sorted(files.items()):
            logs = [log for path in paths if (log := _read_log(path))]
            last = logs[-1] if logs else None
            if last and last.has_the_result and len(logs) == len(_winners(last)):
                self._forget_answers(last)
                yield series, number, logs
            else:
                for path in filter(Path.exists, paths):
                    path.replace(path.with_suffix(".unfinished"))

    def series(self) -> set[str] | None:
        """Those that have a game. None if games are under way, whose files do not say whose."""
        if any((self.path / UNDER_WAY).glob("[!.]*")):
            return None
        names = (path.name for path in (self.path / GAMES_FOLDER).glob("*.json"))
        return {found[2] for name in names if (found := GAME_FILE.fullmatch(name))}

    def _forget_answers(self, last: GameLog) -> None:
        self._under_way(result_of(last).id, "journal").unlink(missing_ok=True)

    def _under_way(self, id: str, suffix: str) -> Path:
        # The id may come from a log, which anyone may have written.
        return self.path / UNDER_WAY / Path(f"{id}.{suffix}").name


def _winners(log: GameLog) -> Sequence[str | None]:
    return log.set.winners if log.set else [log.winner]


def _read_log(path: Path) -> GameLog | None:
    """None if it is cut short, as after a power cut."""
    try:
        return parse_log(read_or_refuse(path, GAME_LOG))
    except (json.JSONDecodeError, UnicodeDecodeError):
        path.replace(aside := path.with_suffix(".damaged"))
        note(f"{path} is not whole, so its game will be played again. It is kept as {aside.name}.")
        return None
    except (ValueError, RecursionError):
        raise UserError(f"{path} is not a game log. Remove it to play it again.") from None
