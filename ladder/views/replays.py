"""Games to watch: recorded ones, and those in progress."""

import re
from collections.abc import Iterable, Mapping

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header

from pokeladder.battle.base.seats import SIDES, first_position, partner_of, team_of
from pokeladder.battle.play.game import game_id
from pokeladder.battle.play.log import GameLog, parse_log
from pokeladder.battle.showdown.install import ENGINE_VERSION
from pokeladder.battle.view.narration import narrate, recent_lines
from pokeladder.battle.view.position import spectator_state
from pokeladder.battle.view.state import Seat
from pokeladder.ladder.models import Broadcast, Entrant, Game, Match
from pokeladder.ladder.replays.frames import Frame, replay, scorer_of
from pokeladder.ladder.replays.simulator import dex_of
from pokeladder.ladder.results.totals import seating

MOST_LIVE_GAMES = 60


def _published(id: str) -> Game:
    return get_object_or_404(Game, pk=id, number__isnull=False)


def game(request: HttpRequest, id: str) -> HttpResponse:
    shown = _published(id)
    if shown.ladder.engine != ENGINE_VERSION:
        return render(request, "ladder/other_engine.html", {"game": shown})
    context = replay_context(request, bytes(shown.compressed_log), shown.p1, shown.p2)
    other = game_id(shown.match.key, 2 if id.endswith("-1") else 1)
    context |= {"game": shown, "ladder": shown.ladder, "other_game": other}
    return render(request, "ladder/replay.html", context)


def replay_context(
    request: HttpRequest, compressed_log: bytes, p1: Entrant | None, p2: Entrant
) -> dict[str, object]:
    entrants, seats = {"p1": p1, "p2": p2}, p2.ladder.rules.seats
    log, frames = replay(compressed_log, tuple(scorer_of(entrants[team_of(s)], s) for s in seats))
    step, view = _step(request.GET, frames), request.GET.get("view", "")
    view, frame = view if view in seats else "", frames[step]
    names = {player.side: player.name for player in log.players}
    players = _players(names, entrants)
    state, near = frame.states[view or "p1"], team_of(view or "p1")
    shown = state.seats if view else [frame.states[side].own for side in seats]
    far_side_first = sorted(frame.choices, key=lambda c: team_of(c.decision.side) == near)
    owners = {side: f"{names[side]}'s" if players[side]["entrant"] else "your" for side in seats}
    teams = {side: players[side] | {"mode": log.modes.get(side)} for side in SIDES}
    chats = [
        (team, [(players[m.side], m) for m in frame.said if team_of(m.side) == side])
        for side, team in teams.items()
        if side == near or not view
    ]
    return {
        "log": log,
        "players": players.values(),
        "teams": teams.values(),
        "chats": [(team, messages) for team, messages in chats if messages],
        "outcome": _outcome(log),
        "view": view,
        "step": step,
        "previous_step": max(step - 1, 0),
        "next_step": min(step + 1, len(frames) - 1),
        "last_step": len(frames) - 1,
        "frame": frame,
        "state": state,
        "seats": [(players[seat.side], seat) for seat in _far_side_first(shown, near)],
        "choices": [
            (players[choice.decision.side], choice)
            for choice in far_side_first
            if view in ("", choice.decision.side)
            or (choice.decision.half and team_of(choice.decision.side) == near)
        ],
        "opening": narrate(frame.opening, owners),
        "events": narrate(frame.followed, owners),
    }


def _players(
    names: dict[str, str], entrants: Mapping[str, Entrant | None]
) -> dict[str, dict[str, object]]:
    """By seat, as the templates show them."""
    return {
        side: {
            "side": side,
            "name": name,
            "entrant": entrants[team_of(side)],
            "place": 1 + first_position(side) if len(names) > len(SIDES) else None,
            "partner": other if (other := names.get(partner_of(side))) != name else None,
        }
        for side, name in names.items()
    }


