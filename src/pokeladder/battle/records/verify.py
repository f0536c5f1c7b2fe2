"""Replays a game log on the simulator, and says where the two differ."""

import json
import re
from collections import Counter
from dataclasses import replace
from itertools import zip_longest

from pokeladder.battle.base.errors import SimulatorError, UserError
from pokeladder.battle.base.seats import SIDES, team_of
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.records.replaying import misrecorded
from pokeladder.battle.rules.formats import find_format, simulator_format
from pokeladder.battle.rules.own_teams import judge_one
from pokeladder.battle.rules.sets import SetRecord, next_seed
from pokeladder.battle.showdown.channels import ALL_SEEING, channel
from pokeladder.battle.showdown.simulator import Simulator, Update

# BattleStream also takes `>eval`, so a stranger's log is held to the lines that we write.
CHOICE = re.compile(r">(p[1-4]) ([a-z0-9, -]+)")
ENDING = re.compile(r">forcewin p[12]|>forcetie")


async def verify_log(simulator: Simulator, log: GameLog, *, in_full: bool = False) -> str | None:
    """The first difference found, or None if the game replays exactly.

    `in_full`, each decision's turn, source and refusal are held against the game too.
    """
    if difference := await _difference(simulator, log, in_full):
        await simulator.require_unharmed()
    return difference


async def _difference(simulator: Simulator, log: GameLog, in_full: bool) -> str | None:
    if log.engine != simulator.engine:
        return f"it was played on Showdown {log.engine}, not on {simulator.engine}"
    stated = (log.format, log.engine, log.fingerprint)
    if stated != (log.rules.format, log.rules.engine, log.rules.fingerprint):
        return "its format, engine or fingerprint is not that of its rules"
    try:
        format_id = await simulator_format(simulator, log.rules)
    except UserError as error:
        return str(error)
    if log.rules.best_of not in (None, (await find_format(simulator, log.format)).best_of):
        return f"{log.format} is not played as a best of {log.rules.best_of}"
    if problem := _check_input(log, format_id):
        return problem
    if log.rules.own_teams and (problem := await _check_teams(simulator, log)):
        return problem
    try:
        replay, misfit = await _replay(simulator, log, in_full)
    except SimulatorError as error:
        if not simulator.alive:
            raise
        return f"the simulator cannot play its input log: {str(error).splitlines()[0]}"
    return (
        _check_replay(log, replay)
        or _check_ending(log, replay)
        or _check_decisions(log)
        or _check_talk(log)
        or _check_set(log)
        or misfit
    )


async def _replay(simulator: Simulator, log: GameLog, in_full: bool) -> tuple[Update, str | None]:
    """A sound game is played once. One whose decisions go astray is played by its input log too."""
    accepted: list[str] = []
    updates: list[Update] = []

    def keep(lines: list[str], update: Update) -> None:
        accepted.extend(line for line in lines if line[1:3] not in update.refusals)
        updates.append(update)

    misfit = None
    if in_full and not _check_talk(log):
        misfit = await misrecorded(simulator, log, keep)
        if not misfit and accepted == log.input_log:
            return replace(updates[-1], log=[line for one in updates for line in one.log]), None
    with simulator.table() as table:
        return await simulator.write(table, log.input_log), misfit


def _check_input(log: GameLog, format_id: str) -> str | None:
    opening = [(">start ", {"formatid", "seed"})]
    opening += [(f">player {side} ", {"name", "team"}) for side in log.rules.seats]
    if len(log.input_log) <= len(opening):
        return "its input log is cut short"
    for number, line in enumerate(log.input_log, 1):
        if number <= len(opening):
            options = _options(line, *opening[number - 1])
            allowed = options is not None and options.get("formatid", format_id) == format_id
        else:
            is_last = number == len(log.input_log)
            allowed = bool(CHOICE.fullmatch(line) or (is_last and ENDING.fullmatch(line)))
        if not allowed:
            return f"line {number} of its input log is not one that this game could hold"
    return None


async def _check_teams(simulator: Simulator, log: GameLog) -> str | None:
    """The simulator would play any team at all."""
    for side, packed in log.teams.items():
        verdict = await judge_one(simulator, log.format, packed)
        if verdict.problems:
            return f"{side}'s team is illegal: {verdict.problems[0]}"
        if verdict.packed != packed:
            return f"{side}'s team is not in the form that the validator gives it"
    return None


def _options(line: str, command: str, keys: set[str]) -> dict[str, str] | None:
    if not line.startswith(command) or "\n" in line:
        return None
    try:
        options = json.loads(line.removeprefix(command))
    except (ValueError, RecursionError):
        return None
    if not isinstance(options, dict) or options.keys() != keys:
        return None
    return options if all(isinstance(value, str) for value in options.values()) else None


