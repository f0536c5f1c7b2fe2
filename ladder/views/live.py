"""Games in progress, as a spectator sees them, and how each ended."""

from functools import lru_cache

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from pokeladder.battle.base.seats import SIDES, team_of
from pokeladder.battle.play.game import game_id
from pokeladder.battle.play.log import parse_log
from pokeladder.battle.showdown import engines
from pokeladder.battle.showdown.channels import SPECTATOR, channel
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.battle.view.narration import narrate, recent_lines
from pokeladder.battle.view.position import spectator_state
from pokeladder.ladder.competitions.holding_back import require_shown
from pokeladder.ladder.models import Broadcast, Game, Ladder, Match
from pokeladder.ladder.replays.durations import with_turns_left
from pokeladder.ladder.replays.simulator import dex_of, with_simulator
from pokeladder.ladder.replays.story import last_turn
from pokeladder.ladder.results.totals import seating
from pokeladder.ladder.views.replays import far_side_first, outcome_of, players_by_seat, set_outcome

MOST_LIVE_GAMES = 60
MOST_ENDED_GAMES = 10
# htmx stops asking for a part that comes with this status.
STOP_POLLING = 286


def live(request: HttpRequest) -> HttpResponse:
    playing = Broadcast.objects.filter(match__state=Match.State.RUNNING)
    playing = playing.select_related("match__first__agent", "match__second__agent", "match__ladder")
    games = playing.defer("log", "match__ladder__teams").order_by("-match__lane", "match")
    context = {"games": games[:MOST_LIVE_GAMES], "ended": _just_ended()}
    return render(request, "ladder/live.html", context)


def _just_ended() -> list[Game]:
    games = Game.objects.select_related("p1__agent", "p2__agent", "ladder").defer(
        "compressed_log", "earlier_logs", "ladder__teams"
    )
    # Ladder by ladder, since that is how the games are indexed.
    newest = [
        game
        for pk, count in Ladder.objects.values_list("pk", "games")
        for game in games.filter(ladder=pk, number__gt=count - MOST_ENDED_GAMES)
    ]
    return sorted(newest, key=lambda game: game.ended_at, reverse=True)[:MOST_ENDED_GAMES]


def watch(request: HttpRequest, key: str) -> HttpResponse:
    """The page stays with one game, so that the next does not take the place of its end."""
    match = get_object_or_404(Match, key=key)
    require_shown(match.ladder)
    is_finished, asked = match.state == Match.State.FINISHED, request.GET.get("game")
    if is_finished and (asked not in ("1", "2") or match.ladder.engine not in engines.installed()):
        return redirect("game", game_id(key, 1))
    broadcast = Broadcast.objects.filter(match=match).first()
    if not (broadcast or match.begun or is_finished):
        raise Http404
    number = int(asked) if asked in ("1", "2") else broadcast.number if broadcast else 1
    context: dict[str, object] = {"match": match, "number": number, "is_finished": is_finished}
    context["url"] = f"{request.path}?game={number}"
    has_ended = match.games.filter(pk=game_id(key, number)).exists()
    if match.ladder.own_teams and not is_finished:
        context["is_secret"] = True
    elif has_ended:
        lines, outcome = _ending(game_id(key, number))
        context |= _position(match, number, lines, has_ended=True) | {"outcome": outcome}
    elif broadcast and broadcast.number == number:
        context |= _position(match, number, broadcast.present_game.split("\n"), has_ended=False)
        context["game_in_set"] = broadcast.game_in_set if match.ladder.best_of else None
    status = STOP_POLLING if is_finished and "HX-Request" in request.headers else 200
    return render(request, "ladder/watch.html", context, status=status)


@lru_cache(MOST_LIVE_GAMES)
def _ending(id: str) -> tuple[list[str], str]:
    """The stored log sees everything, and the match may not be over, so it is played again."""
    game = Game.objects.get(pk=id)
    log = parse_log(game.log_json)

    async def public_lines(simulator: Simulator) -> list[str]:
        with simulator.table() as table:
            return channel((await simulator.write(table, log.input_log)).log, SPECTATOR)

    return with_simulator(log.engine, public_lines), set_outcome(game) or outcome_of(log)


def _position(match: Match, number: int, lines: list[str], *, has_ended: bool) -> dict[str, object]:
    rules, seated = match.ladder.rules, seating(match, number)
    state = with_turns_left(spectator_state(dex_of(rules), lines), rules, lines)
    agents = {seat.side: seated[team_of(seat.side)].agent for seat in state.seats}
    names = {s: (a if s in SIDES else a.partner or a).name for s, a in agents.items()}
    players, owners = players_by_seat(names, seated), {s: f"{n}'s" for s, n in names.items()}
    return {
        "state": state,
        "seats": [(players[seat.side], seat) for seat in far_side_first(state.seats, "p1")],
        "events": last_turn(lines, owners) if has_ended else narrate(recent_lines(lines), owners),
    }
