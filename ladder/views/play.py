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
from pokeladder.ladder.unrated import exhibitions
from pokeladder.ladder.views.replays import replay_context, showdown_response

GAMES_REMEMBERED = 8
POWERS = ("Terastallize", "Mega Evolve", "Ultra Burst", "Dynamax", "Use the Z-Move")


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
            for one in Ladder.objects.exclude(format=TWO_AGAINST_TWO)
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
    question, problem = exhibitions.open_question(game), None
    if request.method == "POST" and question:
        is_current = request.POST.get("number") == str(game.asked)
        labels = " ".join(request.POST.get(asked["key"], "") for asked in question["questions"])
        action = exhibitions.RESIGNED if "resign" in request.POST else question["legal"].get(labels)
        if is_current and action:
            exhibitions.answer(game, action)
        if action or not is_current:
            return redirect(game)
        unanswered = len(labels.split()) < len(question["questions"])
        problem = "Make a choice for each Pokémon." if unanswered else question["rule"]
    context = {"game": game, "problem": problem, "your_turn": game.asked > game.answered}
    if question:
        context |= _position(game, question, request.POST)
    return render(request, "ladder/table.html", context)


def _position(game: Exhibition, question: dict[str, Any], posted: Any) -> dict[str, object]:
    state = STATE.validate_python(question["state"])
    opponent = {"name": game.entrant.agent.name, "entrant": game.entrant}
    for place, asked in enumerate(question["questions"]):
        in_order = list(asked["options"])[place] if question["phase"] == "preview" else None
        asked["chosen"] = posted.get(asked["key"], in_order)
        # Tera and its like double the list, so they are folded away.
        powers = {a: p for a, b in asked["options"].items() for p in POWERS if b.startswith(p)}
        asked["special"] = {a: b for a, b in asked["options"].items() if a in powers}
        asked["usual"] = {a: b for a, b in asked["options"].items() if a not in powers}
        asked["power"] = " or ".join(dict.fromkeys(powers.values()))
    return {
        "state": state,
        "seats": [(opponent, state.foe), ({"name": "You"}, state.own)],
        "questions": question["questions"],
        "phase": question["phase"],
        "doubles": "|gametype|doubles" in question["log"],
        "events": narrate(recent_lines(question["log"]), "p1"),
    }


def download(request: HttpRequest, key: str, kind: str) -> HttpResponse:
    game = get_object_or_404(Exhibition, key=key, compressed_log__isnull=False)
    log = zlib.decompress(game.compressed_log or b"")
    if kind == "html":
        return showdown_response(request, parse_log(log))
    if kind != "json":
        raise Http404
    headers = {"Content-Disposition": content_disposition_header(True, f"visitor{game.pk}.json")}
    return HttpResponse(log, content_type="application/json", headers=headers)
