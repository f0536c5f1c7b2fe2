"""Who takes part in a cross-play, and whether they are those whose games its folder holds."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import combinations
from pathlib import Path

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.rules.deal import derive
from pokeladder.battle.rules.rules import Rules
from pokeladder.bots.arguments import COMMAND, name_of
from pokeladder.bots.hosting.baselines import baseline_id
from pokeladder.bots.hosting.host import is_code
from pokeladder.bots.models.files import is_model_file
from pokeladder.bots.reference import DEFAULT_ANCHOR, REFERENCE_BOTS
from pokeladder.files.crossplay_folder import Manifest, Member
from pokeladder.files.study_folder import StudyFolder
from pokeladder.series.study import Side
from pokeladder.terminal.agent_arguments import Contender

MOST_AGENTS = 50
LONGEST_NAME = 100
NAMED = re.compile(r"([^=:]*)=(.*)", re.DOTALL)


def side_of(typed: str) -> Side:
    """From AGENT or NAME=AGENT."""
    found = NAMED.fullmatch(typed)
    # A file may be called lr=0.1.py.
    if not found or os.path.isfile(typed.partition(":")[0]):
        return Side(typed, role=typed)
    name, agent = found[1].strip(), found[2]
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise UserError(f"{name!r} is not a name: give 1 to {LONGEST_NAME} visible characters.")
    if name in REFERENCE_BOTS and name != agent:
        raise UserError(f"{name} is a built-in agent's name. Choose another.")
    return Side(agent, role=name, name=name)


def member_of(side: Side, contender: Contender) -> Member:
    file, source = Path(side.agent.rpartition(":")[0]), None
    if is_code(side.agent) and not COMMAND.fullmatch(side.agent) and file.suffix == ".py":
        source = hashlib.sha256(file.read_bytes()).hexdigest()[:16]
    agent = name_of(side.agent)
    # A model's version is a hash of its settings, wherever its file may be.
    is_whole = agent == side.agent or is_model_file(side.agent)
    checksum = None if is_whole else derive(side.agent, "checksum")[:4]
    is_free = contender.is_instant or bool(baseline_id(side.agent))
    return Member(contender.name, contender.player.version, agent, is_free, source, checksum)


def pair_name(one: Member, other: Member) -> str:
    """For its files. The hash tells apart the names that the rest does not."""
    words = (re.sub("[^a-z0-9]+", "-", m.name.lower())[-24:].strip("-") for m in (one, other))
    return f"{'-vs-'.join(words)}-{derive(one.label, other.label)[:10]}"


def next_manifest(
    folder: StudyFolder,
    stored: Manifest | None,
    seed: str,
    rules: Rules,
    given: Sequence[Member],
    anchor: str | None,
    trusts_edits: bool,
) -> Manifest:
    """Refuses whatever would mix the games of two agents under one name, or buy them all again."""
    for label, count in Counter(member.label for member in given).items():
        if count > 1:
            raise UserError(f"Two agents are called {label}. Give each a name, as NAME=AGENT.")
    today = datetime.now(UTC).date().isoformat()
    stored = stored or Manifest(seed, rules, [], "", today)
    folder.require_same(
        {"seed": stored.seed, **asdict(stored.rules)}, {"seed": seed, **asdict(rules)}
    )
    members, labels = {m.label: m for m in _with_games(folder, stored)}, {m.label for m in given}
    for member in given:
        if change := _change(member, members, labels, trusts_edits):
            raise UserError(
                f"{folder.path} holds games of {member.name} {change}. To play it as another "
                "agent, give it a new name, as NAME=AGENT, or choose another --out."
            )
    members |= {member.label: member for member in given}
    if len(members) > MOST_AGENTS:
        raise UserError(f"A cross-play has at most {MOST_AGENTS} agents.")
    agents = [members[label] for label in sorted(members)]
    releases = [*dict.fromkeys([*stored.releases, version("pokeladder")])]
    anchor = _anchor(agents, anchor, stored.anchor if stored.anchor in members else "")
    return replace(stored, rules=rules, agents=agents, anchor=anchor, releases=releases)


def _with_games(folder: StudyFolder, stored: Manifest) -> list[Member]:
    """One that never got to play, or whose games were deleted, may come back changed."""
    if (series := folder.series()) is None:
        return stored.agents
    pairs = combinations(sorted(stored.agents, key=lambda member: member.label), 2)
    played = {member for pair in pairs if pair_name(*pair) in series for member in pair}
    return [member for member in stored.agents if member in played]


def _change(
    member: Member, stored: dict[str, Member], given: set[str], trusts_edits: bool
) -> str | None:
    if not (was := stored.get(member.label)):
        gone = (m for m in stored.values() if m.name == member.name and m.label not in given)
        was = next(gone, None)
        return f"at version {was.version!r}, and it is now at {member.version!r}" if was else None
    if trusts_edits or was == member:
        return None
    if was.agent != member.agent:
        change = f"from when that was {was.agent}"
    elif was.source != member.source:
        change = "from before its file was edited"
    else:
        change = "from when it had another query, password or variable"
    return f"{change}. If it plays as it did, add --same-agents"


def _anchor(agents: list[Member], typed: str | None, before: str) -> str:
    if typed is None:
        usual = [m.label for m in agents if m.is_free and m.agent == DEFAULT_ANCHOR]
        return min(usual or [before or min((m.label for m in agents), key=str.casefold)])
    for key in ("label", "name"):
        if len(found := [m.label for m in agents if typed == getattr(m, key)]) == 1:
            return found[0]
    labels = ", ".join(repr(m.label) for m in agents)
    raise UserError(f"--anchor takes one of {labels}, not {typed!r}.")
