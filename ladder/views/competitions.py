"""A competition's public pages, and its button for entering."""

from typing import cast

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from pokeladder.battle.base.errors import UserError
from pokeladder.competition.knockout import EXTRA_GAMES
from pokeladder.ladder.agents import registration
from pokeladder.ladder.agents.entering import obstacle
from pokeladder.ladder.models import Agent, Competition, Match
from pokeladder.ladder.reports.competitions import Shown
from pokeladder.ladder.web.refusals import button


def index(request: HttpRequest) -> HttpResponse:
    competitions = Competition.objects.select_related("ladder").defer("ladder__teams", "standings")
    context = {"competitions": competitions.order_by("-locks_at")}
    return render(request, "ladder/competitions.html", context)


def _competition(slug: str) -> Competition:
    return get_object_or_404(Competition.objects.select_related("ladder"), ladder__slug=slug)


def competition(request: HttpRequest, slug: str) -> HttpResponse:
    found = _competition(slug)
    context = {
        "competition": found,
        "ladder": found.ladder,
        "shown": Shown(found),
        "extra_games": EXTRA_GAMES,
    }
    if not found.is_locked and request.user.is_authenticated:
        agents = Agent.objects.owned_by(request.user.pk).order_by("name_key")
        context["entered"] = agents.filter(ladders=found.ladder)
        context["agents"] = agents.exclude(ladders=found.ladder)
        context["obstacle"] = obstacle(found, request.user)
    return render(request, "ladder/competition.html", context)


def series(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    found = _competition(slug)
    wanted = (one for one in Shown(found).series if one.series.number == number and one.is_paired)
    if not (shown := next(wanted, None)):
        raise Http404
    begun = found.ladder.matches.filter(state=Match.State.RUNNING, begun=True)
    context = {
        "competition": found,
        "ladder": found.ladder,
        "one": shown,
        "live": set(begun.values_list("key", flat=True)),
    }
    return render(request, "ladder/series.html", context)


@login_required
@button("competition")
def enter(request: HttpRequest, slug: str) -> HttpResponse:
    found, chosen = _competition(slug), request.POST.get("agent", "")[:15]
    agents = Agent.objects.owned_by(cast(User, request.user).pk)
    if not (agent := agents.filter(pk=int(chosen) if chosen.isdecimal() else 0).first()):
        raise UserError("Choose one of your agents.")
    registration.change(agent, {}, ladders=[*agent.ladders.all(), found.ladder])
    messages.info(request, f"{agent} is entered. It is listed here once it has passed its check.")
    return redirect(found)
