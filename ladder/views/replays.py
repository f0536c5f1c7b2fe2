"""Recorded games, to step through."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import content_disposition_header

from pokeladder.battle.base.seats import SIDES, first_position, partner_of, team_of
from pokeladder.battle.play.game import game_id
from pokeladder.battle.play.log import GameLog, parse_log
from pokeladder.battle.rules.sets import game_in_set
from pokeladder.battle.showdown import engines
from pokeladder.battle.view.narration import narrate
from pokeladder.battle.view.state import Seat
from pokeladder.bots.review.game import Review
from pokeladder.ladder.competitions.holding_back import require_shown
from pokeladder.ladder.models import Entrant, Game
from pokeladder.ladder.replays.durations import with_turns_left
from pokeladder.ladder.replays.frames import Frame, replay, scorer_of
from pokeladder.ladder.replays.graph import graph_of, outline_of, review_of
from pokeladder.ladder.replays.story import last_turn
from pokeladder.ladder.reports.game_lists import finished_games
from pokeladder.ladder.unrated import reviews
from pokeladder.ladder.web.detached import SNAPSHOT


def published(id: str) -> Game:
    if not (found := Game.find(finished_games(), id)):
        raise Http404
    require_shown(found.ladder)
    return found


def game(request: HttpRequest, id: str) -> HttpResponse:
    shown = published(id)
    if shown.ladder.engine not in engines.installed():
        return render(request, "ladder/missing_engine.html", {"game": shown})
    return render(request, "ladder/replay.html", game_context(request, shown))


def game_context(request: HttpRequest, shown: Game) -> dict[str, object]:
    review, about_review = _review_of(request, shown)
    context = replay_context(request, bytes(shown.compressed_log), shown.p1, shown.p2, review)
    context |= about_review
    other = game_id(shown.match.key, 2 if (shown.set_id or shown.id).endswith("-1") else 1)
    if shown.set_winners:
        context |= _set_of(shown)
        other = game_in_set(other, 1)
    return context | {"game": shown, "ladder": shown.ladder, "other_game": other}


def _review_of(request: HttpRequest, shown: Game) -> tuple[Review | None, dict[str, object]]:
    if SNAPSHOT in request.META:
        return review_of(bytes(shown.compressed_log)), {}
    review, is_coming = (None, False) if shown.ladder.rules.is_2v2 else reviews.of_game(shown)
    log_url = request.build_absolute_uri(reverse("api:game_log", args=[shown.id]))
    return review, {"review_is_coming": is_coming, "log_url": log_url}


def _set_of(shown: Game) -> dict[str, object]:
    names = {"1": shown.p1.agent.name, "2": shown.p2.agent.name}
    winners = map(names.get, shown.set_winners)
    return {
        "set_outcome": set_outcome(shown),
        "set_games": [*zip(shown.game_ids, winners, strict=True)],
    }


def set_outcome(game: Game) -> str:
    """Empty for a single game."""
    if not game.set_winners:
        return ""
    winner = {"p1": game.p1, "p2": game.p2}.get(game.winner)
    outcome = f"{winner.agent.name} won the set" if winner else "The set was drawn"
    return f"{outcome}, {max(game.set_score)}\u2013{min(game.set_score)}."


def replay_context(
    request: HttpRequest,
    compressed_log: bytes,
    p1: Entrant | None,
    p2: Entrant,
    review: Review | None = None,
) -> dict[str, object]:
    """With no `review`, it shows the part of one that is quick to make."""
    review = review if review and review.kind else outline_of(compressed_log)
    entrants, seats = {"p1": p1, "p2": p2}, p2.ladder.rules.seats
    log, frames = replay(compressed_log, tuple(scorer_of(entrants[team_of(s)], s) for s in seats))
    step, view = _step(request.GET, frames), request.GET.get("view", "")
    view, frame = view if view in seats else "", frames[step]
    names = {player.side: player.name for player in log.players}
    players = players_by_seat(names, entrants)
    state, near = frame.states[view or "p1"], team_of(view or "p1")
    if not view:
        state = replace(state, seats=tuple(frame.states[side].own for side in seats))
    state = with_turns_left(state, log.rules, log.log[: frame.lines_so_far])
    in_order = sorted(frame.choices, key=lambda c: team_of(c.decision.side) == near)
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
        "outcome": outcome_of(log),
        "review": review,
        "graph": graph_of(review, log, frames, step),
        "view": view,
        "step": step,
        "previous_step": max(step - 1, 0),
        "next_step": min(step + 1, len(frames) - 1),
        "last_step": len(frames) - 1,
        "frame": frame,
        "state": state,
        "seats": [(players[seat.side], seat) for seat in far_side_first(state.seats, near)],
        "choices": [
            (players[choice.decision.side], choice)
            for choice in in_order
            if view in ("", choice.decision.side)
            or (choice.decision.half and team_of(choice.decision.side) == near)
        ],
        "opening": narrate(frame.opening, owners),
        "events": narrate(frame.followed, owners),
        "last_turn": last_turn(log.log, owners) if frame is frames[-1] else [],
        # A seat that can be asked this turn again: the one viewed, or else an agent's.
        "asked_side": min(
            (c.decision.side for c in frame.choices if c.decision.was_asked),
            key=lambda side: (side != view, not players[side]["entrant"]),
            default=None,
        ),
    }


def players_by_seat(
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


def far_side_first(seats: Iterable[Seat], near: str) -> list[Seat]:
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


def outcome_of(log: GameLog) -> str:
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
    return showdown_response(request, parse_log(published(id).log_json))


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
