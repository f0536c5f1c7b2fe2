"""The game loop."""

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count

from pokeladder.battle.base.errors import SimulatorError
from pokeladder.battle.base.seats import SIDES, team_of
from pokeladder.battle.play.agent import Player
from pokeladder.battle.play.asking import Decision
from pokeladder.battle.play.journal import Journal
from pokeladder.battle.play.log import End, Forfeit, GameLog, LoggedPlayer
from pokeladder.battle.play.partners import Partners
from pokeladder.battle.play.seated_player import SeatedPlayer
from pokeladder.battle.rules.deal import Deal, derive
from pokeladder.battle.rules.formats import simulator_format
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.sets import SetRecord, game_in_set, next_seed
from pokeladder.battle.showdown.channels import ALL_SEEING, SPECTATOR, channel
from pokeladder.battle.showdown.simulator import Simulator, Update
from pokeladder.battle.timing.pacing import take_turn

GAMES_IN_A_MATCH = 2
# Is given the public lines as they come.
Spectator = Callable[[list[str]], None]


@dataclass(frozen=True, slots=True)
class Fixture:
    """A game or a set to be played. `players` is in seat order; in 2v2 each stands for a team."""

    match_id: str
    game_id: str
    rules: Rules
    deal: Deal
    secret: str
    players: tuple[Player, ...]


def game_id(match_id: str, number: int) -> str:
    return f"{match_id}-{number}"


def match_fixtures(
    match_id: str,
    secret: str,
    rules: Rules,
    deal: Deal | tuple[Deal, Deal],
    first: Player,
    second: Player,
) -> list[Fixture]:
    """Both games of a match. The players change seats, and so on one deal they change teams."""
    deals = deal if isinstance(deal, tuple) else (deal, deal)
    return [
        Fixture(match_id, game_id(match_id, n), rules, deals[n - 1], derive(secret, n), players)
        for n, players in enumerate([(first, second), (second, first)], 1)
    ]


async def play_set(
    simulator: Simulator,
    fixture: Fixture,
    journal: Journal | None = None,
    spectator: Spectator | None = None,
) -> list[GameLog]:
    """All the games that the rules make of a fixture: a set, or else just one.

    One journal serves them all. So a set resumes as a game does, and `memory` comes back with it.
    """
    journal = journal or Journal()
    if not fixture.rules.best_of:
        return [await play_game(simulator, fixture, journal, spectator)]
    logs, seats, record = list[GameLog](), list[SeatedPlayer](), SetRecord(fixture.game_id)
    deal = fixture.deal
    while not record.over:
        game = replace(fixture, game_id=game_in_set(record.id, len(logs) + 1), deal=deal)
        earlier, seats = seats, await _take_seats(simulator, game, record)
        for seat, before in zip(seats, earlier, strict=False):
            seat.go_on_from(before)
        journal.in_earlier_games.update((seat.side, seat.decisions) for seat in seats)
        log = await _play(simulator, game, seats, journal, spectator)
        record = record.after(log.winner, fixture.rules.best_of)
        logs.append(replace(log, set=record))
        # If the next game has answers already, only those who replay this one have yet to be told.
        is_past = any(number > seats[SIDES.index(s)].decisions for s, number in journal.outcomes)
        await _tell_result([s for s in seats if s.player.is_instant or not is_past], logs[-1])
        deal = replace(deal, seed=next_seed(deal.seed))
    return logs


async def play_game(
    simulator: Simulator,
    fixture: Fixture,
    journal: Journal | None = None,
    spectator: Spectator | None = None,
) -> GameLog:
    """Plays from the start; whatever `journal` already holds is not asked again.

    It is a single game under any rules, and its log says so.
    """
    if fixture.rules.best_of:
        fixture = replace(fixture, rules=replace(fixture.rules, best_of=None))
    seats = await _take_seats(simulator, fixture)
    log = await _play(simulator, fixture, seats, journal or Journal(), spectator)
    await _tell_result(seats, log)
    return log


async def _take_seats(
    simulator: Simulator, fixture: Fixture, so_far: SetRecord | None = None
) -> list[SeatedPlayer]:
    if simulator.engine != fixture.rules.engine:
        raise SimulatorError(f"a game for {fixture.rules.engine} was given to {simulator.engine}")
    rules, seats = fixture.rules, []
    dex = await simulator.dex(rules.format)
    for side, player, team in zip(rules.seats, _seated(fixture), fixture.deal.teams, strict=True):
        score = so_far.score(side, rules.best_of or 1, len(so_far.winners) + 1) if so_far else None
        seats.append(
            SeatedPlayer(side, player, team, fixture.game_id, fixture.secret, rules, dex, score)
        )
    return seats


