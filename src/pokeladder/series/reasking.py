"""Puts a turn of a recorded game to an agent again."""

from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from pokeladder.battle.base.bounded import TooLarge
from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.agent import Unreachable
from pokeladder.battle.play.asking import Decision
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.records.replaying import rounds
from pokeladder.battle.records.verify import verify_log
from pokeladder.battle.rules.deal import derive
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.battle.situations.posing import dismiss, pose
from pokeladder.battle.view.observation import Observation
from pokeladder.files.archives import Entry, read_log, read_logs
from pokeladder.files.study_folder import GAME_LOG
from pokeladder.terminal.agent_arguments import posable

DOWNLOAD_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Reasked:
    observation: Observation
    then: Decision
    now: Decision
    # What was wrong with its answer, if anything.
    fault: str | None


def find_game(path: str, game_id: str | None) -> GameLog:
    """`path` may be the address of a log on a ladder's site."""
    found: list[GameLog] = []
    is_remote = path.startswith(("http://", "https://"))
    for entry in [_download(path)] if is_remote else read_logs(Path(path), whole=False):
        if entry.log and game_id in (None, entry.log.game_id):
            found.append(entry.log)
        elif entry.problem and not game_id:
            raise UserError(f"{entry.source}: {entry.problem}")
        if len(found) > 1:
            raise UserError(f"{path} holds many games. Name one, as in --game {found[0].game_id}.")
        if found and game_id:
            break
    if not found:
        raise UserError(f"{path} holds no game{f' {game_id!r}' if game_id else ''}.")
    return found[0]


def _download(url: str) -> Entry:
    try:
        with urlopen(url, timeout=DOWNLOAD_SECONDS) as response:
            return read_log(url, GAME_LOG.read(response))
    except (OSError, HTTPException, ValueError, TooLarge) as error:
        raise UserError(f"Cannot download {url}: {getattr(error, 'reason', error)}.") from None


async def ask_again(
    simulator: Simulator, agent: str, log: GameLog, side: str, turn: int, seconds: float | None
) -> list[Reasked]:
    """Each of that side's decisions in the turn: its move, and then any replacement."""
    if side not in log.rules.seats:
        raise UserError(f"This game has no {side}. Its sides are {', '.join(log.rules.seats)}.")
    if problem := await verify_log(simulator, log):
        raise UserError(f"{log.game_id} cannot be replayed: {problem}")
    asked = [
        (_apart(now.observations[side]), replace(decision, action=now.whole_action(decision)))
        async for now in rounds(simulator, log)
        for decision in now.decisions
        if (decision.side, decision.turn) == (side, turn) and decision.was_asked
    ]
    if not asked:
        turns = sorted({d.turn for d in log.decisions if d.side == side and d.was_asked})
        span = f" It was asked in turns {turns[0]} to {turns[-1]}." if turns else ""
        raise UserError(f"{side} had no choice to make in turn {turn}.{span}")
    answers = []
    async with AsyncExitStack() as stack:
        player = await posable(agent, log.format, 1, stack)
        for seen, then in asked:
            try:
                outcome = await pose(player, seen, seconds or log.rules.clock.deadline_at(turn))
            except Unreachable as error:
                raise UserError(f"{player.name} is unreachable. {error}") from None
            answers.append(Reasked(seen, then, outcome.decision, outcome.fault))
        await dismiss(player, seen)
    return answers


def _apart(seen: Observation) -> Observation:
    """Under another id, so that an agent which remembers the game does not just repeat itself."""
    secret = derive("again", seen.game_id)
    return replace(seen.detached(), game_id=f"situation-{secret[:16]}", secret=secret)
