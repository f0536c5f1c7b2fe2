"""Readies a bundle or a cross-play's games for strangers to read."""

import json
import re
import shutil
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.usage import without_folders
from pokeladder.battle.play.game import GAMES_IN_A_MATCH
from pokeladder.battle.play.log import GameLog, LoggedPlayer
from pokeladder.battle.records.bundle import LADDER, entrant_label
from pokeladder.bots.arguments import COMMAND
from pokeladder.bots.hosting.host import is_code
from pokeladder.bots.remote.protocol import clean_text
from pokeladder.competition.record import COMPETITION, RECORD, Record
from pokeladder.files.archives import BUNDLE_PARTS, game_logs, read_logs
from pokeladder.files.crossplay_folder import Manifest

LONGEST_PROBLEM = 1000


def checked_logs(bundle: Path) -> Iterator[GameLog]:
    """Raises, at the latest after the last, if the bundle's parts do not agree."""
    for entry in read_logs(bundle):
        if entry.problem:
            raise UserError(clean_text(f"{entry.source}: {entry.problem}", LONGEST_PROBLEM))
        if entry.log:
            yield entry.log


def description_of(bundle: Path) -> dict[str, Any]:
    # Its size and its shape are checked on the way to the first log.
    if not next(checked_logs(bundle), None):
        raise UserError(f"{bundle} holds no game.")
    root = bundle if bundle.is_dir() else zipfile.Path(bundle)
    return dict(json.loads((root / LADDER).read_bytes()))


def record_in(bundle: Path) -> Record | None:
    """Of its competition, if it has one. `description_of` has checked its size and its shape."""
    file = (bundle if bundle.is_dir() else zipfile.Path(bundle)) / COMPETITION
    return RECORD.validate_json(file.read_bytes()) if file.exists() else None


def copy_bundle(bundle: Path, target: Path) -> None:
    """Byte for byte, so that its hash stays, unless it is unzipped or has other files in it."""
    root = bundle if bundle.is_dir() else zipfile.Path(bundle)
    parts = [name for name in BUNDLE_PARTS if (root / name).exists()]
    if not bundle.is_dir() and sorted(zipfile.ZipFile(bundle).namelist()) == sorted(parts):
        shutil.copyfile(bundle, target)
        return
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as copy:
        for name in parts:
            with (root / name).open("rb") as source, copy.open(name, "w", force_zip64=True) as part:
                shutil.copyfileobj(source, part)


class PublicCrossplay:
    """Its whole matches, under names that hold no address, command or folder."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self._folder, self._rules = folder, manifest.rules
        # By the name in its logs.
        self.names: dict[str, str] = {}
        # Games of matches that are unfinished. Known once `logs` has ended.
        self.left_out = 0
        self._taken = {member.name for member in manifest.agents}
        self._kinds = Counter[str]()
        labels = {m.label: self._label(m.name, m.version) for m in manifest.agents}
        self.anchor = labels.get(manifest.anchor)
        self.free = {labels[member.label] for member in manifest.agents if member.is_free}

    def logs(self) -> Iterator[GameLog]:
        begun, done = defaultdict[str, dict[str, GameLog]](dict), set[str]()
        for log in game_logs(self._folder):
            if log.rules != self._rules:
                raise UserError(f"{self._folder} holds a game that was played under other rules.")
            if log.match_id in done:
                continue
            (games := begun[log.match_id])[log.game_id] = log
            if _is_whole(list(games.values())):
                done.add(log.match_id)
                yield from (self._public(games[id]) for id in sorted(begun.pop(log.match_id)))
        self.left_out = sum(map(len, begun.values()))

    def _public(self, log: GameLog) -> GameLog:
        players = [
            LoggedPlayer(p.side, self._name(p.name), without_folders(p.version))
            for p in log.players
        ]
        decisions = [
            replace(d, usage=replace(d.usage, model=without_folders(d.usage.model)))
            if d.usage and d.usage.model
            else d
            for d in log.decisions
        ]
        return replace(log, players=players, decisions=decisions)

    def _label(self, name: str, version: str | None) -> str:
        return entrant_label(self._name(name), without_folders(version))

    def _name(self, name: str) -> str:
        if name not in self.names:
            kind = "program" if COMMAND.match(name) else "endpoint" if "://" in name else ""
            short = re.sub(r".*[/\\]", "", name) if is_code(name) else name
            public = "" if kind else short
            while not public or (public != name and public in self._taken):
                self._kinds[kind or short] += 1
                public = f"{kind or short}-{self._kinds[kind or short] + (not kind)}"
            self._taken.add(public)
            self.names[name] = public
        return self.names[name]


def _is_whole(games: list[GameLog]) -> bool:
    ends = [len(log.set.winners) if log.set else 1 for log in games if log.has_the_result]
    return len(ends) == GAMES_IN_A_MATCH and sum(ends) == len(games)