def _far_side_first(seats: Iterable[Seat], near: str) -> list[Seat]:
    return sorted(seats, key=lambda seat: (team_of(seat.side) == near, seat.side))


def _step(query: Mapping[str, object], frames: list[Frame]) -> int:
    step, turn = (re.fullmatch(r"[0-9]{1,6}", str(query.get(name))) for name in ("step", "turn"))
    if turn and not step:
        # A turn may hold several decisions. `fault` asks for the one that went wrong.
        for place, frame in enumerate(frames if "fault" in query else ()):
            if frame.turn == int(turn[0]) and any(c.decision.cause for c in frame.choices):
                return place
        later = (place for place, frame in enumerate(frames) if frame.turn >= int(turn[0]))
        return next(later, len(frames) - 1)
    return min(int(step[0]), len(frames) - 1) if step else 0


def _outcome(log: GameLog) -> str:
    names = {player.side: player.name for player in log.players}
    causes = {
        "autopilots": "failed to answer three times in a row",
        "time_bank": "ran out of time",
        "unreachable": "could not be reached",
        "dollar_cap": "reached its owner's cap",
        "abandoned": "left the game",
    }
    result = f"{names[log.winner]} won" if log.winner else "A draw"
    reasons = [
        *dict.fromkeys(f"{names[f.side]} {causes.get(f.cause, f.cause)}" for f in log.forfeits)
    ]
    why = f": {' and '.join(reasons)}" if reasons else " at the turn cap" * (log.end == "turn_cap")
    return f"{result}{why}."


def showdown_file(request: HttpRequest, id: str) -> HttpResponse:
    return showdown_response(request, parse_log(_published(id).log_json))


def showdown_response(request: HttpRequest, log: GameLog) -> HttpResponse:
    # The simulator knew them as P1 and P2.
    names = {p.side.upper(): re.sub(r"[^\w .+()-]", "", p.name) for p in log.players}
    named = re.compile(
        r"(^\|player\|p[1-4]\||^\|win\||(?<=^\|win\|P[1-4]) & )(P[1-4])\b", re.MULTILINE
    )
    text = named.sub(lambda found: found[1] + names[found[2]], "\n".join(log.log))
    # The viewer turns "\/" back into "/". So nothing can close the element that holds the log.
    context = {"log": log, "text": text.replace("/", "\\/").replace("<!--", "<!")}
    response = render(request, "ladder/showdown.html", context)
    response["Content-Disposition"] = str(content_disposition_header(True, f"{log.game_id}.html"))
    return response


def live(request: HttpRequest) -> HttpResponse:
    playing = Broadcast.objects.filter(match__state=Match.State.RUNNING)
    playing = playing.select_related("match__first__agent", "match__second__agent", "match__ladder")
    games = playing.defer("log", "match__ladder__teams").order_by("-match__lane", "match")
    return render(request, "ladder/live.html", {"games": games[:MOST_LIVE_GAMES]})


def watch(request: HttpRequest, key: str) -> HttpResponse:
    match = get_object_or_404(Match, key=key)
    if match.state == Match.State.FINISHED and not request.headers.get("HX-Request"):
        return redirect("game", game_id(key, 1))
    context: dict[str, object] = {"match": match, "finished": match.state == Match.State.FINISHED}
    if broadcast := Broadcast.objects.filter(match=match).first():
        lines = broadcast.log.split("\n")
        state = spectator_state(dex_of(match.ladder.format), lines)
        seated = seating(match, broadcast.number)
        agents = {seat.side: seated[team_of(seat.side)].agent for seat in state.seats}
        names = {s: (a if s in SIDES else a.partner or a).name for s, a in agents.items()}
        players = _players(names, seated)
        context |= {
            "broadcast": broadcast,
            "state": state,
            "seats": [(players[seat.side], seat) for seat in _far_side_first(state.seats, "p1")],
            "events": narrate(recent_lines(lines), {s: f"{name}'s" for s, name in names.items()}),
        }
    elif not match.begun:
        raise Http404
    return render(request, "ladder/watch.html", context)
