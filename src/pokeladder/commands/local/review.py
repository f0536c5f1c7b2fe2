import argparse
import asyncio
import shlex
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.log import GameLog
from pokeladder.bots.remote.protocol import clean_text
from pokeladder.bots.review import wording
from pokeladder.bots.review.game import Review
from pokeladder.bots.review.summary import Place, Summary, summarise
from pokeladder.files.archives import game_logs
from pokeladder.series.reviews import Listed, find_player, players_above, review_all
from pokeladder.terminal.console import progress, report, table

BARS = "▁▂▃▄▅▆▇█"
LONGEST_LINE = 2000
CAVEAT = "These are noisy estimates, and count in no rating."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a log, a folder of logs or a bundle"
    )
    parser.add_argument(
        "--player",
        metavar="NAME",
        help="sum up this player's habits and costliest decisions; NAME@VERSION for one version",
    )


def run(arguments: argparse.Namespace) -> None:
    games: list[Listed] = []

    def logs() -> Iterator[GameLog]:
        for path, log in _each_once(arguments.paths):
            games.append(Listed.of(str(path), log))
            yield log

    # Files are read beforehand too, so that a mistake is told at once. A pipe cannot be.
    is_ahead = all(path.is_file() or path.is_dir() for path in arguments.paths)
    ahead = [Listed.of(str(p), log) for p, log in _each_once(arguments.paths * is_ahead)]
    if ahead and arguments.player is not None:
        find_player(ahead, arguments.player)
    with progress(len(ahead) or None, "game") as bar:
        reviews = asyncio.run(review_all(logs(), bar.update))
    if not reviews:
        raise UserError(f"There are no game logs in {', '.join(map(str, arguments.paths))}.")
    pairs = list(zip(games, reviews, strict=True))
    document: dict[str, Any] = {"games": [_game_as_json(*pair) for pair in pairs]}
    if arguments.player is None:
        lines = [line for pair in pairs for line in _game_lines(*pair)]
    else:
        player = find_player(games, arguments.player)
        above = players_above(games, player)
        own, others = (
            [(r, side) for game, r in pairs for side, name in game.players.items() if name in names]
            for names in ([player], above)
        )
        summary = summarise(own, others)
        document["player"] = {"name": player, "above": above, **asdict(summary)}
        lines = _summary_lines(player, above, summary, {game.game_id: game for game in games})
        lines += dict.fromkeys(review.note for review, _ in own if review.note)
    text = "\n".join(clean_text(line, LONGEST_LINE) for line in [*lines, CAVEAT])
    report(arguments, document, text)


def _each_once(paths: list[Path]) -> Iterator[tuple[Path, GameLog]]:
    """A game that two paths hold would count twice in a habit."""
    seen = set[tuple[str, int]]()
    for path in paths:
        for log in game_logs(path):
            if (key := (log.game_id, hash(tuple(log.input_log)))) not in seen:
                seen.add(key)
                yield path, log


def _game_as_json(game: Listed, review: Review) -> dict[str, Any]:
    return {
        "game_id": review.game_id,
        "players": game.players,
        "chances": review.chances,
        "turning_points": [asdict(point) for point in review.turning_points],
        "note": review.note,
    }


def _ask_again(game: Listed, side: str, turn: int) -> str:
    where = [game.source, "--game", game.game_id, "--turn", str(turn), "--side", side]
    return f"pokeladder situations ask AGENT {shlex.join(where)}"


def _game_lines(game: Listed, review: Review) -> list[str]:
    names = game.players
    winner = {1.0: "p1", 0.0: "p2"}.get(game.points_of_p1)
    result = f"{names[winner]} won" if winner else "a draw"
    lines = [f"{game.game_id}: {names['p1']} against {names['p2']}; {result}."]
    if review.chances:
        bars = "".join(BARS[int(chance * len(BARS))] for chance in review.chances)
        lines.append(f"  {names['p1']}'s chance, by turn: {bars}")
    for point in review.turning_points:
        cause = "the dice" if point.cause == "dice" else "a choice"
        lines.append(f"  Turn {point.turn}, {cause}: {wording.swing(point, names)}")
        lines.append(f"    {wording.reason(point, names)}")
        if point.advice:
            lines.append(f"    {_ask_again(game, point.side, point.turn)}")
    return [*lines, *[f"  {review.note}"] * bool(review.note), ""]


def _summary_lines(
    player: str, above: list[str], summary: Summary, games: dict[str, Listed]
) -> list[str]:
    def at(place: Place) -> str:
        return f"turn {place.turn} of {place.game_id}"

    def rate(share: float | None) -> str:
        return "" if share is None else f"{share:.0%}"

    if not summary.games:
        return [f"None of {player}'s games can be judged."]
    lines = [f"{player}, over {summary.games:,} game{'s' * (summary.games != 1)}:"]
    for habit in summary.findings:
        lines.append(f"  {habit.finding}")
        lines += [f"    See {', '.join(map(at, habit.examples))}."] * bool(habit.examples)
    lines += ["  No habit stands out."] * (not summary.findings)
    rows = [
        [h.label, f"{h.times:,} of {h.chances:,}", rate(h.rate), rate(h.above), rate(h.lookahead)]
        for h in summary.habits
    ]
    if summary.tera_turn or summary.tera_turn_above:
        turns = (str(turn or "") for turn in (summary.tera_turn, summary.tera_turn_above))
        rows.append(["Spends Tera on turn (median)", "", *turns, ""])
    headers = ["When it could, it", "times", "rate", "above it", "lookahead"]
    lines += ["", *table(rows, "lrrrr", headers).splitlines()]
    lines += [f"Above it in these games: {', '.join(above) or 'nobody'}.", ""]
    lines.append(
        f"Of the turning points that went against it, the dice made {summary.dice} "
        f"and choices {summary.choices}. "
        + ("The costliest:" if summary.costliest else "lookahead finds nothing clearly better.")
    )
    for costly in summary.costliest:
        lines.append(f"  In {at(costly)}. {wording.advised(costly.advice)}")
        lines.append(f"    {_ask_again(games[costly.game_id], costly.side, costly.turn)}")
    return [*lines, ""]
