"""Reads the results of game logs: those of a file, a folder, a cross-play or a bundle."""

import hashlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pokeladder.battle.base.bounded import MEGABYTE, naming
from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.seats import SIDES, team_of
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.records.bundle import LADDER, entrant_label
from pokeladder.battle.records.results import result_of
from pokeladder.battle.rules.rules import Rules
from pokeladder.files.archives import Entry, read_logs
from pokeladder.files.crossplay_folder import read_manifest
from pokeladder.files.result_columns import name_key
from pokeladder.files.result_tables import MOST_PLAYERS, Table

# A player's label, and in 2v2 how it talks.
_Player = tuple[str, str | None]


@dataclass
class LoggedResults:
    table: Table
    # The one that a bundle or a cross-play states.
    anchor: str | None = None
    # By name, why a bundle's board leaves it out. The table has none of its games.
    excluded: dict[str, str] = field(default_factory=dict)
    # What else was left out.
    notes: list[str] = field(default_factory=list)


def holds_logs(path: Path) -> bool:
    """Otherwise it may be a table. A pipe can be read only once, so it is taken for one."""
    if not path.is_file() or str(path) == "-":
        return path.is_dir()
    with naming(path), path.open("rb") as file:
        start = file.read(MEGABYTE).replace(b"\0", b"")
    if start.startswith(b"PK"):
        return path.suffix.lower() == ".zip" or LADDER.encode() in start
    return start.lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")[:1] == b"{" and b'"input_log"' in start


def read_results(path: Path, on_log: Callable[[GameLog], object]) -> LoggedResults:
    """`on_log` is given each log once. The table's order does not depend on the files'."""
    manifest = read_manifest(path)
    found = LoggedResults(Table(), manifest.anchor if manifest else None)
    games: list[tuple[str, _Player, _Player, float]] = []
    seen, repeats, knockouts, first = set[bytes](), 0, 0, None
    unfinished, finished = set[str](), set[str]()
    for entry in read_logs(path, whole=False):
        if entry.problem:
            raise UserError(f"{entry.source}: {entry.problem}")
        if not (log := entry.log):
            continue
        if log.knockout:
            knockouts += 1
            continue
        first = first or (entry.source, log.rules)
        _require_same_rules(*first, entry.source, log.rules)
        players = _players(entry, log)
        _heed_the_bundle(found, entry)
        # A seed that is played again gives the same ids, but not always the same games.
        digest = hashlib.sha256(ascii((log.game_id, log.input_log)).encode()).digest()
        if digest in seen:
            repeats += 1
            continue
        seen.add(digest)
        on_log(log)
        result = result_of(log)
        (finished if log.has_the_result else unfinished).add(result.id)
        if log.has_the_result:
            games.append((log.match_id, *players, result.points_for(SIDES[0])))
    alone = _fill(found, games)
    left_out = {
        "Copies of games that were already counted": repeats,
        "Games of an agent against itself": alone,
        "Games of a knockout": knockouts,
        "Unfinished sets": len(unfinished - finished),
    }
    found.notes = [f"{what} are left out: {count}." for what, count in left_out.items() if count]
    return found


def _require_same_rules(first: str, rules: Rules, source: str, others: Rules) -> None:
    if rules != others:
        name = next(name for name, rule in asdict(rules).items() if rule != getattr(others, name))
        raise UserError(
            f"Ratings compare only under one set of rules, but {first} has {name} "
            f"{getattr(rules, name)!r} and {source} has {getattr(others, name)!r}."
        )


def _players(entry: Entry, log: GameLog) -> tuple[_Player, _Player]:
    """A ladder's entrant is a whole team. In a command's logs, a team is whoever sat in it."""

    def player(side: str) -> _Player:
        seats = [entrant_label(p.name, p.version) for p in log.players if team_of(p.side) == side]
        if not seats:
            raise UserError(f"{entry.source}: it names no player for {side}")
        if entry.ladder:
            return seats[0], None
        return " & ".join(dict.fromkeys(seats)), log.modes.get(side)

    return player(SIDES[0]), player(SIDES[1])


def _heed_the_bundle(found: LoggedResults, entry: Entry) -> None:
    ladder = entry.ladder or {}
    try:
        found.excluded |= {str(e["name"]): str(e["reason"]) for e in ladder.get("excluded", ())}
    except (KeyError, TypeError):
        raise UserError(f"{entry.source}: `excluded` in {LADDER} is damaged") from None
    if isinstance(anchor := ladder.get("anchor"), str):
        found.anchor = found.anchor or anchor


def _fill(found: LoggedResults, games: list[tuple[str, _Player, _Player, float]]) -> int:
    """Returns how many were of an agent against itself."""
    modes, table, alone = defaultdict[str, set[str | None]](set), found.table, 0
    for _, *players, _ in games:
        for label, mode in players:
            modes[label].add(mode)
    if len(modes) > MOST_PLAYERS:
        raise UserError(f"There are too many players; the most is {MOST_PLAYERS:,}.")

    def name(label: str, mode: str | None) -> str:
        return f"{label} ({mode})" if mode and len(modes[label]) > 1 else label

    for match, one, other, score in sorted((m, name(*a), name(*b), s) for m, a, b, s in games):
        if one == other:
            alone += 1
        elif found.excluded.keys().isdisjoint((one, other)):
            table.add(one, other, score, 1, match)
            for player in (one, other):
                table.spellings.setdefault(name_key(player), {player: None})
    return alone
