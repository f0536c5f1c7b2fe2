"""Holds `state` and `actions` against the simulator's own insides."""

import asyncio
import json
import re
import subprocess
from pathlib import Path
from typing import Any

from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.battle.play.agent import Answer, Player
from pokeladder.battle.records.verify import verify_log
from pokeladder.battle.rules.formats import MAIN_FORMATS
from pokeladder.battle.showdown.install import find_node, install_engine
from tests.support.claims import differences
from tests.support.games import play

EARLIER_GENERATIONS = tuple(f"gen{number}randombattle" for number in range(1, 9))
# Challenge Cups deal any legal move, and so reach the odd ones.
CUPS = ("gen1challengecup", "gen9challengecup6v6", "gen9challengecup2v2")
CHECKED_FORMATS = (*dict.fromkeys(EARLIER_GENERATIONS + MAIN_FORMATS), TWO_AGAINST_TWO, *CUPS)
RAW_IDS = re.compile(
    r"\b(?:p[1-4][ab]?:|(?:perish|stockpile|fallen)\d|(?:[Pp]rotosynthesis|[Qq]uarkdrive)[a-z]+"
    r"|[Tt]ype(?:add|change)|partiallytrapped|lockedmove|nopp|zmove|(?:brn|psn|tox|slp|frz|spa)\b"
    r"|(?:move|ability|item|pokemon): |from (?:\w*jumpkick|mindblown|steelbeam|stealeat))"
)
AIMED = ("normal", "any", "adjacentFoe", "adjacentAlly", "adjacentAllyOrSelf")


async def watch_games(simulator, seeds, script, **rules):
    """Plays a random game on each seed, and has a script replay them on the bare simulator.

    Yields (seed, observation, what the script found) for each accepted choice that was asked for.
    """

    async def watched_game(seed):
        seen = {}

        async def watcher(observation):
            assert observation.text
            seen[observation.side, observation.number] = observation
            return Answer(observation.random_action().id)

        player = Player("watcher", None, watcher, builtin=True, talk="silent")
        return await play(simulator, player, player, seed=seed, **rules), seen

    games = await asyncio.gather(*map(watched_game, seeds))
    command = [find_node(), Path(__file__).with_name(script), install_engine()]
    inputs = json.dumps([log.input_log for log, _ in games]).encode()
    findings = json.loads(subprocess.check_output(command, input=inputs))
    for seed, (log, seen), found in zip(seeds, games, findings, strict=True):
        assert not [d for d in log.decisions if "Invalid" in (d.refused or "")]
        assert await verify_log(simulator, log) is None
        for side in log.rules.seats:
            decisions = enumerate((d for d in log.decisions if d.side == side), 1)
            accepted = [number for number, decision in decisions if not decision.refused]
            for number, finding in zip(accepted, found[side], strict=True):
                if (side, number) in seen:
                    yield seed, seen[side, number], finding


async def wrong_claims(simulator: Any, seeds: range, **rules: Any) -> tuple[list[Any], int]:
    """What `state` got wrong, and how many positions were checked."""
    wrong, checked = [], 0
    async for seed, observation, real in watch_games(simulator, seeds, "truth.js", **rules):
        checked += 1
        where = (seed, observation.side, observation.turn)
        wrong += [(*where, *claim) for claim in differences(observation.state, real)]
        wrong += [(*where, "raw id in text", word) for word in RAW_IDS.findall(observation.text)]
    return wrong, checked


async def wrong_actions(simulator, seeds, **rules):
    """Actions listed and refused, or accepted and not listed; and how many lists were checked."""
    wrong, checked = [], 0
    async for seed, observation, accepted in watch_games(simulator, seeds, "verdicts.js", **rules):
        checked += 1
        listed = [action.id for action in observation.actions]
        assert len(listed) == len(set(listed))
        active = observation.request.get("active", [])
        hidden = any(slot.get("maybeTrapped") or slot.get("maybeDisabled") for slot in active)
        refused = set() if hidden else set(listed) - set(accepted)
        unlisted = {c for c in set(accepted) - set(listed) if _is_distinct(c, observation.request)}
        if refused or unlisted:
            wrong.append((seed, observation.side, observation.turn, refused, unlisted))
    return wrong, checked


def _is_distinct(choice, request):
    """False for what Showdown accepts and then treats as another choice, or as none."""
    for index, slot in enumerate(choice.split(", ")):
        if slot == "pass" and request["side"]["pokemon"][index].get("reviving"):
            return False
        if slot.startswith("move"):
            active = request["active"][index]
            moves = active["moves"]
            is_locked = len(moves) == 1 and ("pp" not in moves[0] or moves[0]["id"] == "struggle")
            is_dynamaxed = "maxMoves" in active and not active.get("canDynamax")
            # In 2v2 alone it takes no target where one is due, and then picks one itself.
            aim = moves[int(slot.split()[1]) - 1].get("target") if not is_locked else None
            if "ally" in request and aim in AIMED and not re.match(r"move \d -?\d", slot):
                return False
            if (is_locked and slot != "move 1") or (is_dynamaxed and slot.endswith("dynamax")):
                return False
    return True
