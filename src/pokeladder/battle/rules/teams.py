"""Team pools: read from files, judged by Showdown's validator, and taken whole or not at all."""

import hashlib
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

from pokeladder.battle.base.bounded import Limit, at_most, naming
from pokeladder.battle.base.errors import SimulatorError, UserError
from pokeladder.battle.rules.formats import Format
from pokeladder.battle.rules.pastes import Paste, decode, split_teams
from pokeladder.battle.showdown.simulator import Simulator

logger = logging.getLogger(__name__)

BUILT_IN_POOLS = Path(__file__).parent / "pools"
LONGEST_FILE_BYTES = 4 * 2**20
ALL_FILES = Limit("all the team files together", 32)
MOST_IN_A_FOLDER = 100_000
MOST_PROBLEMS_SHOWN = 20
# What else lies about in a folder of teams.
NOT_TEAMS = ("*.md", "*.csv", "*.tsv", "*.ini", "*.db", "*~", "readme*", "licen[cs]e*")
# Is given the notes on a pool's teams, one to a line.
Tell = Callable[[str], None]


@dataclass(frozen=True, slots=True)
class Team:
    """`packed` is the validated form, without nicknames."""

    name: str
    packed: str


@dataclass(frozen=True, slots=True)
class TeamFile:
    name: str
    content: bytes


@dataclass(frozen=True, slots=True)
class Verdict:
    file: str
    name: str
    species: list[str]
    problems: list[str]
    packed: str = ""
    # What the paste states, and the team is played without.
    notes: list[str] = field(default_factory=list)
    # Each Pokémon as it was read, unless the team came packed.
    sets: list[str] = field(default_factory=list)


def pool_digest(pool: Sequence[Team]) -> str | None:
    packed = "\n".join(sorted(team.packed for team in pool))
    return hashlib.sha256(packed.encode()).hexdigest()[:16] if pool else None


def read_team_files(paths: Iterable[Path]) -> list[TeamFile]:
    """Of files, folders, and `-` for a paste on standard input."""
    files, size = [], 0
    for path in paths:
        with naming(path):
            for file in _read(path):
                ALL_FILES.require(size := size + len(file.content))
                files.append(file)
    return files


def _read(path: Path) -> Iterator[TeamFile]:
    if str(path) == "-":
        yield TeamFile("paste", sys.stdin.buffer.read(LONGEST_FILE_BYTES + 1))
    elif path.is_dir():
        listed = at_most(path.rglob("*"), MOST_IN_A_FOLDER, "files")
        files = [file for file in sorted(listed) if _is_team_file(file, path)]
        if not files:
            raise UserError(f"There are no team files in {path}.")
        for file in files:
            yield from _read(file)
    else:
        with path.open("rb") as opened:
            yield TeamFile(str(path), opened.read(LONGEST_FILE_BYTES + 1))


def _is_team_file(file: Path, folder: Path) -> bool:
    hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
    other = any(Path(file.name.lower()).match(pattern) for pattern in NOT_TEAMS)
    return file.is_file() and not hidden and not other


async def judge_teams(
    simulator: Simulator, format_: Format, files: list[TeamFile], most: float = inf
) -> list[Verdict]:
    if format_.generated:
        raise UserError(f"{format_.id} generates its own teams, so it takes none.")
    verdicts: list[Verdict] = []
    for file in files:
        pastes, stem = _pastes(file), Path(file.name).stem
        if len(verdicts) + len(pastes) > most:
            raise UserError(f"There are over {most} teams, which is the most that can be given.")
        for number, paste in enumerate(pastes, 1):
            name = paste.name or (stem if len(pastes) == 1 else f"{stem} {number}")
            verdicts.append(await judge_paste(simulator, format_.id, file.name, name, paste))
    if any(verdict.problems for verdict in verdicts):
        await simulator.require_unharmed()
    return verdicts


def _pastes(file: TeamFile) -> list[Paste]:
    if len(file.content) > LONGEST_FILE_BYTES:
        return [Paste(problems=[f"The file is over {LONGEST_FILE_BYTES // 2**20} MB."])]
    text = decode(file.content)
    if text is None:
        return [Paste(problems=["The file is not plain text."])]
    return split_teams(text) or [Paste(problems=["The file holds no team."])]


async def judge_paste(
    simulator: Simulator, format_id: str, file: str, name: str, paste: Paste
) -> Verdict:
    if not paste.text:
        return Verdict(file, name, [], paste.problems or ["It has no Pokémon."])
    try:
        found = await simulator.call("validate", format=format_id, text=paste.text)
    except SimulatorError:
        if not simulator.alive:
            raise
        return Verdict(file, name, [], ["Showdown cannot read it as a team."])
    problems, notes = paste.problems or found["problems"], paste.notes + found["notes"]
    sets = [pasted.export for pasted in paste.sets]
    return Verdict(file, name, found["species"], problems, found["packed"], notes, sets)


async def load_pool(
    simulator: Simulator, format_: Format, files: list[TeamFile], tell: Tell | None = None
) -> list[Team]:
    """With no files, the format's built-in pool; or none, if it generates its teams."""
    if not files and format_.generated:
        return []
    if not files:
        single = format_.id.removesuffix(f"bo{format_.best_of}")
        built_in = BUILT_IN_POOLS / f"{single}.txt"
        if not built_in.exists():
            others = ", ".join(sorted(path.stem for path in BUILT_IN_POOLS.glob("*.txt")))
            raise UserError(
                f"{format_.id} needs teams, and has no built-in pool. Give it some (--teams PATH), "
                f"or try one that has: {others}."
            )
        files = read_team_files([built_in])
    verdicts = await judge_teams(simulator, format_, files)
    if any(verdict.problems for verdict in verdicts):
        raise UserError(list_problems(format_.id, verdicts))
    if notes := all_notes(verdicts):
        (tell or logger.warning)(_listed(notes))
    return [Team(verdict.name, verdict.packed) for verdict in verdicts]


def list_problems(format_id: str, verdicts: list[Verdict]) -> str:
    problems = [f"{v.file}: {v.name}: {problem}" for v in verdicts for problem in v.problems]
    return f"Not every team is legal in {format_id}:\n{_listed(problems)}"


def all_notes(verdicts: list[Verdict]) -> list[str]:
    return [f"{v.file}: {v.name}: {note}" for v in verdicts for note in v.notes]


def _listed(lines: list[str]) -> str:
    more = len(lines) - MOST_PROBLEMS_SHOWN
    return "\n".join(lines[:MOST_PROBLEMS_SHOWN] + [f"...and {more} more."] * (more > 0))
