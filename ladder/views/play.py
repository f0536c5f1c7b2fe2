"""A person's games against an agent. Whoever has a game's address can play it."""

import zlib
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.cache import never_cache

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.battle.play.log import parse_log
from pokeladder.battle.view.narration import narrate, recent_lines
from pokeladder.bots.remote.protocol import STATE
from pokeladder.ladder.accounts.rate_limits import client_of
from pokeladder.ladder.models import Entrant, Exhibition, Ladder
from pokeladder.ladder.replays.durations import with_turns_left
from pokeladder.ladder.replays.options import options_of
from pokeladder.ladder.replays.story import turn_by_turn
from pokeladder.ladder.unrated import exhibitions
from pokeladder.ladder.views.replays import replay_context, showdown_response

GAMES_REMEMBERED = 8


def choose_opponent(request: HttpRequest) -> HttpResponse:
    problem, recent = None, request.session.get("exhibitions", [])
    if request.method == "POST":
        chosen = request.POST.get("entrant", "")[:15]
        entrant = get_object_or_404(Entrant, pk=int(chosen) if chosen.isdecimal() else 0)
        try:
            begun = exhibitions.start(entrant, client_of(request))
        except UserError as error:
            problem = str(error)
        else:
            request.session["exhibitions"] = [begun.key, *recent][:GAMES_REMEMBERED]
            return redirect(begun)
    context = {
        "problem": problem,
        "ladders": [
            (one, exhibitions.opponents(one))
            for one in Ladder.objects.filter(competition=None).exclude(format=TWO_AGAINST_TWO)
        ],
        "recent": Exhibition.objects.filter(key__in=recent).order_by("-pk"),
        "minutes": exhibitions.ABANDONED_AFTER.seconds // 60,
    }
    return render(request, "ladder/choose_opponent.html", context)


@never_cache
def table(request: HttpRequest, key: str) -> HttpResponse:
    game = get_object_or_404(Exhibition, key=key)
    if game.compressed_log:
        if request.headers.get("HX-Target") == "table":
            return HttpResponse(headers={"HX-Redirect": f"{game.get_absolute_url()}?step=9999"})
        context = replay_context(request, bytes(game.compressed_log), None, game.entrant)
        context |= {"exhibition": game, "ladder": game.entrant.ladder}
        return render(request, "ladder/replay.html", context)
    question, problem, posted = exhibitions.open_question(game), "", {}
    your_turn = game.asked > game.answered
    if request.method == "POST" and question:
        if your_turn and request.POST.get("number") == str(game.asked):
            posted = request.POST.dict()
            if not (problem := _play(game, question, posted)):
                return redirect(game)
        else:
            problem = "A choice had already been made there. This is the game as it stands now."
    context = {"game": game, "notice": problem, "your_turn": your_turn}
    if question:
        context |= _position(game, question, posted)
    return render(request, "ladder/table.html", context)


def _play(game: Exhibition, question: dict[str, Any], posted: dict[str, Any]) -> str:
    """Gives what is wrong with the answer, if it cannot be played."""
    labels = [posted.get(asked["key"], "") for asked in question["questions"]]
    action = exhibitions.RESIGNED if "resign" in posted else question["legal"].get(" ".join(labels))
    if action:
        exhibitions.answer(game, action)
        return ""
    if not all(labels):
        return "Make a choice for each Pokémon."
    return question["rule"] or "That is not one of the choices."


def _position(
    game: Exhibition, question: dict[str, Any], posted: dict[str, Any]
) -> dict[str, object]:
    log, rules = question["log"], game.entrant.ladder.rules
    state = with_turns_left(STATE.validate_python(question["state"]), rules, log)
    opponent = {"name": game.entrant.agent.name, "entrant": game.entrant}
    for number, asked in enumerate(question["questions"]):
        in_order = list(asked["options"])[number] if question["phase"] == "preview" else None
        asked["chosen"] = posted.get(asked["key"], in_order)
        # Tera and its like double the list, so they are folded away.
        options = options_of(question, number, state)
        asked["usual"] = [option for option in options if not option.power]
        asked["special"] = [option for option in options if option.power]
        asked["power"] = " or ".join(dict.fromkeys(o.power for o in options if o.power))
        asked["is_unfolded"] = any(o.label == asked["chosen"] for o in asked["special"])
    return {
        "state": state,
        "seats": [(opponent, state.foe), ({"name": "You"}, state.own)],
        "questions": question["questions"],
        "phase": question["phase"],
        "doubles": "|gametype|doubles" in log,
        "events": narrate(recent_lines(log), "p1"),
        "story": turn_by_turn(log, "p1"),
    }


def download(request: HttpRequest, key: str, kind: str) -> HttpResponse:
    game = get_object_or_404(Exhibition, key=key, compressed_log__isnull=False)
    log = zlib.decompress(game.compressed_log or b"")
    if kind == "html":
        return showdown_response(request, parse_log(log))
    if kind != "json":
        raise Http404
    name = f"{parse_log(log).game_id}.json"
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(log, content_type="application/json", headers=headers)
