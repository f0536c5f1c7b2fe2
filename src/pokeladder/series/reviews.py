"""Reviews the games of a user's logs, and finds who stands above a player in them."""

from collections.abc import Callable, Iterable
from contextlib import aclosing
from dataclasses import dataclass

from pokeladder.battle.base.errors import MissingEngine, UserError
from pokeladder.battle.base.seats import SIDES
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.records.bundle import entrant_label
from pokeladder.battle.records.verify import verify_log
from pokeladder.battle.rollouts.engines import MOST_ENGINES
from pokeladder.battle.showdown.simulators import Simulators, installing_simulators
from pokeladder.bots.review.game import Review, review
from pokeladder.rating.bradley_terry import fit
from pokeladder.rating.results import from_games
from pokeladder.series.games import together

MOST_NAMES_OFFERED = 10


@dataclass(frozen=True, slots=True)
class Listed:
    """What is kept of a log: all of them would not fit in memory."""

    game_id: str
    source: str
    # By side: a name, and then @ and its version if it has one.
    players: dict[str, str]
    points_of_p1: float

    @classmethod
    def of(cls, source: str, log: GameLog) -> "Listed":
        players = {p.side: entrant_label(p.name, p.version) for p in log.players if p.side in SIDES}
        if len(players) < len(SIDES):
            raise UserError(f"{source}: {log.game_id} does not name its players.")
        return cls(log.game_id, source, players, log.points_for("p1"))


async def review_all(logs: Iterable[GameLog], on_game: Callable[[], object]) -> list[Review]:
    """In their order."""
    numbered, found = enumerate(logs), dict[int, Review]()
    async with aclosing(installing_simulators()) as simulators:

        async def work() -> None:
            for number, log in numbered:
                found[number] = await _review(simulators, log)
                on_game()

        await together(work, MOST_ENGINES)
    return [found[number] for number in sorted(found)]


async def _review(simulators: Simulators, log: GameLog) -> Review:
    try:
        simulator = await simulators.get(log.engine)
    except MissingEngine as error:
        return Review(log.game_id, note=str(error))
    if problem := await verify_log(simulator, log, in_full=True):
        raise UserError(f"{log.game_id} cannot be replayed: {problem}")
    return await review(simulator, log)


def find_player(games: list[Listed], typed: str) -> str:
    """A name alone will do if these games hold one version of it."""
    names = list(dict.fromkeys(name for game in games for name in game.players.values()))
    if typed in names:
        return typed
    wanted = typed.casefold()
    alike = [n for n in names if n.casefold() == wanted or n.casefold().startswith(f"{wanted}@")]
    if len(alike) == 1:
        return alike[0]
    some = ", ".join(map(repr, (alike or names)[:MOST_NAMES_OFFERED]))
    if alike:
        raise UserError(f"{typed!r} is more than one player in these games. Name one of {some}.")
    raise UserError(f"{typed!r} played none of these games. Among their players: {some}.")


def players_above(games: list[Listed], player: str) -> list[str]:
    """By the ratings that these games alone give."""
    rated = [game for game in games if game.players["p1"] != game.players["p2"]]
    first, second = ([game.players[side] for game in rated] for side in SIDES)
    if player not in first + second:
        return []
    fitted = fit(from_games(first, second, [game.points_of_p1 for game in rated]), player)
    assert fitted
    lead = fitted.strengths - fitted.strengths[fitted.anchor]
    return sorted(name for name, by in zip(fitted.names, lead, strict=True) if round(by, 6) > 0)
