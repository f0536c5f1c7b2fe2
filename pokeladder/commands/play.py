import argparse
import asyncio
import secrets
from contextlib import AsyncExitStack, aclosing
from dataclasses import asdict, dataclass, field
from math import ceil
from pathlib import Path

from battle.errors import UserError
from battle.game import GAMES_IN_A_MATCH, game_id
from battle.log import dump_log
from battle.setup import prepare
from battle.simulator import Simulator
from battle.teams import read_team_files
from pokeladder.agents import AGENT_HELP, contender
from pokeladder.console import add_json_argument, note, number, progress, report
from pokeladder.rule_arguments import add_rule_arguments, wanted_rules
from pokeladder.series import PlayedGame, Series


@dataclass
class Score:
    name: str
    wins: int = 0
    autopilots: int = 0
    forfeits: int = 0
    last_fault: str | None = None


@dataclass
class Tally:
    format: str
    seed: str
    games: int = 0
    draws: int = 0
    players: list[Score] = field(default_factory=list)

    def count(self, game: PlayedGame) -> None:
        log = game.log
        self.games += 1
        self.draws += log.winner is None
        for score, side in zip(self.players, game.sides, strict=True):
            score.wins += log.winner == side
            score.autopilots += sum(
                d.side == side and d.source == "autopilot" for d in log.decisions
            )
            score.forfeits += any(forfeit.side == side for forfeit in log.forfeits)
            score.last_fault = game.faults.get(side, score.last_fault)

    def __str__(self) -> str:
        lines = [f"{self.games} games of {self.format}, {self.draws} drawn (seed {self.seed!r})"]
        width = max(len(score.name) for score in self.players)
        for score in self.players:
            line = f"  {score.name:<{width}}  {score.wins:>4} wins  {score.wins / self.games:>6.1%}"
            if score.last_fault:
                line += f"  {score.autopilots} autopilots, {score.forfeits} forfeits"
                line += f"\n    Last fault: {score.last_fault}"
            lines.append(line)
        return "\n".join(lines)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agents", nargs=2, metavar="AGENT", help=AGENT_HELP)
    parser.add_argument(
        "--games", type=number(int, 1), default=10, metavar="N", help="(default: %(default)s)"
    )
    parser.add_argument("--seed", metavar="S", help="the same seed gives the same teams and dice")
    parser.add_argument("--out", type=Path, metavar="DIR", help="write each game's log here")
    parser.add_argument(
        "--games-at-once",
        type=number(int, 1, 500),
        default=4,
        metavar="N",
        help="(default: %(default)s)",
    )
    add_rule_arguments(parser)
    add_json_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    tally = asyncio.run(_play(arguments))
    report(arguments, asdict(tally), str(tally))
    return 0


async def _play(arguments: argparse.Namespace) -> Tally:
    async with AsyncExitStack() as stack:
        simulator = await stack.enter_async_context(aclosing(await Simulator.start()))
        setup = await prepare(simulator, wanted_rules(arguments), read_team_files(arguments.teams))
        at_once = min(arguments.games_at_once, ceil(arguments.games / GAMES_IN_A_MATCH))
        first, second = [
            await contender(agent, setup.rules.format, at_once, stack) for agent in arguments.agents
        ]
        seed = secrets.token_hex(16) if arguments.seed is None else arguments.seed
        series = Series((first, second), setup, seed, arguments.games)
        return await _run_series(simulator, series, at_once, arguments.out)


async def _run_series(
    simulator: Simulator, series: Series, at_once: int, out: Path | None
) -> Tally:
    scores = [Score(contender.player.name) for contender in series.contenders]
    tally = Tally(series.setup.rules.format, series.seed, players=scores)
    if out:
        _prepare_folder(out, series)

    def on_game(game: PlayedGame) -> None:
        if out:
            _save(out / _file_name(game.number, game.log.game_id), dump_log(game.log))
        tally.count(game)
        bar.update()

    try:
        with progress(series.games, "game") as bar:
            await series.play(simulator, at_once, on_game)
    except BaseException:
        if tally.games:
            note(f"Stopped after {tally}")
        raise
    return tally


def _file_name(number: int, game: str) -> str:
    return f"{number:05d}-{game}.json"


def _prepare_folder(out: Path, series: Series) -> None:
    """Fails before any game is paid for, not after."""
    probe = out / ".writable"
    _save(probe, b"")
    probe.unlink()
    repeatable = all(contender.player.builtin for contender in series.contenders)
    if not repeatable and (out / _file_name(1, game_id(series.match_id(0), 1))).exists():
        raise UserError(
            f"{out} already holds these agents' games on this seed, and they would be overwritten. "
            "Choose another --out or --seed."
        )


def _save(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        reason = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise UserError(f"Cannot write logs to {path.parent}: {reason}.") from None