def _check_replay(log: GameLog, replay: Update) -> str | None:
    lines = zip_longest(log.log, channel(replay.log, ALL_SEEING))
    for number, (logged, replayed) in enumerate(lines, 1):
        if logged != replayed:
            return f"line {number} of its log is {logged!r}, but the replay gives {replayed!r}"
    for side, refusal in replay.refusals.items():
        return f"the simulator refuses one of {side}'s choices: {refusal}"
    if not replay.ended:
        return "its input log stops before the game ends"
    if (replay.winner and team_of(replay.winner)) != log.winner:
        return f"its winner is {log.winner}, but the replay gives {replay.winner or 'a draw'}"
    if replay.turn != log.turns:
        return f"it states {log.turns} turns, but the replay gives {replay.turn}"
    return None


def _check_ending(log: GameLog, replay: Update) -> str | None:
    if not ENDING.fullmatch(log.input_log[-1]):
        expected = "win" if replay.winner else "tie"
    elif replay.winner is None and replay.turn >= log.rules.turn_cap:
        expected = "turn_cap"
    else:
        expected = "forfeit"
    if log.end != expected:
        return f"its end is {log.end!r}, but the replay gives {expected!r}"
    losers = [side for side in SIDES if side != log.winner] if expected == "forfeit" else []
    forfeited = [forfeit.side for forfeit in log.forfeits]
    in_order = forfeited == [side for side in log.rules.seats if side in forfeited]
    if not in_order or sorted(set(map(team_of, forfeited))) != losers:
        return "its list of forfeits does not fit its end"
    if tuple(player.side for player in log.players) != log.rules.seats:
        return f"its players are not {' and '.join(log.rules.seats)}"
    return None


def _check_decisions(log: GameLog) -> str | None:
    choices = [match.groups() for match in map(CHOICE.fullmatch, log.input_log) if match]
    for side in log.rules.seats:
        played = [choice for chooser, choice in choices if chooser == side]
        decided = [d.action for d in log.decisions if d.side == side and not d.refused]
        # The round in which someone forfeits is decided but not played.
        if decided != played and not (log.end == "forfeit" and decided[:-1] == played):
            return f"{side}'s decisions are not the choices in its input log"
    return None


def _check_set(log: GameLog) -> str | None:
    if not (log.set and log.rules.best_of):
        has_one = log.set or log.rules.best_of
        return "it must state its set under best-of rules, and none otherwise" if has_one else None
    record = SetRecord(log.set.id)
    for winner in (*log.set.winners[:-1], log.winner):
        if record.over or winner not in (*SIDES, None):
            return "its set could not have had the games that it states"
        record = record.after(winner, log.rules.best_of)
    if record != log.set:
        return "the score of its set does not follow from its games"
    if log.game_id != record.game_id or record.id.rpartition("-")[0] != log.match_id:
        return "its id is not that of its place in its set"
    return None


def break_in_set(before: GameLog, log: GameLog) -> str | None:
    """What keeps a game from coming later in `before`'s set. Neither has to have been checked."""
    assert before.set and log.set
    so_far = len(before.set.winners)
    if (log.set.id, log.set.winners[:-1][:so_far]) != (before.set.id, before.set.winners):
        return f"it does not go on from the score after {before.game_id}"
    if (log.players, log.rules) != (before.players, before.rules):
        return f"its players and rules are not those of {before.game_id}"
    if log.input_log[1:3] != before.input_log[1:3]:
        return f"its teams are not those of {before.game_id}"
    first, second = (
        _options("".join(one.input_log[:1]), ">start ", {"formatid", "seed"})
        for one in (before, log)
    )
    if not (first and second):
        return None
    seed = first["seed"]
    for _ in log.set.winners[so_far:]:
        seed = next_seed(seed)
    if second["seed"] != seed:
        return f"its dice do not follow from those of {before.game_id}"
    return None


def _check_talk(log: GameLog) -> str | None:
    if tuple(log.modes) != (SIDES if log.rules.is_2v2 else ()):
        return "it must give a talk mode for each team in 2v2, and none otherwise"
    by_seat = Counter((message.round, message.side) for message in log.talk)
    by_team = Counter((message.round, team_of(message.side)) for message in log.talk)
    for (round_, side), sent in by_seat.items():
        mode = log.modes.get(team_of(side)) if side in log.rules.seats else None
        within_the_cap = by_team[round_, team_of(side)] <= (log.rules.message_cap or 0)
        if not ((mode == "free" and within_the_cap) or (mode == "one-message" and sent == 1)):
            return f"{side} says more than its team's mode allows"
    return None
