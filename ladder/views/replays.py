"""Games to watch: recorded ones, and those in progress."""

import re
from collections.abc import Mapping

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header

from battle.game import game_id
from battle.install import ENGINE_VERSION
from battle.log import GameLog, parse_log
from battle.narration import narrate, recent_lines
from battle.position import spectator_state
from battle.seats import SIDES
from ladder.models import Broadcast, Entrant, Game, Match
from ladder.referee import dex_of
from ladder.replays import Frame, replay, scorer_of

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
    log, frames = replay(compressed_log, (scorer_of(p1), scorer_of(p2)))
    step, view = _step(request.GET, frames), request.GET.get("view", "")
    view, frame = view if view in SIDES else "", frames[step]
    players = {
        player.side: {"side": player.side, "name": player.name, "entrant": entrant}
        for player, entrant in zip(log.players, (p1, p2), strict=True)
    }
    state = frame.states[view or "p1"]
    far = state.foe if view else frame.states["p2"].own
    far_side_first = sorted(frame.choices, key=lambda choice: choice.decision.side != far.side)
    owners = {p.side: f"{p.name}'s" if players[p.side]["entrant"] else "your" for p in log.players}
    return {
        "log": log,
        "players": players.values(),
        "outcome": _outcome(log),
        "view": view,
        "step": step,
        "previous_step": max(step - 1, 0),
        "next_step": min(step + 1, len(frames) - 1),
        "last_step": len(frames) - 1,
        "frame": frame,
        "state": state,
        "seats": [(players[seat.side], seat) for seat in (far, state.own)],
        "choices": [
            (players[choice.decision.side], choice)
            for choice in far_side_first
            if view in ("", choice.decision.side)
        ],
        "opening": narrate(frame.opening, owners),
        "events": narrate(frame.followed, owners),
    }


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
    reasons = [f"{names[f.side]} {causes.get(f.cause, f.cause)}" for f in log.forfeits]
    why = f": {' and '.join(reasons)}" if reasons else " at the turn cap" * (log.end == "turn_cap")
    return f"{result}{why}."


def showdown_file(request: HttpRequest, id: str) -> HttpResponse:
    return showdown_response(request, parse_log(_published(id).log_json))


def showdown_response(request: HttpRequest, log: GameLog) -> HttpResponse:
    # The simulator knew them as P1 and P2.
    names = {p.side.upper(): re.sub(r"[^\w .+()-]", "", p.name) for p in log.players}
    named = re.compile(r"^(\|player\|p[12]\||\|win\|)(P[12])\b", re.MULTILINE)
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
        seated = dict(
            zip(SIDES, match.entrants[:: 1 if broadcast.number == 1 else -1], strict=True)
        )
        players = {side: {"name": e.agent.name, "entrant": e} for side, e in seated.items()}
        context |= {
            "broadcast": broadcast,
            "state": state,
            "seats": [(players[seat.side], seat) for seat in state.seats[::-1]],
            "events": narrate(
                recent_lines(lines), {s: f"{e.agent.name}'s" for s, e in seated.items()}
            ),
        }
    elif not match.begun:
        raise Http404
    return render(request, "ladder/watch.html", context)
