"""Plays the games that a cross-play's folder lacks."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

from pokeladder.battle.base.seats import SIDES
from pokeladder.battle.base.usage import Usage
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.records.bundle import entrant_label
from pokeladder.battle.records.results import result_of
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.bots.remote.protocol import clean_text
from pokeladder.files.crossplay_folder import Manifest, Member
from pokeladder.series.crossplay.members import pair_name
from pokeladder.series.crossplay.rounds import rounds
from pokeladder.series.games import PlayedGame
from pokeladder.series.referees import play_study
from pokeladder.series.schedule import Match
from pokeladder.series.study import Side, Study
from pokeladder.terminal.console import LONGEST_CELL, note, note_once, progress


async def play_pairs(
    simulator: Simulator,
    study: Study,
    manifest: Manifest,
    sides: dict[Member, Side],
    games: int,
    precision: float | None,
    on_all_cores: bool,
) -> bool:
    """With a precision, `games` is the most for a pair. Returns False if the cap came first."""
    names = {}
    # In the order of their names, so that the order typed changes no seat and no game.
    for one, other in combinations(sorted(sides, key=lambda member: member.label), 2):
        names[one.label, other.label] = name = pair_name(one, other)
        await study.add(name, sides[one], sides[other])
    scores = defaultdict[tuple[str, str], dict[int, float]](dict)
    paying, unit = {member.label for member in sides if not member.is_free}, manifest.rules.unit

    def keep(_: str, number: int, logs: Sequence[GameLog]) -> None:
        seats = {entrant_label(p.name, p.version): p.side for p in logs[-1].players[: len(SIDES)]}
        first, second = min(seats), max(seats)
        scores[first, second][number] = result_of(logs[-1]).points_for(seats[first])
        for agent in paying & seats.keys() if study.budget else ():
            asked = (decision for log in logs for decision in log.asked(seats[agent]))
            if any(d.source == "agent" and not _is_counted(d.usage) for d in asked):
                note_once(f"{agent} leaves some or all of its cost unreported, and so uncapped.")

    def on_game(match: Match, game: PlayedGame) -> None:
        keep(match.series, game.number, game.logs)
        for player in game.log.players[: len(SIDES)]:
            if (fault := game.faults.get(player.side)) and player.name not in at_fault:
                at_fault.add(player.name)
                note(f"First fault of {player.name}: {clean_text(fault, LONGEST_CELL)}")
        bar.update()

    at_fault = set[str]()
    study.resume(keep)
    plan = (
        rounds([*names], scores, manifest.anchor, precision, games)
        if precision
        else [([*names], games)]
    )
    with progress(0, unit) as bar:
        try:
            for pairs, wanted in plan:
                series = [names[pair] for pair in pairs]
                bar.total = bar.n + study.count_missing(series, wanted)
                bar.refresh()
                if not await play_study(simulator, study, series, wanted, on_game, on_all_cores):
                    return False
        except BaseException:
            played = sum(map(len, scores.values()))
            note(f"Stopped with {played} {unit}s in the folder. The same command resumes it.")
            raise
    return True


def _is_counted(usage: Usage | None) -> bool:
    return usage is not None and (usage.cost_usd is not None or bool(usage.unreported_usd))