async def _play(
    simulator: Simulator,
    fixture: Fixture,
    seats: list[SeatedPlayer],
    journal: Journal,
    spectator: Spectator | None,
) -> GameLog:
    teams = [Partners(seats[first::2], fixture.rules) for first in range(len(SIDES))]
    with simulator.table() as table:
        game = _Game(simulator, table, seats, spectator)
        update = await game.start(fixture)
        end: End | None = None
        for round_ in count():
            if update.ended:
                break
            if update.turn >= fixture.rules.turn_cap:
                end, update = "turn_cap", await game.stop(winners=[])
                break
            decisions = await _decide_together(teams, update.turn, round_, journal)
            if any(team.has_forfeited for team in teams):
                game.decisions += decisions
                winners = [team.seats[0].side for team in teams if not team.has_forfeited]
                end, update = "forfeit", await game.stop(winners)
            else:
                update = await game.choose(decisions)
    return game.finish(fixture, update, end or ("win" if update.winner else "tie"), teams)


async def _tell_result(seats: list[SeatedPlayer], log: GameLog) -> None:
    # Between built-in players, nothing here needs an event loop. Training counts on that.
    if telling := [seat.tell_result(log) for seat in seats if seat.player.on_end]:
        await asyncio.gather(*telling)


async def opening_lines(
    simulator: Simulator, rules: Rules, seed: str, teams: Sequence[str]
) -> list[str]:
    options = {"formatid": await simulator_format(simulator, rules), "seed": seed}
    # Fixed names: an agent's own would reach its opponent's prompt.
    return [f">start {json.dumps(options)}"] + [
        f">player {side} {json.dumps({'name': side.upper(), 'team': team})}"
        for side, team in zip(rules.seats, teams, strict=True)
    ]


def _seated(fixture: Fixture) -> list[Player]:
    partners = [player.partner or player for player in fixture.players if fixture.rules.is_2v2]
    return [*fixture.players, *partners]


async def _decide_together(
    teams: list[Partners], turn: int, round_: int, journal: Journal
) -> list[Decision]:
    """No choice reaches the simulator, or the other team, until all are made."""
    outside = [team for team in teams if not team.is_instant]
    if any(not seat.player.is_quick() for team in outside for seat in team.seats):
        await take_turn()
    # Built-in agents think first, so that it is not on an outside agent's clock.
    made = [
        d for team in teams if team.is_instant for d in await team.decide(turn, round_, journal)
    ]
    if outside and not any(team.has_forfeited for team in teams):
        # If one fails, the other's answer is still awaited and journalled: it is being paid for.
        asked = (team.decide(turn, round_, journal) for team in outside)
        for result in await asyncio.gather(*asked, return_exceptions=True):
            if isinstance(result, BaseException):
                raise result
            made += result
    return sorted(made, key=lambda decision: decision.side)


class _Game:
    """A battle on the simulator, and our own record of it.

    Showdown's `inputLog` is not used: it rewrites choices, and some games do not replay from it.
    """

    def __init__(
        self,
        simulator: Simulator,
        table: int,
        seats: list[SeatedPlayer],
        spectator: Spectator | None,
    ) -> None:
        self._spectator = spectator
        self.decisions: list[Decision] = []
        self._simulator = simulator
        self._table = table
        self._seats = seats
        self._input_log: list[str] = []
        self._log: list[str] = []

    async def start(self, fixture: Fixture) -> Update:
        deal = fixture.deal
        lines = await opening_lines(self._simulator, fixture.rules, deal.seed, deal.teams)
        return await self._write(lines, {})

    async def choose(self, decisions: list[Decision]) -> Update:
        update = await self._write([], {d.side: d.action for d in decisions})
        for decision in decisions:
            refusal = update.refusals.get(decision.side)
            self.decisions.append(replace(decision, refused=refusal) if refusal else decision)
        return update

    async def stop(self, winners: list[str]) -> Update:
        return await self._write([f">forcewin {winners[0]}" if winners else ">forcetie"], {})

    async def _write(self, commands: list[str], choices: dict[str, str]) -> Update:
        lines = {side: f">{side} {choice}" for side, choice in choices.items()}
        update = await self._simulator.write(self._table, [*commands, *lines.values()])
        self._input_log += commands
        self._input_log += [line for side, line in lines.items() if side not in update.refusals]
        self._log += channel(update.log, ALL_SEEING)
        if self._spectator:
            self._spectator(channel(update.log, SPECTATOR))
        for seat in self._seats:
            seat.see(update, choices.get(seat.side))
        return update

    def finish(self, fixture: Fixture, last: Update, end: End, teams: list[Partners]) -> GameLog:
        return GameLog(
            schema=1,
            game_id=fixture.game_id,
            match_id=fixture.match_id,
            format=fixture.rules.format,
            engine=fixture.rules.engine,
            fingerprint=fixture.rules.fingerprint,
            rules=fixture.rules,
            players=[
                LoggedPlayer(seat.side, seat.player.name, seat.player.version)
                for seat in self._seats
            ],
            winner=last.winner and team_of(last.winner),
            end=end,
            turns=last.turn,
            input_log=self._input_log,
            log=self._log,
            decisions=self.decisions,
            forfeits=[
                Forfeit(seat.side, seat.account.forfeit)
                for seat in self._seats
                if seat.account.forfeit
            ],
            modes={team.seats[0].side: team.mode for team in teams if fixture.rules.is_2v2},
            talk=sorted((m for team in teams for m in team.messages), key=lambda m: m.round),
        )
